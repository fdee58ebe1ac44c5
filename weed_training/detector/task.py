"""The detector's side of the training loop."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from weed_core.detections import Detections
from weed_core.images import read_image
from weed_core.manifest import DetectorManifest
from weed_detector.boxes import anchor_grid, fit_input
from weed_detector.network import McYoloV4
from weed_detector.selection import select_boxes
from weed_training.detector.canvas import DOUBTFUL
from weed_training.detector.fields import Field
from weed_training.detector.loss import DetectorLoss
from weed_training.detector.scenes import SceneMaker
from weed_training.detector.scoring import average_precisions, mask_overlaps, true_detections
from weed_training.detector.teacher import Teacher
from weed_training.labels.types import LabelledImage, fingerprint, spread
from weed_training.loop import Batch
from weed_training.recipe import DetectorRecipe

log = logging.getLogger(__name__)

MAX_VALIDATION_IMAGES = 300
VALIDATION_THRESHOLD = 0.01
VALIDATION_SCORES = ("mAP50", "mAP50:95", "crop IoU", "weed IoU")


class DetectorTask:
    metric = "mean of mAP50, mAP50:95 and the masks' IoU"

    def __init__(
        self,
        network: McYoloV4,
        manifest: DetectorManifest,
        recipe: DetectorRecipe,
        fields: Sequence[Field],
        validation: Sequence[LabelledImage],
        crops: Collection[str],
        lenders: Sequence[Field] = (),
    ) -> None:
        if recipe.freeze_early_layers:
            network.backbone.freeze_early_layers()
        self.network: nn.Module = network
        training = [image for field in fields for image in field.images]
        self.examples = len(training)
        self.fingerprint = fingerprint(training, crops)
        self.manifest = manifest
        self._scenes = SceneMaker(fields, manifest.input_size, recipe, lenders)
        self._crops = crops
        self._loss = DetectorLoss(manifest.anchors, manifest.input_size, recipe.assignment)
        self._teacher = Teacher(recipe.teacher, manifest.crop) if recipe.teacher else None
        self._validation = spread(validation, MAX_VALIDATION_IMAGES)
        self._truth = [true_detections(image, crops) for image in self._validation]

    def batch(self, size: int, rng: np.random.Generator) -> Batch:
        scenes = [self._scenes(rng) for _ in range(size)]
        plants = [(index, *box) for index, scene in enumerate(scenes) for box in scene.boxes]
        return (
            torch.from_numpy(np.stack([scene.pixels for scene in scenes])),
            torch.from_numpy(np.array(plants, np.float32).reshape(-1, 6)),
            torch.from_numpy(
                np.stack([scene.coarse_masks(self.manifest.architecture.mask_stride) for scene in scenes])
            ),
            # A teacher sees each scene in its own light, since it may never have learnt another.
            *([torch.from_numpy(np.array([scene.plain for scene in scenes]))] if self._teacher else []),
        )

    def loss(self, network: nn.Module, batch: Batch, share_done: float) -> Tensor:
        pixels, plants, masks, *plain = batch
        logits, mask_logits, _ = network(pixels.permute(0, 3, 1, 2).float())
        sure = 1 - masks[:, DOUBTFUL:]
        loss: Tensor = self._loss.to(pixels.device)(logits, mask_logits, plants, masks[:, :DOUBTFUL], sure)
        if self._teacher:
            loss = loss + self._loss.imitation(logits, self._teacher(plain[0]))
        return loss

    def validate(self, network: nn.Module, device: torch.device) -> float:
        found = [self.detect(network, image, device) for image in self._validation]
        scores = average_precisions(self._truth, found) | mask_overlaps(self._validation, found, self._crops)
        log.debug(", ".join(f"{name} {score:.3f}" for name, score in scores.items()))
        # Any one of these jumps about when weeds are few.
        return float(np.mean([scores[name] for name in VALIDATION_SCORES if name in scores]))

    def detect(self, network: nn.Module, image: LabelledImage, device: torch.device) -> Detections:
        width, height = fit_input(self.manifest.input_size, image.width, image.height)
        pixels = torch.from_numpy(cv2.resize(read_image(image.path), (width, height))).to(device)
        rows, masks, _ = network(pixels[None].permute(0, 3, 1, 2).float())
        grid = anchor_grid(self.manifest.anchors, width, height)
        boxes = select_boxes(rows[0].cpu().numpy(), grid, (VALIDATION_THRESHOLD,) * 2, self.manifest.nms_iou)
        cells = () if masks is None else (masks[0].sigmoid() * 255).byte().cpu().numpy()
        return boxes.in_frame((width, height), image.width, image.height, *cells)
