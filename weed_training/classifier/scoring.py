"""Scores and calibration of a classifier's answers."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from weed_classifier.classifier import softmax

Labels = NDArray[np.intp]
TEMPERATURES = np.geomspace(0.25, 8, 61)
WANTED_PRECISION = 0.9
THRESHOLDS = np.linspace(0.5, 0.9, 9)


def class_weights(truth: Labels) -> NDArray[np.float64]:
    """A weight for each plant, so that every class counts alike however rare it is."""
    weights = 1 / np.bincount(truth)[truth]
    return np.asarray(weights / weights.sum())


def balanced_accuracy(truth: Labels, answers: Labels) -> float:
    return float(class_weights(truth) @ (truth == answers))


def fit_temperature(logits: NDArray[np.float32], truth: Labels) -> float:
    """The divisor of the logits that makes the true classes most likely (Guo et al., 2017)."""
    likelihoods = np.array([softmax(logits / np.float32(t))[np.arange(len(truth)), truth] for t in TEMPERATURES])
    return round(float(TEMPERATURES[(np.log(likelihoods + 1e-9) @ class_weights(truth)).argmax()]), 3)


def fit_threshold(probabilities: NDArray[np.float32], truth: Labels) -> float:
    """The lowest score from which nine answers in ten are right."""
    weights, right = class_weights(truth), probabilities.argmax(1) == truth
    for threshold in THRESHOLDS:
        answered = weights * (probabilities.max(1) >= threshold)
        if answered @ right >= WANTED_PRECISION * answered.sum():
            break
    return round(float(threshold), 2)
