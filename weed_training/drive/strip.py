"""Labelled pictures laid end to end as a strip of ground, and spray held against their labels."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.images import Bgr, read_image
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.records import Pulse
from weed_sprayer.settings import Settings
from weed_training.detector.canvas import fill, outlines
from weed_training.drive.machine import Machine
from weed_training.labels.types import LabelledImage, Plant

Cells = NDArray[np.bool_]

HIT_SHARE = 1 / 3  # of a weed's outline
COARSEST_CELL = 0.0025  # m
MAX_PICTURES = 100  # in one strip, which is held in memory
MAX_COLUMNS = 1024
MAX_PICTURE_WIDTH = 1920
_ELLIPSE = np.column_stack([np.cos(angles := np.linspace(0, 2 * np.pi, 24, endpoint=False)), np.sin(angles)])


class Weed(NamedTuple):
    picture: int
    plant: Plant
    cells: NDArray[np.intp]  # of the flattened strip


@dataclass(frozen=True)
class Tally:
    """Under the boom: each weed's wet share; and cells, wet and in all, of each picture's crop and of the ground."""

    weeds: NDArray[np.float64]
    crop: NDArray[np.int64]
    ground: NDArray[np.int64]

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            np.concatenate([self.weeds, other.weeds]), np.vstack([self.crop, other.crop]), self.ground + other.ground
        )

    @property
    def weeds_hit(self) -> float:
        return float((self.weeds >= HIT_SHARE).sum() / max(len(self.weeds), 1))

    @property
    def crop_wet(self) -> float:
        return _wet_share(self.crop)

    @property
    def usual_crop_wet(self) -> float:
        """Leaving out the quarter of the pictures with the most wet crop, where wrong labels would be."""
        return _wet_share(self.crop[np.argsort(-self.crop[:, 0])[len(self.crop) // 4 :]])

    @property
    def ground_sprayed(self) -> float:
        return float(self.ground[0] / self.ground[1])


def _wet_share(cells: NDArray[np.int64]) -> float:
    return int(cells[:, 0].sum()) / max(int(cells[:, 1].sum()), 1)


class Strip:
    """The first picture lies at the far end. The vehicle's x is 0 where its camera is over the last picture's centre.

    A plant that has only a box is taken for the ellipse inside it.
    """

    def __init__(
        self, images: Sequence[LabelledImage], crops: Collection[str], size: tuple[int, int], machine: Machine
    ) -> None:
        self.images, self.machine = images, machine
        shrink = min(MAX_PICTURE_WIDTH / size[0], 1)
        self.size = (round(size[0] * shrink), round(size[1] * shrink))
        self.columns = round(min(max(size[0], machine.width / COARSEST_CELL), MAX_COLUMNS))
        self.rows = round(self.columns * size[1] / size[0])  # of one picture
        self.scale = self.columns / machine.width  # cells a metre
        self.length = len(images) * self.rows / self.scale
        self.picture = lru_cache(4)(self._read)

        half_boom = machine.rig.boom.width / 2 * self.scale
        self._under_boom = np.abs(np.arange(self.columns) + 0.5 - self.columns / 2) <= half_boom
        self.crop, self.weed = np.zeros((2, len(images) * self.rows, self.columns), bool)
        self.weeds: list[Weed] = []
        for number, image in enumerate(images):
            for plant in image.plants:
                self._draw(number, plant, plant.name in crops)
        self.crop &= ~self.weed
        self._crop_under_boom = self.crop & self._under_boom

    @property
    def lens(self) -> Lens:
        width, height = self.size
        focal = width / self.machine.width * self.machine.mount.z
        return Lens(width, height, (focal, 0, (width - 1) / 2, 0, focal, (height - 1) / 2, 0, 0, 1))

    def view(self, x: float) -> Bgr:
        """What the camera sees. Past the far end the strip starts again; that part is not scored."""
        width, height = self.size
        number, top = divmod((len(self.images) - 1) * height - round(x * width / self.machine.width), height)
        upper, lower = (self.picture(n % len(self.images)) for n in (number, number + 1))
        return np.vstack([upper[top:], lower[:top]])

    def wet(self, pulses: Sequence[Pulse]) -> Cells:
        swept = np.zeros(self.crop.shape, np.uint8)
        first_row = len(swept) - self.rows / 2 + self.machine.mount.x * self.scale
        for pulse in pulses:
            far, near = (round(first_row - x * self.scale) for x in (pulse.x1, pulse.x0))
            swept[max(far, 0) : max(near + 1, 0), self._lanes[pulse.nozzle]] = 1
        return self._patterns(swept)

    @cached_property
    def ideal(self) -> Tally:
        return self.tally(self.ideal_spray)

    @cached_property
    def ideal_spray(self) -> Cells:
        """Of a controller that knows the labels, opens within half a pitch of a weed and keeps the crop's margin."""
        boom, margin = self.machine.rig.boom, Settings().crop_margin
        near_weed = self._on_lanes(self.weed, (boom.pitch / 2,) * 2)
        near_crop = self._on_lanes(self.crop, (boom.pattern_radii[0] + margin, boom.pattern_radii[1] + margin))
        swept = np.zeros(self.crop.shape, np.uint8)
        swept[:, self._lanes] = near_weed & ~near_crop
        return self._patterns(swept)

    def tally(self, wet: Cells) -> Tally:
        columns = np.flatnonzero(self._under_boom)
        under_boom = wet[:, columns[0] : columns[-1] + 1]
        return Tally(
            np.array([wet.ravel()[weed.cells].mean() for weed in self.weeds], np.float64),
            np.column_stack([self.by_picture(wet & self._crop_under_boom), self.by_picture(self._crop_under_boom)]),
            np.array([np.count_nonzero(under_boom), under_boom.size]),
        )

    def by_picture(self, cells: Cells) -> NDArray[np.int64]:
        return np.array([np.count_nonzero(part) for part in np.split(cells, len(self.images))], np.int64)

    @cached_property
    def _lanes(self) -> NDArray[np.intp]:
        """Each nozzle's column."""
        return np.rint(self.columns / 2 - self.machine.rig.boom.nozzle_y * self.scale).astype(np.intp)

    def _chords(self, radii: tuple[float, float]) -> list[tuple[int, NDArray[np.uint8]]]:
        """An ellipse as a kernel for each of its columns. Dilating only along the lanes is many times the faster."""
        along, across = (radius * self.scale for radius in radii)
        offsets = np.arange(-int(across), int(across) + 1)
        halves = (along * np.sqrt(1 - (offsets / across) ** 2)).astype(int)
        return [
            (int(offset), np.ones((1, 2 * half + 1), np.uint8)) for offset, half in zip(offsets, halves, strict=True)
        ]

    def _on_lanes(self, cells: Cells, radii: tuple[float, float]) -> Cells:
        """For each row and nozzle, whether an ellipse centred there holds any of the cells."""
        found = np.zeros((len(self._lanes), len(cells)), np.uint8)
        for offset, kernel in self._chords(radii):
            lanes = cells[:, (self._lanes + offset).clip(0, self.columns - 1)].T
            found |= np.asarray(cv2.dilate(np.ascontiguousarray(lanes).view(np.uint8), kernel), np.uint8)
        return found.T.astype(bool)

    def _patterns(self, swept: NDArray[np.uint8]) -> Cells:
        lanes, wet = np.ascontiguousarray(swept[:, self._lanes].T), np.zeros(swept.shape[::-1], np.uint8)
        for offset, kernel in self._chords(self.machine.rig.boom.pattern_radii):
            wet[(self._lanes + offset).clip(0, self.columns - 1)] |= cv2.dilate(lanes, kernel)
        return np.asarray(cv2.transpose(wet)).view(bool)

    def _read(self, number: int) -> Bgr:
        picture = read_image(self.images[number].path)
        same = picture.shape[1::-1] == self.size
        return picture if same else np.asarray(cv2.resize(picture, self.size, interpolation=cv2.INTER_AREA), np.uint8)

    def _draw(self, number: int, plant: Plant, is_crop: bool) -> None:
        image = self.images[number]
        stretch = np.array([self.columns / image.width, self.rows / image.height])
        low, high = np.reshape(plant.xyxy, (2, 2)) * stretch
        left, top = np.maximum(low.astype(int) - 1, 0)
        right, bottom = np.minimum(high.astype(int) + 2, (self.columns, self.rows))
        polygons = [(low + high) / 2 + _ELLIPSE * (high - low) / 2 - (left, top)]
        if plant.polygons:
            polygons = outlines(plant, np.column_stack([np.diag(stretch), (-left, -top)]))
        shape = np.zeros((bottom - top, right - left), np.uint8)
        fill(shape, polygons)
        rows, columns = np.nonzero(shape)
        cells = (rows + top + number * self.rows) * self.columns + columns + left
        (self.crop if is_crop else self.weed).ravel()[cells] = True
        if not is_crop and len(cells) and self._under_boom[int((low[0] + high[0]) / 2)]:
            self.weeds.append(Weed(number, plant, cells))
