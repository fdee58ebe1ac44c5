"""From a frame to boxes on the CPU engine."""

from __future__ import annotations

from functools import lru_cache, partial

import cv2
import numpy as np

from weed_core.engines.choice import Choice
from weed_core.engines.known_answer import KnownAnswer
from weed_core.engines.openvino_engine import MAX_SHAPES, OpenVinoEngine
from weed_core.images import Bgr
from weed_core.manifest import DetectorManifest
from weed_detector.boxes import anchor_grid
from weed_detector.selection import Answer, select_boxes


class CpuPipeline:
    def __init__(
        self, graph: bytes, manifest: DetectorManifest, choice: Choice, threads: int | None, answer: KnownAnswer | None
    ) -> None:
        self.engine = OpenVinoEngine(graph, choice.reason, threads, answer=answer)
        self._grid = lru_cache(MAX_SHAPES)(partial(anchor_grid, manifest.anchors))
        self._manifest = manifest

    def __call__(self, bgr: Bgr, size: tuple[int, int], thresholds: tuple[float, float]) -> Answer:
        manifest = self._manifest
        rows, *maps = self.engine(np.asarray(cv2.resize(bgr, size), np.uint8)[None])
        boxes = select_boxes(rows[0], self._grid(*size), thresholds, manifest.nms_iou, manifest.fallow_only)
        masks = list(maps[0].reshape(-1, *maps[0].shape[-2:])) if manifest.architecture.crop_mask else []
        return Answer(boxes, masks, lambda: maps[-1][0])
