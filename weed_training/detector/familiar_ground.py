"""Learning what a detector's own ground looks like to it, and how far that may stray."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from weed_core.images import Bgr, read_image
from weed_detector import Detector
from weed_detector.familiarity import Appearance, Familiar
from weed_training import light
from weed_training.detector.canvas import log_uniform
from weed_training.detector.scenes import SCALE_RANGE
from weed_training.labels.types import LabelledImage, spread

MAX_PICTURES = 250
VARIANTS = 600  # in all, under other light and from other heights
FEWEST = 5  # pictures with plants
SHRINKAGE = 0.01  # of the mean variance, added in every direction
# Times the validation split's usual distance. Ordinary changes of light reach about 1.3, and other crops 3 or more.
LIMIT = 1.95
LEAST_SHARPNESS, LEAST_SHARE_OF_SHARPNESS = 0.36, 0.6


def learn_familiar(
    detector: Detector, training: Sequence[LabelledImage], validation: Sequence[LabelledImage]
) -> Familiar | None:
    """None if the detector finds too few plants."""
    training = spread(training, MAX_PICTURES)
    plain = _appearances(detector, (read_image(image.path) for image in training))
    held_out = _appearances(detector, (read_image(image.path) for image in spread(validation, MAX_PICTURES)))
    if len(plain) < FEWEST or not held_out:
        return None
    features = np.array([seen.features for seen in plain + _appearances(detector, _variants(detector, training))])
    variances, directions = np.linalg.eigh(np.cov(features.T))
    whitening = (directions / np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-9)).astype(np.float32)
    leaves, soil, sharpness = np.median([seen[1:4] for seen in plain], axis=0).tolist()
    least_sharpness = min(LEAST_SHARPNESS, LEAST_SHARE_OF_SHARPNESS * sharpness)
    familiar = Familiar(features.mean(axis=0), whitening, leaves, soil, least_sharpness)
    distances = [familiar.distance(seen) + 1e-9 for seen in held_out]
    usual = math.exp(np.average(np.log(distances), weights=[seen.weight for seen in held_out]))
    return familiar._replace(whitening=whitening / np.float32(math.sqrt(LIMIT * usual)))


def _appearances(detector: Detector, pictures: Iterable[Bgr]) -> list[Appearance]:
    found = []
    for picture in pictures:
        detector(picture)
        found.append(detector.appearance())
    return [seen for seen in found if seen]


def _variants(detector: Detector, images: Sequence[LabelledImage]) -> Iterator[Bgr]:
    rng = np.random.default_rng(0)
    for image in images:
        picture, size = read_image(image.path), detector.input_size(image.width, image.height)
        for _ in range(math.ceil(VARIANTS / len(images))):
            scale = (
                np.divide(size, (image.width, image.height)) * log_uniform(*SCALE_RANGE, rng) * rng.choice([-1, 1], 2)
            )
            matrix = np.column_stack([np.diag(scale), (np.array(size) - scale * (image.width, image.height)) / 2])
            moved = cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REFLECT)
            yield light.another_day(np.asarray(moved, np.uint8), 0.6, rng)
