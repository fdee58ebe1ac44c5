"""A detector's drive over labelled pictures, for the terminal and for its page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from weed_core.images import Bgr
from weed_detector import Detector
from weed_tools.reports.page import percent, picture_uri
from weed_training.drive.machine import Machine
from weed_training.drive.spraying import look_along, spray_along
from weed_training.drive.strip import HIT_SHARE, MAX_PICTURES, Cells, Strip
from weed_training.drive.verdict import Score
from weed_training.labels.types import LabelledImage

WORST = 4  # pictures of each kind
FIGURES = ("weeds hit", "crop wet", "ground sprayed")
SPRAY_BLUE, CROP_WHITE, WEED_ORANGE = (255, 90, 0), (255, 255, 255), (0, 150, 255)
KEY = "Spray is blue; the labelled crop is outlined in white, and weeds in orange."


def spray_picture(strip: Strip, wet: Cells, number: int) -> Bgr:
    rows = slice(number * strip.rows, (number + 1) * strip.rows)
    picture = cv2.resize(strip.picture(number), (strip.columns, strip.rows))
    picture = np.where(wet[rows, :, None], picture // 2 + np.array(SPRAY_BLUE, np.uint8) // 2, picture)
    for cells, colour in ((strip.crop, CROP_WHITE), (strip.weed, WEED_ORANGE)):
        contours, _ = cv2.findContours(cells[rows].view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, contours, -1, colour, max(strip.columns // 400, 1))
    return np.asarray(picture, np.uint8)


@dataclass
class SpraySection:
    score: Score
    method: str
    galleries: list[tuple[str, list[tuple[str, str]], int]]

    @cached_property
    def rows(self) -> list[list[str]]:
        """Each figure, with the ideal's beside it."""
        figures = self.score.figures()
        return [
            [name, *(percent(figures[key], 2 if "crop" in name else 1) for key in (name, f"ideal {name}"))]
            for name in FIGURES
        ]

    @property
    def verdict(self) -> str:
        share = self.score.unfamiliar
        return self.score.in_words() + f" It called {share:.0%} of the drive unfamiliar, where real valves close." * (
            share >= 0.005
        )

    def lines(self) -> list[str]:
        table = [f"  {name:<14}  {ours:>7}  {ideal:>7}" for name, ours, ideal in [["", "model", "ideal"], *self.rows]]
        return [*table, f"  {self.verdict}", f"  {self.method}"]


def drive_over(
    detector: Detector, images: Sequence[LabelledImage], crops: Collection[str], machine: Machine
) -> SpraySection:
    """A long set is driven in stretches, so that memory does not grow with it."""
    size = Counter((image.width, image.height) for image in images).most_common(1)[0][0]
    scores: list[Score] = []
    worst: dict[str, list[tuple[float, str, str]]] = {}
    for first in range(0, len(images), MAX_PICTURES):
        strip = Strip(images[first : first + MAX_PICTURES], crops, size, machine)
        spray = spray_along(strip, list(look_along(strip, detector)), detector.manifest)
        scores.append(Score(strip.tally(spray.wet), strip.ideal, spray.unfamiliar))
        for heading, (amounts, unit) in _faults_by_picture(strip, spray.wet, scores[-1]).items():
            for number in np.argsort(-amounts)[: min(WORST, np.count_nonzero(amounts >= 1))].tolist():
                caption = f"{strip.images[number].path.name}: {amounts[number]:.0f} {unit}"
                entry = amounts[number], picture_uri(spray_picture(strip, spray.wet, number), 720), caption
                worst[heading] = sorted([*worst.get(heading, []), entry], reverse=True)[:WORST]
    method = f"The sprayer drove over the pictures laid end to end: {machine.describe()}."
    if any(not plant.polygons for image in images for plant in image.plants):
        method += " A plant with only a box counts as the ellipse inside it, soil included, so these are estimates."
    galleries = [(heading, [entry[1:] for entry in entries], 420) for heading, entries in worst.items()]
    return SpraySection(sum(scores[1:], scores[0]), method, galleries)


def _faults_by_picture(strip: Strip, wet: Cells, score: Score) -> dict[str, tuple[np.ndarray, str]]:
    def area(cells: Cells) -> np.ndarray:
        return np.asarray(strip.by_picture(cells) * (100 / strip.scale) ** 2)

    missed = (score.spray.weeds < HIT_SHARE) & (score.ideal.weeds >= HIT_SHARE)
    pictures = np.array([weed.picture for weed in strip.weeds], np.intp)
    return {
        "Most crop wet": (area(wet & strip.crop), "cm² of crop"),
        "Most weeds missed": (np.bincount(pictures[missed], minlength=len(strip.images)), "that the ideal hits"),
        "Most spray wasted": (area(wet & ~strip.ideal_spray), "cm² that the ideal leaves dry"),
    }
