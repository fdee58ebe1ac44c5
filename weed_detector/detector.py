"""The detector as users call it."""

from __future__ import annotations

from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from weed_core.detections import Detections
from weed_core.engines.choice import choose_device
from weed_core.engines.known_answer import read_known_answer
from weed_core.engines.openvino_engine import MAX_SHAPES, OpenVinoEngine
from weed_core.errors import WeedError
from weed_core.frame_result import Familiarity
from weed_core.images import Bgr, require_bgr
from weed_core.manifest import DetectorManifest
from weed_core.models import GRAPH, WEIGHTS, load_manifest, read_model_file
from weed_detector.boxes import anchor_grid, fit_input
from weed_detector.familiarity import FAMILIAR, Appearance, Familiar, Floats, appearance
from weed_detector.selection import select_boxes

if TYPE_CHECKING:
    from weed_core.engines.torch_engine import TorchEngine


def _load_engine(
    model: str | Path, manifest: DetectorManifest, device: str, threads: int | None
) -> OpenVinoEngine | TorchEngine:
    choice, answer = choose_device(device), read_known_answer(model, manifest)
    if choice.device == "cpu":
        return OpenVinoEngine(read_model_file(model, manifest, GRAPH), choice.reason, threads, answer=answer)
    from weed_core.engines import torch_engine
    from weed_detector.network import DeployedDetector, McYoloV4

    network = torch_engine.load_weights(McYoloV4(manifest.architecture), read_model_file(model, manifest, WEIGHTS))
    return torch_engine.TorchEngine(DeployedDetector(network), choice, threads, answer)


class Detector:
    """`Detector("soy")(bgr)` gives the plants in a frame. One instance serves one thread at a time.

    `threshold` is the least score of a weed box and `crop_threshold` that of a crop box. Both default to the
    manifest's, but the crop's never to more than the weeds'.
    """

    def __init__(
        self,
        model: str | Path = "soy",
        device: str = "auto",
        threshold: float | None = None,
        crop_threshold: float | None = None,
        threads: int | None = None,
    ) -> None:
        self.manifest = manifest = load_manifest(model, "detector")
        self.threshold = manifest.threshold if threshold is None else threshold
        self.crop_threshold = min(manifest.crop_threshold, self.threshold) if crop_threshold is None else crop_threshold
        self._thresholds()
        self.engine = _load_engine(model, manifest, device, threads)
        self._grid = lru_cache(MAX_SHAPES)(partial(anchor_grid, manifest.anchors))
        knows = FAMILIAR in manifest.sha256
        self._familiar = Familiar.read(read_model_file(model, manifest, FAMILIAR)) if knows else None
        self._last: tuple[Bgr, Detections, tuple[int, int], list[Floats]] | None = None

    def __call__(self, bgr: Bgr) -> Detections:
        require_bgr(bgr)
        height, width = bgr.shape[:2]
        size = self.input_size(width, height)
        small, manifest = bgr if size == (width, height) else np.asarray(cv2.resize(bgr, size), np.uint8), self.manifest
        rows, *maps = self.engine(small[None])
        boxes = select_boxes(rows[0], self._grid(*size), self._thresholds(), manifest.nms_iou, manifest.fallow_only)
        masks = list(maps[0].reshape(-1, *maps[0].shape[-2:])) if manifest.architecture.crop_mask else []
        cells = [
            np.asarray(cv2.convertScaleAbs(mask, alpha=255), np.uint8) for mask in masks[: 1 + self.manifest.weed_mask]
        ]
        if self.manifest.fallow_only and cells:
            cells = [np.zeros_like(cells[0]), np.asarray(cv2.add(cells[0], cells[1]), np.uint8)]
        found = boxes.in_frame(size, width, height, *cells)
        self._last = small, found, (width, height), maps
        return found

    def familiarity(self) -> Familiarity | None:
        """Of the last frame; None if the model does not know what is familiar."""
        return self._familiar.judge(self.appearance()) if self._familiar else None

    def appearance(self) -> Appearance | None:
        """Of the last frame; None if it showed no plants."""
        if not self._last:
            return None
        small, found, size, maps = self._last
        return appearance(small, found, size, maps[-1][0])

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        """The width and height at which the network sees such a frame."""
        return fit_input(self.manifest.input_size, width, height)

    def _thresholds(self) -> tuple[float, float]:
        for name, value in (("threshold", self.threshold), ("crop_threshold", self.crop_threshold)):
            if not 0 <= value <= 1:
                raise WeedError(f"{name} must be between 0 and 1, not {value}")
        return self.crop_threshold, self.threshold
