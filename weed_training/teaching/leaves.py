"""Where there is leaf, of whatever plant, by the shipped base model."""

from __future__ import annotations

import math
import threading

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.images import Bgr
from weed_core.models import FALLOW_MODEL
from weed_detector import Detector
from weed_detector.boxes import fit_input
from weed_training.input_size import default_input_size

Floats = NDArray[np.float32]

MAP_PIXELS = 1024 * 576
# Of the size at which a new detector would see the picture. The larger finds seedlings and finer edges.
ENLARGEMENTS = (1.0, 1.5)


class _SizedDetector(Detector):
    enlargement = 1.0

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        columns, rows = (round(side * self.enlargement) for side in default_input_size(width, height))
        return fit_input((columns, rows), width, height)


class LeafFinder:
    """Threads may share one."""

    def __init__(self) -> None:
        self._detector = _SizedDetector(FALLOW_MODEL, "cpu")
        self._running = threading.Lock()

    def __call__(self, bgr: Bgr) -> Floats:
        """How likely each pixel is to be leaf. The map spans the picture, and is smaller if that is large."""
        height, width = bgr.shape[:2]
        scale = min(math.sqrt(MAP_PIXELS / (width * height)), 1)
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        total = np.zeros(size[::-1], np.float32)
        with self._running:
            for self._detector.enlargement in ENLARGEMENTS:
                for mask in self._detector(bgr).masks.values():
                    total += cv2.resize(mask, size)
        return np.asarray(total / (255 * len(ENLARGEMENTS)), np.float32)
