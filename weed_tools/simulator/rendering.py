"""Pictures of the simulated field, at the detector's size, for the real code that follows the ground."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import cv2
import numpy as np

from weed_core.images import Bgr
from weed_sprayer.arrays import Floats, Points
from weed_tools.simulator.optics import Viewpoint
from weed_tools.simulator.world import World

_PIXELS = 416 * 256
_GRID = 8  # pixels between the rays that are traced
_TILE, _TEXEL = 1024, 0.0025  # the texture repeats after so many cells of so many metres
_SOIL, _LEAF = (0.62, 0.8, 1.0), (0.55, 1.0, 0.55)  # blue, green and red
_SENSOR_NOISE = 3  # grey levels
_LUMPS = 8  # waves, about a metre long, that make the soil uneven


@cache
def _texture() -> Any:
    """Grain, crumbs and clods. Each is blurred round the tile's edges, so that it has no seam."""
    random, total = np.random.default_rng(0), np.zeros((_TILE, _TILE), np.float32)
    for size, contrast in ((1, 12), (2.5, 14), (7, 12)):
        edge = math.ceil(4 * size)
        noise = np.pad(random.standard_normal(total.shape, np.float32), edge, "wrap")
        layer = cv2.GaussianBlur(noise, (0, 0), size)[edge:-edge, edge:-edge]
        total += layer * (contrast / layer.std())
    return (total + 130).clip(0, 255).astype(np.uint8)


class Renderer:
    def __init__(self, world: World, name: str) -> None:
        self._world, lens = world, world.scenario.lens(name)
        self._scale = math.sqrt(_PIXELS / (lens.width * lens.height))
        columns, rows = (max(round(side * self._scale / _GRID), 1) for side in (lens.width, lens.height))
        self._size = columns * _GRID, rows * _GRID
        # One more ray on every side, since enlarging does not extrapolate.
        self._shares = np.stack(np.meshgrid(*((np.arange(-1, n + 1) + 0.5) / n for n in (columns, rows))), -1)
        self._random = world.random(f"noise of {name}")
        self._noise = self._random.normal(128, _SENSOR_NOISE, (2 * self._size[1], self._size[0])).astype(np.uint8)
        random = world.random("soil")
        self._corner = complex(*random.uniform(0, _TILE * _TEXEL, 2))
        self._waves, self._phases = random.normal(0, 7, (2, _LUMPS)), random.uniform(0, math.tau, _LUMPS)

    def __call__(self, seen_from: Viewpoint, time: float, crop_boxes: Floats, weed_boxes: Floats) -> Bgr:
        """The boxes are around every plant in view, in the lens's pixels."""
        scenario, slopes = self._world.scenario, seen_from.slopes(self._shares)
        soil = self._soil_height(seen_from, slopes, time)
        leaves = np.full(self._size[::-1], 255 * bool(scenario.canopy_height), np.uint8)
        grey = self._look(seen_from.nadir + slopes * (seen_from.height - soil - scenario.canopy_height))
        self._fill(leaves, crop_boxes)
        if scenario.crop_height and len(crop_boxes) and not scenario.canopy_height:
            cv2.copyTo(
                self._look(seen_from.nadir + slopes * (seen_from.height - soil - scenario.crop_height)), leaves, grey
            )
        self._fill(leaves, weed_boxes)

        smear = abs(self._world.drive.speed(time)) * scenario.exposure * seen_from.lens.k[0] * self._scale
        grey = cv2.blur(grey, (1, int(smear / seen_from.height) | 1))
        first = self._random.integers(self._size[1])
        grey = cv2.addWeighted(grey, 1, self._noise[first : first + self._size[1]], 1, -128)
        blue, green, red = (
            cv2.copyTo(cv2.convertScaleAbs(grey, alpha=leaf), leaves, cv2.convertScaleAbs(grey, alpha=bare))
            for bare, leaf in zip(_SOIL, _LEAF, strict=True)
        )
        return np.asarray(cv2.merge([blue, green, red]), np.uint8)

    def _soil_height(self, seen_from: Viewpoint, slopes: Points, time: float) -> Any:
        """Where each ray meets it, found in a few rounds."""
        world, ridges, height = self._world, self._world.scenario.ridges, np.zeros(slopes.shape)
        s = world.drive.s(time)
        for _ in range(4 if ridges else bool(world.scenario.soil_relief)):
            places = seen_from.nadir + slopes * (seen_from.height - height)
            angles = np.stack([places.real, places.imag], -1) @ self._waves + self._phases
            height = world.scenario.soil_relief * math.sqrt(2 / _LUMPS) * np.sin(angles).sum(axis=-1)
            if ridges:
                local = (places - world.course.position(s)) * np.exp(-1j * world.course.heading(s))
                bend = (world.course.heading(s + local.real) - world.course.heading(s)) / 2
                height += ridges.height_at(local.imag - bend * local.real + world.rig.boom.y)
        return height

    def _look(self, places: Points) -> Any:
        cells = (places + self._corner) / _TEXEL
        middle = cells[cells.shape[0] // 2, cells.shape[1] // 2] / _TILE
        cells -= complex(math.floor(middle.real), math.floor(middle.imag)) * _TILE
        sparse = cells.astype(np.complex64).view(np.float32).reshape(*cells.shape, 2)
        dense = cv2.resize(sparse, None, fx=_GRID, fy=_GRID)[_GRID:-_GRID, _GRID:-_GRID]
        return cv2.remap(_texture(), dense, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def _fill(self, leaves: Any, boxes: Floats) -> None:
        for left, top, right, bottom in (boxes * self._scale).tolist():
            cv2.ellipse(leaves, (((left + right) / 2, (top + bottom) / 2), (right - left, bottom - top), 0), (255,), -1)
