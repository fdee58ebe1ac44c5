"""A generated field, of which every plant is known."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from weed_tools.demo.painter import Painter
from weed_tools.demo.strip import FRAME_WIDTH, HEADLAND, PIXELS_PER_METRE, WIDTH, GroundStrip

ROWS = (-0.42, 0.0, 0.42)
WEEDS_PER_METRE = 4
CLEARANCE = 0.03  # m of soil between the leaves of a weed that is clear of the crop, and the crop's
SOY, GRASS, CARURU = "soy", "grass", "caruru"


class TruePlant(NamedTuple):
    species: str
    place: complex
    radius: float

    def gap_to(self, other: TruePlant) -> float:
        return abs(self.place - other.place) - self.radius - other.radius


class GeneratedField:
    def __init__(self, length: float = 10.0, seed: int = 0) -> None:
        random = np.random.default_rng(seed)
        self.crop = _sow(length, random)
        self.weeds: list[TruePlant] = []
        while len(self.weeds) < round(length * WEEDS_PER_METRE):
            species = CARURU if len(self.weeds) % 5 == 3 else GRASS
            place = complex(random.uniform(0, length), random.uniform(-0.45, 0.45))
            weed = TruePlant(species, place, random.uniform(0.055, 0.09))
            # Every sixth may grow in the row, half under the crop.
            least_gap = -weed.radius if len(self.weeds) % 6 == 5 else CLEARANCE
            room = all(weed.gap_to(other) > 0.04 for other in self.weeds)
            if room and all(weed.gap_to(soy) > least_gap for soy in self.crop):
                self.weeds.append(weed)

        painter = Painter(FRAME_WIDTH, round(length * PIXELS_PER_METRE) + 2 * HEADLAND, random)
        for plant in self.weeds + self.crop:
            pixel = complex(WIDTH / 2 - plant.place.imag, length - plant.place.real) * PIXELS_PER_METRE + 1j * HEADLAND
            getattr(painter, plant.species)(pixel, plant.radius * PIXELS_PER_METRE)
        self.strip = GroundStrip(painter.finish())

    def is_clear_of_crop(self, weed: TruePlant) -> bool:
        return all(weed.gap_to(soy) > CLEARANCE for soy in self.crop)


def _sow(length: float, random: np.random.Generator) -> list[TruePlant]:
    plants = []
    for row in ROWS:
        x = random.uniform(0, 0.1)
        while x < length:
            plants.append(TruePlant(SOY, complex(x, random.normal(row, 0.012)), random.uniform(0.065, 0.095)))
            x += random.uniform(0.08, 0.14) if random.random() < 0.8 else random.uniform(0.25, 0.5)
    return plants
