"""From a frame to boxes on the CUDA engine: resizing, decoding and NMS all stay on the device."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torchvision.ops import nms

from weed_core.engines.choice import Choice
from weed_core.engines.known_answer import KnownAnswer
from weed_core.engines.torch_engine import TorchEngine, load_weights
from weed_core.images import Bgr
from weed_core.manifest import DetectorManifest
from weed_detector.boxes import anchor_grid, class_scores, decode_corners, fit_input
from weed_detector.network import DeployedDetector, McYoloV4
from weed_detector.selection import CLASS_SPACING, MAX_CANDIDATES, MAX_KEPT, Answer, Selection


class FrameToCandidates(nn.Module):
    """The part with fixed shapes, which a CUDA graph can hold: a whole frame to every anchor's box and scores."""

    def __init__(self, network: McYoloV4, manifest: DetectorManifest) -> None:
        super().__init__()
        self.detector = DeployedDetector(network)
        self._manifest = manifest
        # Captured graphs point into these, so none is ever dropped. There is at most one for each count of rows.
        self._grids: dict[tuple[int, int], Tensor] = {}

    def forward(self, frame: Tensor) -> tuple[Tensor, ...]:
        width, height = size = fit_input(self._manifest.input_size, frame.shape[2], frame.shape[1])
        if size not in self._grids:
            self._grids[size] = torch.from_numpy(anchor_grid(self._manifest.anchors, *size)).to(frame.device)
        pixels = frame.permute(0, 3, 1, 2).to(next(self.parameters()).dtype)
        rows, *maps = self.detector(interpolate(pixels, (height, width), mode="bilinear").permute(0, 2, 3, 1))
        rows = rows[0].float().sigmoid()
        return (
            torch.cat(decode_corners(rows, self._grids[size]), 1),
            class_scores(rows, self._manifest.fallow_only),
            *maps,
        )


class CudaPipeline:
    def __init__(
        self,
        weights: bytes,
        manifest: DetectorManifest,
        choice: Choice,
        threads: int | None,
        answer: KnownAnswer | None,
    ) -> None:
        network = load_weights(McYoloV4(manifest.architecture), weights)
        module = FrameToCandidates(network, manifest)
        self.engine = TorchEngine(module, choice, threads, answer, module.detector)
        self._nms_iou = manifest.nms_iou

    @torch.inference_mode()
    def __call__(self, bgr: Bgr, size: tuple[int, int], thresholds: tuple[float, float]) -> Answer:
        all_boxes, all_scores, *masks, features = self.engine(bgr[None])
        rows, classes = (all_scores >= all_scores.new_tensor(thresholds)).nonzero().unbind(1)
        scores, best = all_scores[rows, classes].topk(min(len(rows), MAX_CANDIDATES))
        boxes, classes = all_boxes[rows[best]], classes[best]
        kept = nms(boxes + CLASS_SPACING * classes[:, None], scores, self._nms_iou)[:MAX_KEPT]
        found = torch.column_stack([boxes, scores, classes])[kept].cpu().numpy()
        return Answer(
            Selection(found[:, :4], found[:, 4], found[:, 5].astype(np.intp)),
            list(masks[0][0].cpu().numpy()) if masks else [],
            lambda: features[0].float().cpu().numpy(),
        )
