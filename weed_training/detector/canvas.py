"""A training picture under construction, and how pixels and outlines are moved onto it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from weed_core.detections import LABELS
from weed_core.images import Bgr
from weed_training.labels.types import Plant

Matrix = NDArray[np.float64]
SOIL_GREY = (114, 114, 114)
SUBPIXEL_BITS = 3
DOUBTFUL = len(LABELS)  # its place among the masks


@dataclass
class Scene:
    """A picture with its boxes as (class, x1, y1, x2, y2), and full-size masks: each class's, then what is doubtful."""

    pixels: Bgr
    masks: NDArray[np.uint8]
    boxes: list[tuple[float, ...]] = field(default_factory=list)
    plain: Bgr | None = None  # before the light was changed

    def coarse_masks(self, stride: int) -> NDArray[np.float32]:
        size = (self.pixels.shape[1] // stride, self.pixels.shape[0] // stride)
        cells = [cv2.resize(mask, size, interpolation=cv2.INTER_AREA) for mask in self.masks]
        return np.stack(cells).astype(np.float32) / np.float32(255)


def moved(points: Any, matrix: Matrix) -> Matrix:
    return np.asarray(points @ matrix[:, :2].T + matrix[:, 2])


def outlines(plant: Plant, matrix: Matrix) -> list[Matrix]:
    """Its polygons, or failing those its box."""
    x1, y1, x2, y2 = plant.xyxy
    return [moved(p, matrix) for p in plant.polygons or [np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])]]


def fill(mask: Any, polygons: Sequence[Matrix]) -> None:
    for polygon in polygons:
        corners = ((polygon - 0.5) * 2**SUBPIXEL_BITS).round().astype(np.int32)
        cv2.fillPoly(mask, [corners], (255,), shift=SUBPIXEL_BITS)


def warp(image: Bgr, matrix: Matrix, width: int, height: int) -> Bgr:
    # Labels count from a pixel's corner, OpenCV from its centre.
    centred = np.column_stack([matrix[:, :2], moved(np.full(2, 0.5), matrix) - 0.5])
    return np.asarray(cv2.warpAffine(image, centred, (width, height), borderValue=SOIL_GREY), np.uint8)


def turn(angle: float, rng: Generator) -> Matrix:
    """A rotation after a random flip of each axis."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray(np.array([[cos, -sin], [sin, cos]]) * (2 * rng.integers(2, size=2) - 1))


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
