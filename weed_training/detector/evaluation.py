"""A detector's boxes held against the labels, at the thresholds that it is deployed with."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.detections import CROP, LABELS, WEED, Detections, overlaps
from weed_core.images import read_image
from weed_detector import Detector
from weed_training.detector.scoring import SCORING_THRESHOLD, average_precisions, true_detections
from weed_training.labels.types import LabelledImage
from weed_training.scores import f_score

SOIL = "soil"
MATCH_IOU = 0.5
THRESHOLDS = np.linspace(0.1, 0.7, 25)
# A miss costs more than a stray box: missed crop may be sprayed, and a missed weed lives.
RECALL_WEIGHT = {CROP: 3.0, WEED: 1.5}

Thresholds = tuple[float, float]


class Outcome(NamedTuple):
    """One labelled plant or one box, and what it was taken for."""

    image: LabelledImage
    xyxy: NDArray[np.float32]
    truth: str
    answer: str
    score: float


def _pair(truth: Detections, found: Detections) -> NDArray[np.intp]:
    """For each box, best first, the free labelled plant of its class that it overlaps most, or −1."""
    fits = overlaps(found.xyxy, truth.xyxy) * (found.labels[:, None] == truth.labels)
    pairs = np.full(len(found), -1, np.intp)
    for box in np.flatnonzero((fits >= MATCH_IOU).any(1)):
        if fits[box].max() >= MATCH_IOU:
            pairs[box] = fits[box].argmax()
            fits[:, pairs[box]] = 0
    return pairs


def _passing(found: Detections, thresholds: Thresholds) -> NDArray[np.bool_]:
    return np.asarray(found.scores >= np.where(found.labels == CROP, *thresholds))


@dataclass(frozen=True)
class Results:
    """`found` holds every box down to the scoring threshold. Thresholds are for crop and weed, in that order."""

    images: Sequence[LabelledImage]
    truth: Sequence[Detections]
    found: Sequence[Detections]

    @cached_property
    def _pairs(self) -> list[NDArray[np.intp]]:
        return list(map(_pair, self.truth, self.found))

    def precision_and_recall(self, label: str, thresholds: NDArray[np.float64]) -> tuple[np.ndarray, np.ndarray]:
        mine = np.concatenate([found.labels for found in self.found]) == label
        passing = np.concatenate([found.scores for found in self.found])[mine] >= thresholds[:, None]
        right = (passing & (np.concatenate(self._pairs)[mine] >= 0)).sum(1)
        return right / np.maximum(passing.sum(1), 1), right / max(self._count(label), 1)

    def best_thresholds(self) -> Thresholds:
        best = []
        for label in LABELS:
            curve = f_score(*self.precision_and_recall(label, THRESHOLDS), RECALL_WEIGHT[label])
            # With few weeds the curve is jagged, and its single highest point is luck.
            smooth = np.convolve(np.pad(curve, 2, "edge"), np.ones(5), "valid")
            best.append(round(float(THRESHOLDS[smooth.argmax()] if curve.any() else THRESHOLDS.mean()), 3))
        return min(best), best[1]

    def outcomes(self, thresholds: Thresholds) -> Iterator[Outcome]:
        """A crop plant under a stray weed box counts as taken for weed, even if a crop box found it too."""
        for image, truth, every, pairs in zip(self.images, self.truth, self.found, self._pairs, strict=True):
            passing = _passing(every, thresholds)
            found, pairs = every[passing], pairs[passing]
            confused = (overlaps(found.xyxy, truth.xyxy) >= MATCH_IOU) & (found.labels[:, None] != truth.labels)
            confused &= (pairs < 0)[:, None]
            for plant, label in enumerate(truth.labels):
                right, wrong = np.flatnonzero(pairs == plant), np.flatnonzero(confused[:, plant])
                boxes = [*wrong, *right] if label == CROP else [*right, *wrong]
                answer, score = (found.labels[boxes[0]], found.scores[boxes[0]]) if boxes else (SOIL, 0)
                yield Outcome(image, truth.xyxy[plant], str(label), str(answer), float(score))
            for box in np.flatnonzero((pairs < 0) & ~confused.any(1)):
                yield Outcome(image, found.xyxy[box], SOIL, str(found.labels[box]), float(found.scores[box]))

    def field_figures(self, thresholds: Thresholds) -> dict[str, float]:
        taken_for_weed = [outcome.truth for outcome in self.outcomes(thresholds) if outcome.answer == WEED]
        return {
            "weeds found": taken_for_weed.count(WEED) / max(self._count(WEED), 1),
            "crop mistaken for weed": taken_for_weed.count(CROP) / max(self._count(CROP), 1),
        }

    def figures(self, thresholds: Thresholds) -> dict[str, float]:
        figures = average_precisions(self.truth, self.found)
        for label, threshold in zip(LABELS, thresholds, strict=True):
            if not self._count(label):
                continue
            precision, recall = self.precision_and_recall(label, np.array([threshold]))
            scores = {"precision": precision, "recall": recall, "F1": f_score(precision, recall)}
            figures |= {f"{label} {name}": float(score[0]) for name, score in scores.items()}
        return figures | self.field_figures(thresholds)

    def _count(self, label: str) -> int:
        return sum(int((truth.labels == label).sum()) for truth in self.truth)


def detect_all(detector: Detector, images: Sequence[LabelledImage], crops: Collection[str]) -> Results:
    """Lowers the detector's thresholds to the scoring threshold."""
    detector.threshold = detector.crop_threshold = SCORING_THRESHOLD
    found = [detector(read_image(image.path)) for image in images]
    return Results(images, [true_detections(image, crops) for image in images], found)
