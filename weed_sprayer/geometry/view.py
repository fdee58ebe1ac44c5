"""The ground that one camera sees, in the vehicle's frame.

See "From a pixel to the ground" in docs/geometry.md.
"""

from __future__ import annotations

import math
from copy import copy
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.errors import WeedError
from weed_sprayer.arrays import Floats, Image, Points
from weed_sprayer.geometry.bounce import Bounce
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import Ground, Mount

CELL = 0.01  # m, of the view from above and of the ground grid
MAX_RANGE = 3.0  # m from under the camera; beyond it a pixel covers too much ground to aim by
_TABLE_STEPS = 128  # across the image, and down it
_NO_BOUNCE = 0.001  # rad, or m
_HIDDEN_WIDTH = 0.06  # m
_BORDER = 0.004  # share of the image within which a box counts as cut off


class Footprints(NamedTuple):
    """Boxes on the ground. The columns of `half` and `cut` are along the travel and across it."""

    centre: Points
    half: Floats
    cut: NDArray[np.bool_]  # by the image's border, so that the plant may be larger


class View:
    """Projection by look-up tables, so that lens distortion and ridges cost nothing a frame."""

    def __init__(self, lens: Lens, mount: Mount, ground: Ground) -> None:
        if mount.z <= ground.top:
            raise WeedError("its mount is not above the ground: set ground.z in the rig file")
        self._mount, self._ground = mount, ground
        self._bounce: Floats | None = None  # a homography on the ground
        self._size = np.array([lens.width, lens.height], np.float32)
        steps = np.linspace(0, 1, _TABLE_STEPS + 1)
        pixels = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * self._size - 0.5
        table = _meet_ground(lens.rays(pixels) @ mount.rotation.T, mount, ground)
        if np.isfinite(table).mean() < 0.05:
            raise WeedError(f"it sees no ground within {MAX_RANGE:g} m: check its mount")
        self._table = table.reshape(len(steps), len(steps), 2).astype(np.float32)

        strides = (np.hypot(*np.diff(self._table, axis=axis).T) for axis in (1, 0))
        # The image's width and height, in cells on the ground.
        self.cells = tuple(max(round(float(np.nanmedian(stride)) * _TABLE_STEPS / CELL), 2) for stride in strides)

        low, high = np.nanmin(table, axis=0), np.nanmax(table, axis=0)
        self.near, self.right = low.tolist()
        self.far, self.left = high.tolist()
        self.origin = complex(*(low + CELL / 2))  # of the first cell in the view from above: x by column, y by row
        x, y = np.meshgrid(
            *(np.arange(start, stop + CELL / 2, CELL) for start, stop in zip(low + CELL / 2, high, strict=True))
        )
        self.nadir, self.height = complex(mount.x, mount.y), float(self.depth_at(y[:, 0]).mean())
        z = mount.z - self.depth_at(y)
        optical = (np.stack([x, y, z], axis=-1).reshape(-1, 3) - mount.position) @ mount.rotation
        optical[:, 2] = np.maximum(optical[:, 2], 1e-3)
        shares = (lens.pixels(optical) + 0.5) / self._size
        self._shares = np.clip(shares, -1, 2).reshape(*x.shape, 2).astype(np.float32)
        # The way back fails for ground behind a ridge, and where the distortion polynomial folds over.
        returns = np.abs(self.on_ground(self._shares) - (x + 1j * y)) < CELL
        self.visible: Image = (returns & (np.abs(self._shares - 0.5) <= 0.5).all(axis=-1)).astype(np.float32)

    @property
    def reach(self) -> float:
        """The furthest that it sees from the vehicle's origin."""
        return abs(complex(max(-self.near, self.far), max(-self.right, self.left)))

    def bounced(self, bounce: Bounce) -> View:
        """As it was for one frame. What it then saw beyond its usual bounds is left out."""
        if abs(bounce.forward) + abs(bounce.left) + abs(bounce.lift) < _NO_BOUNCE:
            return self
        view = copy(self)
        view._bounce = bounce.homography(self.nadir, self.height)
        view.visible = view._rectify(self.visible, cv2.BORDER_CONSTANT)
        return view

    def depth_at(self, y: Floats) -> Floats:
        """From the camera down to the soil."""
        ridges = self._ground.ridges
        return self._mount.z - self._ground.z - (ridges.height_at(y) if ridges else np.zeros_like(y))

    def on_ground(self, shares: Image) -> NDArray[np.complex64]:
        """Points of the image, in rows of any length."""
        found = cv2.remap(self._table, shares * _TABLE_STEPS, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if self._bounce is not None:
            found = np.where(np.isnan(found), found, cv2.perspectiveTransform(found, self._bounce))
        return np.asarray(found).view(np.complex64)[..., 0]

    def shares(self, xyxy: Image) -> Image:
        """Boxes as shares of the image's width and height."""
        return (xyxy.reshape(-1, 2, 2) / self._size).reshape(-1, 4).astype(np.float32, copy=False)

    def project(self, shares: Image) -> Footprints:
        """Take each box for the ellipse inside it. One that is off the ground comes out as NaN."""
        if not len(shares):
            return Footprints(np.empty(0, complex), np.empty((0, 2)), np.empty((0, 2), bool))
        sides = self.on_ground((shares.clip(0, 1) @ _SIDE_MIDDLES).reshape(-1, 4, 2)).astype(complex)
        radii = ((sides[:, 2:] - sides[:, :2]) / 2).view(float).reshape(-1, 2, 2)  # plant, image axis, ground axis
        squares = radii * radii
        at_border = (shares[:, :2] < _BORDER) | (shares[:, 2:] > 1 - _BORDER)
        runs_along = squares[:, :, 0] > squares[:, :, 1]
        along, across = at_border & runs_along, at_border & ~runs_along
        cut = np.stack([along[:, 0] | along[:, 1], across[:, 0] | across[:, 1]], axis=1)
        return Footprints(np.asarray(sides.sum(axis=1) / 4, complex), np.sqrt(squares[:, 0] + squares[:, 1]), cut)

    def from_above(self, mask: Image) -> Image:
        """A picture that spans the image, laid on the ground."""
        height, width = mask.shape
        cells = cv2.transform(self._shares, np.array([[width, 0, -0.5], [0, height, -0.5]]))
        laid = cv2.remap(mask, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return self._rectify(np.asarray(laid), cv2.BORDER_REPLICATE)

    def under_leaves(self, laid: Image, height: float) -> Image:
        """Adds to a view from above all the ground that its plants may stand over, if they are up to `height` tall.

        A leaf seems further from the point under the camera than it is, the more so the higher it is.
        """
        if not height:
            return laid
        centre = (self.nadir - self.origin) / CELL
        furthest = math.hypot(abs(centre.real) + laid.shape[1], abs(centre.imag) + laid.shape[0]) / 2
        stretch = -math.log(max(1 - height / (self._mount.z - self._ground.top), 0.5))
        # A plant that the view's side cuts off is carried outward by the border, and may be wider there than it shows.
        widening = np.ones((1, 2 * round(min(stretch * len(laid) / 2, _HIDDEN_WIDTH / CELL)) + 1), np.uint8)
        laid = laid.copy()
        laid[[0, -1]] = cv2.dilate(laid[[0, -1]], widening)
        # Each round doubles the number of heights that are covered, until they lie about a cell apart.
        rounds = max(math.ceil(math.log2(1 + furthest * stretch)), 1)
        for doubling in range(rounds):
            scale = math.exp(stretch * 2**doubling / (2**rounds - 1))
            outward = np.array([[scale, 0, centre.real * (1 - scale)], [0, scale, centre.imag * (1 - scale)]])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            higher = cv2.warpAffine(laid, outward, laid.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
            laid = np.maximum(laid, higher, dtype=np.float32)
        return laid

    def _rectify(self, laid: Image, border: int) -> Image:
        if self._bounce is None:
            return laid
        cells = np.array([[CELL, 0, self.origin.real], [0, CELL, self.origin.imag], [0, 0, 1]])
        moves = np.linalg.solve(cells, self._bounce @ cells)
        return np.asarray(cv2.warpPerspective(laid, moves, laid.shape[::-1], borderMode=border))


# From (left, top, right, bottom) to the middles of those four sides.
_SIDE_MIDDLES = np.array(
    [
        [1, 0, 0.5, 0, 0, 0, 0.5, 0],
        [0, 0.5, 0, 1, 0, 0.5, 0, 0],
        [0, 0, 0.5, 0, 1, 0, 0.5, 0],
        [0, 0.5, 0, 0, 0, 0.5, 0, 1],
    ],
    np.float32,
)


def _meet_ground(rays: Floats, mount: Mount, ground: Ground) -> Floats:
    """Where each ray from the camera first meets the soil, as (x, y)."""
    slope = rays[:, :2] / np.maximum(-rays[:, 2:], 1e-6)
    drop = np.full(len(rays), mount.z - ground.z)
    if ground.ridges:
        heights, step = np.linspace(ground.ridges.height, 0, 33, retstep=True)
        clear = np.stack([h - ground.ridges.height_at(mount.y + slope[:, 1] * (drop - h)) for h in heights], axis=1)
        below = np.argmax(clear <= 0, axis=1)
        above = np.maximum(below - 1, 0)
        over, under = (clear[np.arange(len(rays)), level] for level in (above, below))
        drop -= heights[above] + step * over / np.maximum(over - under, 1e-12)
    offset = slope * drop[:, None]
    offset[~(np.hypot(*offset.T) <= MAX_RANGE)] = np.nan
    return offset + mount.position[:2]
