"""The training pictures of one label set, ready to be drawn from."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from weed_core.detections import LABELS
from weed_core.images import read_image
from weed_detector.boxes import fit_input
from weed_training.detector.canvas import Matrix, fill, outlines
from weed_training.labels.types import LabelledImage, Plant

SMALLEST_DONOR = 8  # px at the network's input
LARGEST_DONOR = 0.7  # of the input's shorter side
COLOUR_SAMPLE = 12  # pictures


class Field:
    def __init__(self, images: Sequence[LabelledImage], crops: Collection[str], size: tuple[int, int]) -> None:
        self.images, self._crops, self._size = images, crops, size
        has_weeds = np.array([any(map(self.label, image.plants)) for image in images])
        # Pictures with weeds make up at least half of what is drawn.
        odds = np.where(has_weeds, max((~has_weeds).sum() / max(has_weeds.sum(), 1), 1), 1)
        self._cumulative_odds = np.cumsum(odds / odds.sum())
        self.weed_share = float(np.mean([self.label(plant) for image in images for plant in image.plants] or [0]))
        # The root, so that a large set leads among several without drowning the small ones.
        self.weight = math.sqrt(sum(image.width * image.height for image in images))
        whole = [(image, plant) for image in images for plant in image.plants if self._can_paste(image, plant)]
        self.donors = [[pair for pair in whole if self.label(pair[1]) == label] for label in range(len(LABELS))]

    def label(self, plant: Plant) -> int:
        return int(plant.name not in self._crops)

    def draw(self, rng: Generator) -> LabelledImage:
        return self.images[int(np.searchsorted(self._cumulative_odds[:-1], rng.random()))]

    def deployed_scale(self, image: LabelledImage) -> Matrix:
        return np.asarray(np.divide(fit_input(self._size, image.width, image.height), (image.width, image.height)))

    @cached_property
    def leaf_colour(self) -> Matrix:
        """The mean colour of its plants, as its camera shows them."""
        planted = [image for image in self.images if image.plants]
        colours = []
        for image in planted[:: max(len(planted) // COLOUR_SAMPLE, 1)]:
            mask = np.zeros((image.height, image.width), np.uint8)
            fill(mask, [polygon for plant in image.plants for polygon in outlines(plant, np.eye(2, 3))])
            colours.append(cv2.mean(read_image(image.path), mask)[:3])
        return np.asarray(np.maximum(np.mean(colours or [(128,) * 3], 0), 1))

    def _can_paste(self, image: LabelledImage, plant: Plant) -> bool:
        x1, y1, x2, y2 = plant.xyxy
        if not plant.polygons or x1 < 2 or y1 < 2 or x2 > image.width - 2 or y2 > image.height - 2:
            return False
        sides = self.deployed_scale(image) * (x2 - x1, y2 - y1)
        return bool(sides.min() >= SMALLEST_DONOR and sides.max() <= min(self._size) * LARGEST_DONOR)


def draw_field(fields: Sequence[Field], rng: Generator) -> Field:
    weights = np.cumsum([field.weight for field in fields])
    return fields[int(np.searchsorted(weights[:-1], rng.random() * weights[-1]))]
