"""From a frame to boxes on the CPU engine."""

from __future__ import annotations

from functools import lru_cache, partial

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.engines.choice import Choice
from weed_core.engines.known_answer import KnownAnswer
from weed_core.engines.openvino_engine import MAX_SHAPES, OpenVinoEngine
from weed_core.images import Bgr
from weed_core.manifest import DetectorManifest
from weed_detector.boxes import anchor_grid
from weed_detector.selection import Boxes, select_boxes


class CpuPipeline:
    def __init__(
        self, graph: bytes, manifest: DetectorManifest, choice: Choice, threads: int | None, answer: KnownAnswer | None
    ) -> None:
        self.engine = OpenVinoEngine(graph, choice.reason, threads, answer=answer)
        self._grid = lru_cache(MAX_SHAPES)(partial(anchor_grid, manifest.anchors))
        self._nms_iou = manifest.nms_iou

    def __call__(
        self, bgr: Bgr, size: tuple[int, int], thresholds: tuple[float, float]
    ) -> tuple[Boxes, NDArray[np.float32] | None]:
        rows, *masks = self.engine(np.asarray(cv2.resize(bgr, size), np.uint8)[None])
        return select_boxes(rows[0], self._grid(*size), thresholds, self._nms_iou), masks[0][0] if masks else None
