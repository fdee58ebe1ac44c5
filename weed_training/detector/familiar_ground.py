"""Learning what a detector's own plants look like to it, and how far they stray."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from weed_core.images import read_image
from weed_detector import Detector
from weed_detector.familiarity import Familiar
from weed_training.labels.types import LabelledImage, spread


def learn_familiar(
    detector: Detector, training: Sequence[LabelledImage], validation: Sequence[LabelledImage]
) -> Familiar | None:
    cells = []
    for image in spread(training, 200):
        detector(read_image(image.path))
        features, cover = detector.plant_features()
        cells.append(features[cover > 0])
    all_cells = np.concatenate(cells)
    if len(all_cells) < 10:
        return None
    values, vectors = np.linalg.eigh(np.cov(all_cells.T))
    return Familiar(
        all_cells.mean(0), (vectors / np.sqrt((values + 0.01 * values.mean()) * 3 * len(values))).astype(np.float32)
    )
