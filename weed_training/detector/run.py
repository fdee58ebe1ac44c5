"""Training a detector: anchors, the loop, quantisation, and thresholds from the engine that ships."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import nn

from weed_core.engines.torch_engine import load_weights
from weed_core.errors import WeedError
from weed_core.images import read_image
from weed_core.manifest import DetectorManifest
from weed_core.models import WEIGHTS, load_manifest, read_model_file
from weed_detector import Detector
from weed_detector.boxes import fit_input
from weed_detector.network import DeployedDetector, McYoloV4
from weed_training.detector.anchors import choose_anchors
from weed_training.detector.evaluation import detect_all
from weed_training.detector.task import DetectorTask
from weed_training.export import half_weights, int8_graph, write_manifest, write_part
from weed_training.input_size import default_input_size
from weed_training.job import Job
from weed_training.labels import class_folders
from weed_training.labels.types import LabelledImage
from weed_training.loop import rank, train
from weed_training.recipe import DetectorRecipe

log = logging.getLogger(__name__)

CALIBRATION_PICTURES = 100
OUTLINED_SHARE = 0.9
# The channels of MobileNetV3's first block differ so much in range that one INT8 scale there makes most of the error.
FLOAT_LAYERS = (r".*/stages\.0\.0/(se/|conv_pw/|Add).*",)


def _box_sizes(images: Sequence[LabelledImage], input_size: tuple[int, int]) -> np.ndarray:
    sizes = []
    for image in images:
        scale = np.divide(fit_input(input_size, image.width, image.height), (image.width, image.height))
        sizes += [np.subtract(plant.xyxy[2:], plant.xyxy[:2]) * scale for plant in image.plants]
    return np.maximum(sizes, 1)


def _first_manifest(job: Job, recipe: DetectorRecipe) -> DetectorManifest:
    if job.labels.format == class_folders.NAME:
        raise WeedError(f"{job.labels.root} holds class folders, but a detector learns from COCO, VOC or YOLO boxes")
    images = job.labels.splits["train"]
    crop = [plant for image in images for plant in image.plants if plant.name in job.crop_classes]
    if not 0 < len(crop) < sum(len(image.plants) for image in images):
        raise WeedError(f"the training split has no {'weeds' if crop else 'crop'}; a detector must learn both")
    outlined = sum(bool(plant.polygons) for plant in crop) >= OUTLINED_SHARE * len(crop)
    crop_mask = recipe.architecture.crop_mask and outlined
    if not outlined:
        log.info("the crop's labels have no outlines, so the model gets no crop mask")
    input_size = recipe.input_size or default_input_size(*job.labels.usual_size)
    # A pupil's rows must stand for the same anchors as its teacher's.
    teacher = load_manifest(recipe.teacher, "detector") if recipe.teacher else None
    sizes = _box_sizes(images, input_size)
    return DetectorManifest(
        crop=job.crop,
        input_size=input_size,
        trained_on=job.provenance,
        architecture=recipe.architecture.model_copy(update={"crop_mask": crop_mask}),
        anchors=teacher.anchors if teacher else choose_anchors(sizes, recipe.anchors, recipe.seed),
    )


def _first_network(manifest: DetectorManifest, recipe: DetectorRecipe) -> McYoloV4:
    torch.manual_seed(recipe.seed)
    network = McYoloV4(manifest.architecture, pretrained=recipe.pretrained and not recipe.start)
    if recipe.start:
        start = load_manifest(recipe.start, "detector")
        if start.architecture != manifest.architecture.model_copy(update={"crop_mask": start.architecture.crop_mask}):
            raise WeedError(f"the recipe's architecture is not that of '{recipe.start}', which it starts from")
        trained = load_weights(McYoloV4(start.architecture), read_model_file(recipe.start, start, WEIGHTS))
        network.load_state_dict(trained.state_dict(), strict=False)
    return network


def detector_task(job: Job, recipe: DetectorRecipe) -> DetectorTask:
    manifest, splits = _first_manifest(job, recipe), job.labels.splits
    if not any(image.plants for image in splits["val"]):
        raise WeedError("the validation split has no labelled plants")
    return DetectorTask(
        _first_network(manifest, recipe), manifest, recipe, splits["train"], splits["val"], job.crop_classes
    )


def export_detector(job: Job, network: nn.Module, manifest: DetectorManifest) -> None:
    log.info("quantising, and choosing thresholds on the validation split")
    images = job.labels.splits["train"]
    sample = images[:: math.ceil(len(images) / CALIBRATION_PICTURES)]
    pictures = [np.asarray(cv2.resize(read_image(image.path), manifest.input_size), np.uint8) for image in sample]
    graph = int8_graph(DeployedDetector(network), pictures, FLOAT_LAYERS)
    folder = job.draft / "detector"
    manifest = write_part(folder, manifest, half_weights(network), graph)

    results = detect_all(Detector(job.draft, "cpu"), job.labels.splits["val"], job.crop_classes)
    thresholds = results.best_thresholds()
    accuracy = {f"val {name}": round(figure, 4) for name, figure in results.figures(thresholds).items()}
    manifest = manifest.model_copy(
        update={"crop_threshold": thresholds[0], "threshold": thresholds[1], "accuracy": accuracy}
    )
    write_manifest(folder, manifest)


def train_detector(job: Job, recipe: DetectorRecipe, device: torch.device) -> None:
    """Leaves the part in the job's draft. Under torchrun, only the first process exports."""
    task = detector_task(job, recipe)
    network = train(task, recipe, job.workspace / "detector.safetensors", device)
    if not rank():
        export_detector(job, network, task.manifest)
