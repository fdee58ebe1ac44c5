"""From the head's coarse scores and the fine map of leaves to crop, weed and doubt in every pixel."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.detections import WEED as WEED_NAME
from weed_training.labels.shapes import masked_plant
from weed_training.labels.types import LabelledImage, Plant
from weed_training.teaching.head import CROP, SOIL, WEED, Head, Seen

Mask = NDArray[np.bool_]

SMOOTHING = 0.9  # patches
# A seedling's patch is mostly soil, and a crop's seldom is.
SOIL_LEANS_TO_WEED = 0.15
TEACHER_ON_LEAF = 3.5  # logits for each unit of the head's preference for plant over soil
SUREST_LEAF = 0.98
DOUBT = 0.08  # in the preference for crop over weed
# Patches times preference. A lesser speck of crop is most often a weed's leaf, and would shield all round it.
LEAST_CROP = 0.5
SMALLEST_PIECE = 0.08  # patches
PLACE_SPACING = 5  # patches


class Painting:
    """One picture's labels. The masks have the size of its map of leaves."""

    def __init__(self, head: Head, seen: Seen) -> None:
        scores, size = head(seen.features), seen.leaf.shape[::-1]
        self._grid = scores.shape[1::-1]
        self._patch_area = seen.leaf.size / scores[..., 0].size
        leaf = seen.leaf.clip(1 - SUREST_LEAF, SUREST_LEAF)
        teacher = cv2.resize(np.maximum(scores[..., CROP], scores[..., WEED]) - scores[..., SOIL], size)
        self.plant: Mask = head.trust_in_leaves * np.log(leaf / (1 - leaf)) + TEACHER_ON_LEAF * teacher > 0

        self._cover = cv2.resize(self.plant.astype(np.float32), self._grid, interpolation=cv2.INTER_AREA)
        preference = scores[..., CROP] - scores[..., WEED] - SOIL_LEANS_TO_WEED * (scores[..., SOIL] + 1 / 3).clip(0)
        weights = self._cover + np.float32(0.02)
        self._preference = _blurred(preference * weights) / _blurred(weights)
        fine = cv2.resize(self._preference, size)
        crop = self.plant & (fine > 0)
        count, pieces = cv2.connectedComponents(crop.view(np.uint8))
        evidence = np.bincount(pieces[crop], fine[crop], count) / self._patch_area
        self.crop: Mask = (evidence >= LEAST_CROP)[pieces]
        self.weed: Mask = self.plant & ~self.crop
        self.doubtful: Mask = self.plant & ((np.abs(fine) < DOUBT) | (crop & ~self.crop))

    @cached_property
    def unsure_places(self) -> list[tuple[float, float, float]]:
        """The doubt and place of the plants where a click would settle most, most doubtful first."""
        doubt = _blurred(self._cover * np.exp(-np.square(self._preference / (2 * DOUBT)))) * (self._cover > 0.6)
        peaks = (doubt == cv2.dilate(doubt, np.ones((2 * PLACE_SPACING + 1,) * 2, np.uint8))) & (doubt > 0.1)
        columns, rows = self._grid
        places = [(float(doubt[y, x]), (x + 0.5) / columns, (y + 0.5) / rows) for y, x in np.argwhere(peaks).tolist()]
        return sorted(places, reverse=True)

    def labelled(self, path: Path, width: int, height: int, crop: str, with_doubt: bool = True) -> LabelledImage:
        """Each connected piece is one plant. Without doubt, every pixel has its likelier class."""
        doubtful = self.doubtful & with_doubt
        stretch = np.divide((width, height), self.plant.shape[::-1]).astype(np.float32)
        plants = [
            stretched(plant, stretch)
            for name, mask in ((crop, self.crop), (WEED_NAME, self.weed))
            for plant in self._pieces(name, mask & ~doubtful)
        ]
        left_out = [ring for piece in self._pieces("", doubtful) for ring in stretched(piece, stretch).polygons]
        return LabelledImage(path, width, height, tuple(plants), tuple(left_out))

    def _pieces(self, name: str, mask: Mask) -> Iterator[Plant]:
        _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        for number, (left, top, width, height, area) in enumerate(stats.tolist()):
            if number and area >= SMALLEST_PIECE * self._patch_area:
                plant = masked_plant(name, pieces[top : top + height, left : left + width] == number, left, top)
                if plant.polygons:
                    yield plant


def stretched(plant: Plant, stretch: NDArray[np.float32]) -> Plant:
    x1, y1, x2, y2 = (np.tile(stretch, 2) * plant.xyxy).tolist()
    return replace(plant, xyxy=(x1, y1, x2, y2), polygons=tuple(ring * stretch for ring in plant.polygons))


def _blurred(patches: Any) -> Any:
    return cv2.GaussianBlur(patches, (0, 0), SMOOTHING)
