"""From the network's rows of logits to boxes: thresholds first, so that few rows are ever decoded."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.detections import LABELS, Detections
from weed_detector.boxes import OBJECTNESS, class_scores, decode_corners

MAX_CANDIDATES = 6000
MAX_KEPT = 1000
TINY = 1e-9
# Moving each class this far apart, in pixels, lets one NMS serve both.
CLASS_SPACING = 1 << 15
LABEL_OF_CLASS = np.array(LABELS)


class Selection(NamedTuple):
    """Boxes in the network's pixels, best first."""

    xyxy: NDArray[np.float32]
    scores: NDArray[np.float32]
    classes: NDArray[np.intp]

    def in_frame(self, size: tuple[int, int], width: int, height: int, *masks: NDArray[np.uint8]) -> Detections:
        """These boxes, found at the input `size`, in the pixels of the frame and clipped to it."""
        limits = np.array([width, height] * 2, np.float32)
        xyxy = np.minimum(np.maximum(self.xyxy * (limits / np.array(size * 2, np.float32)), 0), limits)
        inside = (xyxy[:, 2] > xyxy[:, 0]) & (xyxy[:, 3] > xyxy[:, 1])
        return Detections(xyxy[inside], self.scores[inside], LABEL_OF_CLASS[self.classes[inside]], *masks)


def select_boxes(
    rows: NDArray[np.float32],
    grid: NDArray[np.float32],
    thresholds: tuple[float, float],
    nms_iou: float,
    fallow_only: bool = False,
) -> Selection:
    """A plant that may be crop or weed gives a box of each class, so that neither hides the other."""
    faintest = min(max(min(thresholds), TINY), 1 - TINY)
    likely = np.flatnonzero(rows[:, OBJECTNESS] >= math.log(faintest / (1 - faintest)))
    probabilities = np.tanh(rows[likely] / 2) / 2 + 0.5  # the sigmoid, in a form that cannot overflow
    all_scores = class_scores(probabilities, fallow_only)
    picks, classes = np.nonzero(all_scores >= thresholds)
    scores = all_scores[picks, classes]
    low, high = decode_corners(probabilities[picks], grid[likely[picks]])
    xywh = np.hstack([low + CLASS_SPACING * classes[:, None], high - low])
    found = cv2.dnn.NMSBoxes(xywh, scores, 0, nms_iou, top_k=MAX_CANDIDATES)  # type: ignore[arg-type]
    kept = np.ravel(np.asarray(found, np.intp))[:MAX_KEPT]
    return Selection(np.hstack([low[kept], high[kept]]), scores[kept], classes[kept])
