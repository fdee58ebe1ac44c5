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
from weed_training.detector.loss import DetectorLoss
from weed_training.detector.scenes import SceneMaker
from weed_training.detector.scoring import average_precisions, true_detections
from weed_training.detector.teacher import Teacher
from weed_training.labels.types import LabelledImage, fingerprint
from weed_training.loop import Batch
from weed_training.recipe import DetectorRecipe

log = logging.getLogger(__name__)

MAX_VALIDATION_IMAGES = 300
VALIDATION_THRESHOLD = 0.01


class DetectorTask:
    metric = "mean of mAP50 and mAP50:95"

    def __init__(
        self,
        network: McYoloV4,
        manifest: DetectorManifest,
        recipe: DetectorRecipe,
        training: Sequence[LabelledImage],
        validation: Sequence[LabelledImage],
        crops: Collection[str],
    ) -> None:
        if recipe.freeze_early_layers:
            network.backbone.freeze_early_layers()
        self.network: nn.Module = network
        self.examples = len(training)
        self.fingerprint = fingerprint(training, crops)
        self.manifest = manifest
        self._scenes = SceneMaker(training, crops, manifest.input_size, recipe)
        self._loss = DetectorLoss(manifest.anchors, manifest.input_size, recipe.assignment)
        self._teacher = Teacher(recipe.teacher, manifest.crop) if recipe.teacher else None
        self._validation = validation[:: -(-len(validation) // MAX_VALIDATION_IMAGES)]
        self._truth = [true_detections(image, crops) for image in self._validation]

    def batch(self, size: int, rng: np.random.Generator) -> Batch:
        scenes = [self._scenes(rng) for _ in range(size)]
        plants = [(index, *box) for index, scene in enumerate(scenes) for box in scene.boxes]
        return (
            torch.from_numpy(np.stack([scene.pixels for scene in scenes])),
            torch.from_numpy(np.array(plants, np.float32).reshape(-1, 6)),
            torch.from_numpy(np.stack([scene.coarse_masks() for scene in scenes])),
        )

    def loss(self, network: nn.Module, batch: Batch, share_done: float) -> Tensor:
        pixels, plants, masks = batch
        logits, mask_logits = network(pixels.permute(0, 3, 1, 2).float())
        loss: Tensor = self._loss.to(pixels.device)(logits, mask_logits, plants, masks)
        if self._teacher:
            loss = loss + self._loss.imitation(logits, self._teacher(pixels))
        return loss

    def validate(self, network: nn.Module, device: torch.device) -> float:
        scores = average_precisions(self._truth, [self.detect(network, image, device) for image in self._validation])
        log.debug(", ".join(f"{name} {score:.3f}" for name, score in scores.items()))
        # mAP50 alone jumps about when weeds are few.
        return (scores["mAP50"] + scores["mAP50:95"]) / 2

    def detect(self, network: nn.Module, image: LabelledImage, device: torch.device) -> Detections:
        width, height = fit_input(self.manifest.input_size, image.width, image.height)
        pixels = torch.from_numpy(cv2.resize(read_image(image.path), (width, height))).to(device)
        rows = network(pixels[None].permute(0, 3, 1, 2).float())[0][0].cpu().numpy()
        grid = anchor_grid(self.manifest.anchors, width, height)
        boxes = select_boxes(rows, grid, (VALIDATION_THRESHOLD,) * 2, self.manifest.nms_iou)
        return boxes.in_frame((width, height), image.width, image.height)
