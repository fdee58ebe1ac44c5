"""One frame's vote, from 0 to 1 for each cell of the view from above, on where the crop is and where weeds are.

See "The grid's votes" in docs/geometry.md.
"""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_sprayer.arrays import Image
from weed_sprayer.geometry.view import View

Mask = NDArray[np.uint8]

# The masks show a boxed plant when this many of the box's cells, and this share of them, are clearly leaf.
_SHOWN_CELLS, _SHOWN_SHARE, _CLEARLY = 4, 0.15, 0.6
_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)
_SMALLEST_BOX = 2  # cells of the ground grid, so that a seedling cannot fall between them


def leaves(view: View, mask: Mask, threshold: float) -> Image:
    """A mask, no finer than the ground grid, rescaled so that each plant's outline lies at one half."""
    columns, rows = view.cells
    if mask.size > rows * columns:
        # Averaging alone would thin a seedling away.
        block = np.ones((math.ceil(mask.shape[0] / rows) | 1, math.ceil(mask.shape[1] / columns) | 1), np.uint8)
        grown = mask if mask.size < 2 * rows * columns else cv2.addWeighted(mask, 0.5, cv2.dilate(mask, block), 0.5, 0)
        mask = np.asarray(cv2.resize(grown, (columns, rows), interpolation=cv2.INTER_AREA))
    # A blurred plant's outline lies at half its peak, so a low threshold need not swell the clear ones.
    peak = np.maximum(cv2.dilate(mask, _NEIGHBOURHOOD).astype(np.float32), np.float32(2 * 255 * threshold))
    return np.asarray(mask / peak, np.float32)


def crop_votes(
    view: View, crop: Image | None, weeds: Image | None, crop_boxes: Image, other_boxes: Image, height: float = 0.0
) -> Image:
    """`crop` and `weeds` come from `leaves`, and the boxes are in shares of the image.

    A crop box counts whole unless a mask shows what grows in it, so that faint and tiny plants are spared too.
    The masks say nothing about the other classes. All are taken to be up to `height` tall.
    """
    columns, rows = view.cells
    likelihood: Image = np.zeros((2 * rows, 2 * columns), np.float32) if crop is None else crop
    if crop is not None and len(crop_boxes):
        shown_leaves = crop if weeds is None or weeds.shape != crop.shape else np.maximum(crop, weeds)
        left, top, right, bottom = _cells(crop_boxes, crop.shape).T
        sums = cv2.integral((shown_leaves >= _CLEARLY).view(np.uint8))
        shown = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        crop_boxes = crop_boxes[shown < np.maximum(_SHOWN_CELLS, _SHOWN_SHARE * (right - left) * (bottom - top))]
    if len(crop_boxes) or len(other_boxes):
        boxes = np.concatenate([crop_boxes, other_boxes])
        growth = np.maximum(_SMALLEST_BOX / np.array(view.cells) - (boxes[:, 2:] - boxes[:, :2]), 0) / 2
        for left, top, right, bottom in _cells(boxes + np.hstack([-growth, growth]), likelihood.shape).tolist():
            likelihood[top:bottom, left:right] = 1.0
    return votes_for(view, likelihood, height)


def votes_for(view: View, likelihood: Image, height: float = 0.0) -> Image:
    # A ramp about the threshold, not a step, keeps the outline's place within a cell.
    votes = view.under_leaves(view.from_above(likelihood), height) * 2 - 0.5
    return np.asarray(votes.clip(0, 1) * view.visible)


def _cells(shares: NDArray[np.floating], shape: tuple[int, ...]) -> NDArray[np.intp]:
    """The cells that each box touches."""
    edges = shares.clip(0, 1) * np.array([shape[1], shape[0]] * 2)
    np.ceil(edges[:, 2:], out=edges[:, 2:])
    return edges.astype(np.intp)
