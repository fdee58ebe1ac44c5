"""A window on the ground that rolls with the vehicle. Each cell counts the frames that saw it, and their votes.

See "The grid's votes" in docs/geometry.md.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_sprayer.arrays import Flags, Image, Points
from weed_sprayer.geometry.pose import Pose
from weed_sprayer.geometry.view import CELL

# Less than half, since a small leaf is spread over more cells than it fills.
WEED_SHARE = 0.35
_SLACK = 1.0  # m that the vehicle moves before the window follows


class Raster(NamedTuple):
    """Square cells on the ground: `pose` is the first one's centre, and columns run along its heading."""

    pose: Pose
    cell: float
    shape: tuple[int, ...]


def _resample(image: NDArray[np.floating], source: Raster, target: Raster) -> Image:
    step = target.pose.heading / source.pose.heading * target.cell / source.cell
    start = source.pose.to_vehicle(target.pose.position) / source.cell
    matrix = np.array([[step.real, -step.imag, start.real], [step.imag, step.real, start.imag]])
    return np.asarray(cv2.warpAffine(image, matrix, target.shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))


class GroundGrid:
    """Holds at least the ground within `reach` of the vehicle."""

    def __init__(self, reach: float) -> None:
        self._half = math.ceil((reach + _SLACK) / CELL)
        self._crop = np.zeros((2 * self._half, 2 * self._half), np.float32)
        self._weed, self._looks = np.zeros_like(self._crop), np.zeros_like(self._crop)
        self.has_leaves = False  # whether any frame has voted on weeds
        self._corner = np.array([-self._half, -self._half])  # the first cell's (x, y), in cells from the origin

    def follow(self, position: complex) -> None:
        corner = np.array([round(position.real / CELL), round(position.imag / CELL)]) - self._half
        shift = corner - self._corner
        if np.abs(shift).max() * CELL <= _SLACK:
            return
        size = 2 * self._half
        kept, placed = (
            tuple(slice(max(sign * step, 0), max(size + min(sign * step, 0), 0)) for step in shift[::-1].tolist())
            for sign in (1, -1)
        )
        for layer in (self._crop, self._weed, self._looks):
            remains = layer[kept].copy()
            layer[:] = 0
            layer[placed] = remains
        self._corner = corner

    def add(self, pose: Pose, crop: Image, weed: Image | None, seen: Image) -> None:
        """Count one frame, seen from above; `pose` is its first cell."""
        frame = Raster(pose, CELL, seen.shape)
        cells, part = self._around(frame)
        if min(part.shape):
            self._crop[cells] += _resample(crop, frame, part)
            self._looks[cells] += _resample(seen, frame, part)
            if weed is not None:
                self._weed[cells] += _resample(weed, frame, part)
                self.has_leaves = True

    def is_weed(self, points: Points, confirmations: int) -> Flags:
        """A frame's vote is at most 1, so more than `confirmations` − 1 takes that many frames."""
        places = self._places(points)
        votes, looks = (cv2.remap(layer, places, None, cv2.INTER_LINEAR) for layer in (self._weed, self._looks))
        return np.asarray(votes > np.maximum(WEED_SHARE * looks, confirmations - 0.99)).reshape(points.shape)

    def is_seen(self, points: Points, confirmations: int) -> Flags:
        """Often enough for a weed there to have been confirmed."""
        looks = cv2.remap(self._looks, self._places(points), None, cv2.INTER_LINEAR)
        return np.asarray(looks > confirmations - 0.99).reshape(points.shape)

    def read(self, patch: Raster) -> tuple[Image, Image]:
        """The share of the frames that saw crop in each cell, and how many saw the cell."""
        cells, part = self._around(patch)
        if not min(part.shape):
            return np.zeros(patch.shape, np.float32), np.zeros(patch.shape, np.float32)
        looks = self._looks[cells]
        return _resample(self._crop[cells] / np.maximum(looks, 0.01), part, patch), _resample(looks, part, patch)

    def _places(self, points: Points) -> Image:
        cells = (points.reshape(-1, points.shape[-1]) / CELL - complex(*self._corner)).astype(np.complex64)
        return cells.view(np.float32).reshape(*cells.shape, 2)

    def _around(self, raster: Raster) -> tuple[tuple[slice, slice], Raster]:
        """The part of the window that holds `raster`."""
        across, along = (count * raster.cell for count in raster.shape)
        first_x, first_y = self._corner.tolist()
        corners = [raster.pose.to_world(corner) / CELL for corner in (0, along, 1j * across, along + 1j * across)]
        xs, ys = [c.real - first_x for c in corners], [c.imag - first_y for c in corners]
        left, right, bottom, top = (
            min(max(math.floor(edge), 0), 2 * self._half)
            for edge in (min(xs) - 1, max(xs) + 3, min(ys) - 1, max(ys) + 3)
        )
        origin = complex(first_x + left, first_y + bottom) * CELL
        return (slice(bottom, top), slice(left, right)), Raster(
            Pose(origin, 1 + 0j), CELL, (top - bottom, right - left)
        )
