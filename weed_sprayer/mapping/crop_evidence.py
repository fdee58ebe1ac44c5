"""One frame's vote on where the crop is."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_sprayer.arrays import Image
from weed_sprayer.geometry.view import View

# The mask shows a boxed plant when this many of the box's cells, and this share of them, are clearly crop.
_SHOWN_CELLS, _SHOWN_SHARE, _CLEARLY = 4, 0.15, 0.6
_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)
_SMALLEST_BOX = 2  # cells of the ground grid, so that a seedling cannot fall between them


def crop_votes(view: View, mask: NDArray[np.uint8] | None, threshold: float, crop: Image, other: Image) -> Image:
    """From 0 to 1 for each cell of the view from above.

    `crop` and `other` are boxes in shares of the image. A crop box counts whole unless the mask shows its plant, so
    that faint and tiny plants are spared too; the mask says nothing about the other classes.
    """
    columns, rows = view.cells
    if mask is None:
        likelihood: Image = np.zeros((2 * rows, 2 * columns), np.float32)
    else:
        if mask.size > rows * columns:
            mask = np.asarray(cv2.resize(mask, (columns, rows), interpolation=cv2.INTER_AREA))
        # A blurred plant's outline lies at half its peak, so a low threshold need not swell the clear ones.
        peak = np.maximum(cv2.dilate(mask, _NEIGHBOURHOOD).astype(np.float32), np.float32(2 * 255 * threshold))
        likelihood = (mask / peak).astype(np.float32, copy=False)
        left, top, right, bottom = _cells(crop, likelihood.shape).T
        sums = cv2.integral((likelihood >= _CLEARLY).view(np.uint8))
        shown = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        crop = crop[shown < np.maximum(_SHOWN_CELLS, _SHOWN_SHARE * (right - left) * (bottom - top))]
    if len(crop) or len(other):
        boxes = np.concatenate([crop, other])
        growth = np.maximum(_SMALLEST_BOX / np.array(view.cells) - (boxes[:, 2:] - boxes[:, :2]), 0) / 2
        for left, top, right, bottom in _cells(boxes + np.hstack([-growth, growth]), likelihood.shape).tolist():
            likelihood[top:bottom, left:right] = 1.0
    # A ramp about the threshold, not a step, keeps the outline's place within a cell.
    votes = view.from_above(likelihood) * 2 - 0.5
    return np.asarray(votes.clip(0, 1) * view.visible)


def _cells(shares: NDArray[np.floating], shape: tuple[int, ...]) -> NDArray[np.intp]:
    """The cells that each box touches."""
    edges = shares.clip(0, 1) * np.array([shape[1], shape[0]] * 2)
    np.ceil(edges[:, 2:], out=edges[:, 2:])
    return edges.astype(np.intp)
