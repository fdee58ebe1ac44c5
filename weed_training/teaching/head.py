"""The head on the teacher's features: kernel ridge regression on the clicks.

It fits in milliseconds, and its answer for each click with that click held out follows in closed form
(Rasmussen and Williams, Gaussian Processes for Machine Learning, section 5.4.2).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_training.teaching.leaves import Floats
from weed_training.teaching.lesson import CLASSES, Label
from weed_training.teaching.teacher import Features

CROP, WEED, SOIL = range(len(CLASSES))
NARROWNESS = 2.0  # of the kernel
PRIOR = 0.1  # the variance of a class's constant term
# A suspect still counts, for it may be the only click on a new kind of weed.
NOISE, SUSPECT_NOISE = 0.1, 1.0
SUSPECT_MARGIN = 0.15  # by which the other clicks prefer another class
MOST_SUSPECT = 0.25  # of the clicks
FEWEST_TO_SUSPECT = 4  # clicks of a class


@dataclass(frozen=True, eq=False)
class Seen:
    """A picture, as the teacher and `plants` see it."""

    features: Features
    leaf: Floats

    @cached_property
    def moments(self) -> Floats:
        some = self.features[::2, ::2].astype(np.float32)
        return np.stack([some.mean((0, 1)), np.square(some).mean((0, 1))])

    def sample(self, x: float, y: float) -> Sample:
        """At shares of its width and height."""
        rows, columns = (
            (1 - np.abs(np.arange(count) - np.clip(share * count - 0.5, 0, count - 1))).clip(0)
            for share, count in zip((y, x), self.features.shape, strict=False)
        )
        weights = np.outer(rows, columns).astype(np.float32)
        height, width = self.leaf.shape
        leaf = self.leaf[min(int(y * height), height - 1), min(int(x * width), width - 1)]
        return Sample(weights[weights > 0] @ self.features[weights > 0], float(leaf), self.moments)


class Sample(NamedTuple):
    features: Floats
    leaf: float
    moments: Floats  # of its picture's features


class Head:
    """`confirmed` clicks are never suspected."""

    def __init__(self, samples: Sequence[Sample], labels: Sequence[Label], confirmed: Sequence[bool] = ()) -> None:
        self.classes = np.array([CLASSES.index(label) for label in labels])
        self._mean, square = np.mean([sample.moments for sample in samples], 0)
        self._spread = np.sqrt((square - self._mean**2).clip(1e-6))
        self._points = self._unit(np.array([sample.features for sample in samples]))
        self._gram = self._kernel(self._points).astype(np.float64)
        self._targets = np.eye(len(CLASSES))[self.classes] - 1 / len(CLASSES)
        self.suspect = np.zeros(len(samples), bool)
        self._weights, self.held_out = self._fit_with_suspects(np.array(confirmed or [False] * len(samples)))
        agrees = np.array([sample.leaf > 0.5 for sample in samples]) == (self.classes != SOIL)
        believed = [agrees[(self.classes == label) & ~self.suspect] for label in range(len(CLASSES))]
        # How far `plants` knows this field: the least, over the classes, of the share of clicks that it bears out.
        self.trust_in_leaves = min((float(each.sum()) + 1) / (len(each) + 1) for each in believed)

    def __call__(self, features: Features) -> Floats:
        """Each patch's score for each class, from about -1/3 to 2/3."""
        patches = features.reshape(-1, features.shape[-1])
        scores = self._kernel(self._unit(patches)) @ self._weights.astype(np.float32)
        return np.asarray(scores.reshape(*features.shape[:2], -1))

    def doubt_about(self, click: int) -> str:
        likelier = self.held_out[click].argmax()
        return "is unlike the others" if likelier == self.classes[click] else f"looks like {CLASSES[likelier]}"

    @property
    def accuracy(self) -> float:
        """The share of the clicks that all the others predict."""
        return float(np.mean(self.held_out.argmax(1) == self.classes))

    @property
    def crop_or_weed_accuracy(self) -> float:
        """The same between crop and weed alone, counted alike, so that guessing gives a half."""
        as_crop = self.held_out[:, CROP] > self.held_out[:, WEED]
        return float(as_crop[self.classes == CROP].mean() + 1 - as_crop[self.classes == WEED].mean()) / 2

    def accuracy_without_latest(self, share: float) -> float:
        """`accuracy`, had that share of each class's clicks not been learnt."""
        by_class = (np.flatnonzero(self.classes == label) for label in range(len(CLASSES)))
        learnt = np.concatenate([clicks[: math.ceil((1 - share) * len(clicks))] for clicks in by_class])
        weights, held_out = _solve(self._inverse(learnt), self._targets[learnt])
        answers = self._gram[:, learnt] @ weights
        answers[learnt] = held_out
        return float(np.mean(answers.argmax(1) == self.classes))

    def _fit_with_suspects(self, confirmed: NDArray[np.bool_]) -> tuple[np.ndarray, np.ndarray]:
        """One at a time, since a wrong click casts doubt on the right ones that are like it."""
        count = len(self.classes)
        open_to_doubt = ~confirmed & (np.bincount(self.classes)[self.classes] >= FEWEST_TO_SUSPECT)
        inverse = self._inverse(np.arange(count))
        while True:
            weights, held_out = _solve(inverse, self._targets)
            against = (held_out.max(1) - held_out[np.arange(count), self.classes]) * (open_to_doubt & ~self.suspect)
            if against.max() <= SUSPECT_MARGIN or self.suspect.sum() >= MOST_SUSPECT * count:
                return weights, held_out
            self.suspect[worst := against.argmax()] = True
            # Sherman and Morrison's update, for more noise on one click.
            column = inverse[worst].copy()
            inverse -= np.outer(column, column / (1 / (SUSPECT_NOISE - NOISE) + column[worst]))

    def _inverse(self, learnt: NDArray[np.intp]) -> np.ndarray:
        noise = np.where(self.suspect[learnt], SUSPECT_NOISE, NOISE)
        return np.linalg.inv(self._gram[np.ix_(learnt, learnt)] + np.diag(noise))

    def _unit(self, features: np.ndarray) -> Floats:
        standard = features.astype(np.float32)
        standard -= self._mean
        standard /= self._spread
        standard /= np.sqrt(np.einsum("ij,ij->i", standard, standard) + 1e-12)[:, None]
        return standard

    def _kernel(self, units: Floats) -> Floats:
        return np.asarray(np.exp(NARROWNESS * (units @ self._points.T - 1)) + PRIOR, np.float32)


def _solve(inverse: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and each click's scores by all the others."""
    weights = inverse @ targets
    return weights, targets - weights / np.diag(inverse)[:, None]
