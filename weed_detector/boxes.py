"""The geometry of the YOLO heads, shared by the loss and both engines."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weed_core.manifest import COARSEST_STRIDE

STRIDES = (8, 16, COARSEST_STRIDE)
ANCHORS_PER_CELL = 3
# A row of the network's output is x, y, width, height, objectness, and one score a class.
OBJECTNESS = 4
FIRST_CLASS = 5
REACH_CELLS = 2.0
MAX_GROWTH = 4.0


@lru_cache(maxsize=64)
def fit_input(input_size: tuple[int, int], width: int, height: int) -> tuple[int, int]:
    """The network's input for a frame: about as many pixels as `input_size`, in about the frame's shape."""
    cells = input_size[0] * input_size[1] / COARSEST_STRIDE**2
    rows = min(max(round(math.sqrt(cells * height / width)), 1), int(cells))
    return round(cells / rows) * COARSEST_STRIDE, rows * COARSEST_STRIDE


def anchor_grid(anchors: Sequence[Sequence[float]], width: int, height: int) -> NDArray[np.float32]:
    """Centre x, centre y, width, height and stride of every anchor box, in the order of the network's rows."""
    levels = []
    for stride, sizes in zip(STRIDES, np.reshape(anchors, (len(STRIDES), ANCHORS_PER_CELL, 2)), strict=True):
        level = np.empty((height // stride, width // stride, ANCHORS_PER_CELL, 5), np.float32)
        level[..., 0] = np.arange(stride / 2, width, stride)[:, None]
        level[..., 1] = np.arange(stride / 2, height, stride)[:, None, None]
        level[..., 2:4] = sizes
        level[..., 4] = stride
        levels.append(level.reshape(-1, 5))
    return np.concatenate(levels)


def decode_corners(rows: Any, grid: Any) -> tuple[Any, Any]:
    """Top-left and bottom-right corners from rows of probabilities; NumPy arrays and tensors alike."""
    centres = grid[..., :2] + (2 * rows[..., :2] - 1) * REACH_CELLS * grid[..., 4:]
    halves = rows[..., 2:4] ** 2 * (MAX_GROWTH / 2) * grid[..., 2:4]
    return centres - halves, centres + halves


def class_scores(rows: Any, fallow_only: bool = False) -> Any:
    """With `fallow_only` every plant is a weed, and the crop's score is below any threshold."""
    scores = rows[..., OBJECTNESS, None] * rows[..., FIRST_CLASS:]
    if fallow_only:
        scores[..., 0], scores[..., 1] = -1, rows[..., OBJECTNESS]
    return scores
