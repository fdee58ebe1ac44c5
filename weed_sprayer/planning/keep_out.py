"""Where a pattern's centre may be without wetting crop, unseen ground or ground that is already dosed.

See "Keep-out" in docs/geometry.md.
"""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_sprayer import records
from weed_sprayer.arrays import Flags, Points
from weed_sprayer.geometry.pose import Pose
from weed_sprayer.geometry.rig import Boom
from weed_sprayer.mapping.grid import Raster
from weed_sprayer.mapping.surroundings import Surroundings

# Ground is crop once this share of the frames say so: a plant that is often missed still counts, one wrong frame in
# five does not.
CROP_SHARE = 0.3
_SUBPIXEL_BITS = 4


class KeepOut:
    def __init__(self, boom: Boom, margin: float) -> None:
        self._radii = boom.pattern_radii
        self._reach = max(self._radii) + margin
        self._cell = max(0.005, self._reach / 16)
        self._pattern = self._kernel(0.0)
        self._pattern_and_margin = self._kernel(margin)

    def blocked(self, around: Surroundings, pose: Pose, centres: Points) -> dict[str, Flags]:
        """For each reason that applies, which of these points of the vehicle's frame it rules out."""
        border = (self._reach + 2 * self._cell) * (1 + 1j)
        low = complex(centres.real.min(), centres.imag.min()) - border
        size = (complex(centres.real.max(), centres.imag.max()) + border - low) / self._cell
        patch = Raster(Pose(pose.to_world(low), pose.heading), self._cell, (math.ceil(size.imag), math.ceil(size.real)))
        share, looks = around.grid.read(patch)

        # In each layer, 128 and above is out of bounds. Grey levels keep an outline's place within a cell.
        crop = cv2.convertScaleAbs(share, alpha=128 / CROP_SHARE)
        self._draw_plants(crop, patch, around)
        layers = {
            records.NEAR_CROP: (crop, self._pattern_and_margin),
            records.UNSEEN_GROUND: (cv2.bitwise_not(cv2.convertScaleAbs(looks, alpha=255)), self._pattern),
            records.ALREADY_DOSED: (self._draw_dosed(patch, around.dosed), self._pattern),
        }
        cells = ((centres - low) / self._cell).astype(np.complex64).view(np.float32).reshape(*centres.shape, 2)
        return {
            reason: cv2.remap(cv2.dilate(layer, kernel), cells, None, cv2.INTER_LINEAR) >= 128
            for reason, (layer, kernel) in layers.items()
            if layer is not None and layer.max() >= 128
        }

    def _kernel(self, margin: float) -> NDArray[np.uint8]:
        along, across = self._radii
        x, y = np.meshgrid(
            *(np.arange(-n, n + 1) * self._cell for n in (round((r + margin) / self._cell) for r in self._radii))
        )
        angles = np.linspace(0, math.tau, 129)
        to_rim = np.hypot(x[..., None] - along * np.cos(angles), y[..., None] - across * np.sin(angles)).min(axis=-1)
        return ((np.hypot(x / along, y / across) <= 1) | (to_rim <= margin + 1e-4)).astype(np.uint8)

    def _draw_plants(self, layer: NDArray, patch: Raster, around: Surroundings) -> None:
        if not len(around.protected):
            return
        centres = patch.pose.to_vehicle(around.protected) / patch.cell
        for centre, (along, across) in zip(
            centres.tolist(), (around.protected_half / patch.cell).tolist(), strict=True
        ):
            corners = (centre.real - along, centre.imag - across, centre.real + along + 1, centre.imag + across + 1)
            left, bottom, right, top = (max(round(edge), 0) for edge in corners)
            layer[bottom:top, left:right] = 255

    def _draw_dosed(self, patch: Raster, lines: Points) -> NDArray | None:
        if not len(lines):
            return None
        ends = patch.pose.to_vehicle(lines) / patch.cell
        x, y, spread = ends.real, ends.imag, self._reach / patch.cell
        near = (np.maximum(x[:, 0], x[:, 1]) > -spread) & (np.minimum(x[:, 0], x[:, 1]) < patch.shape[1] + spread)
        if not near.any():
            return None
        # The margin of the drawing holds lines that lie outside the patch and whose spray reaches in.
        edge = math.ceil(spread)
        layer = np.zeros((patch.shape[0] + 2 * edge, patch.shape[1] + 2 * edge), np.uint8)
        points = np.rint((np.stack([x[near], y[near]], axis=-1) + edge) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(layer, list(points), False, (255,), shift=_SUBPIXEL_BITS)
        return cv2.dilate(layer, self._pattern)[edge:-edge, edge:-edge]
