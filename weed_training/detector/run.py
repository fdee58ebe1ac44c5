"""Training a detector: its first manifest and weights, and the loop."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from weed_core.engines.torch_engine import load_weights
from weed_core.errors import WeedError
from weed_core.manifest import DetectorManifest, Provenance
from weed_core.models import WEIGHTS, load_manifest, read_model_file
from weed_detector.boxes import fit_input
from weed_detector.network import McYoloV4
from weed_training.detector.anchors import choose_anchors
from weed_training.detector.fields import Field
from weed_training.detector.finishing import export_detector
from weed_training.detector.task import DetectorTask
from weed_training.input_size import default_input_size
from weed_training.job import TrainingJob
from weed_training.labels import class_folders
from weed_training.labels.crops import crop_classes
from weed_training.labels.types import LabelledImage
from weed_training.loop import rank, train
from weed_training.recipe import DetectorRecipe

log = logging.getLogger(__name__)

OUTLINED_SHARE = 0.9


def _box_sizes(images: Sequence[LabelledImage], input_size: tuple[int, int]) -> np.ndarray:
    sizes = []
    for image in images:
        scale = np.divide(fit_input(input_size, image.width, image.height), (image.width, image.height))
        sizes += [np.subtract(plant.xyxy[2:], plant.xyxy[:2]) * scale for plant in image.plants]
    return np.maximum(sizes, 1)


def _with_inherited_credit(own: Provenance, start: str) -> Provenance:
    """Weights carry the terms of all the data that they learnt from."""
    if not start:
        return own
    base = load_manifest(start, "detector").trained_on
    terms = {name: [getattr(own, name), getattr(base, name)] for name in ("credit", "licence")}
    joint = ". From the model that it started from: "
    return own.model_copy(update={name: joint.join(filter(None, texts)) for name, texts in terms.items()})


def _first_manifest(job: TrainingJob, recipe: DetectorRecipe) -> DetectorManifest:
    if job.labels.format == class_folders.NAME:
        raise WeedError(f"{job.labels.root} holds class folders, but a detector learns from COCO, VOC or YOLO boxes")
    images = job.split("train")
    plants = [plant for image in images for plant in image.plants]
    crop = [plant for plant in plants if plant.name in job.crop_classes]
    if not job.fallow and not 0 < len(crop) < len(plants):
        remedy = "a detector must learn both, unless it is for --fallow"
        raise WeedError(f"the training split has no {'weeds' if crop else 'crop'}; {remedy}")
    masked = plants if job.fallow else crop
    outlined = sum(bool(plant.polygons) for plant in masked) >= OUTLINED_SHARE * len(masked)
    crop_mask = recipe.architecture.crop_mask and outlined
    if not outlined:
        log.info("the labels have no outlines, so the model gets no masks")
    input_size = recipe.input_size or default_input_size(*job.labels.usual_size)
    # A pupil's rows must stand for the same anchors as its teacher's.
    teacher = load_manifest(recipe.teacher, "detector") if recipe.teacher else None
    sizes = _box_sizes(images, input_size)
    return DetectorManifest(
        crop=job.crop,
        input_size=input_size,
        trained_on=_with_inherited_credit(job.provenance, recipe.start),
        weed_mask=crop_mask,
        fallow_only=job.fallow,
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


def detector_task(job: TrainingJob, recipe: DetectorRecipe) -> DetectorTask:
    manifest, validation = _first_manifest(job, recipe), job.split("val")
    if not any(image.plants for image in validation):
        raise WeedError("the validation split has no labelled plants")
    size, crops = manifest.input_size, job.crop_classes
    fields = [Field(labels.splits["train"], crops, size) for labels in job.label_sets]
    lenders = [Field(labels.splits["train"], crop_classes(labels.names, ()), size) for labels in job.weed_lenders]
    return DetectorTask(_first_network(manifest, recipe), manifest, recipe, fields, validation, crops, lenders)


def train_detector(job: TrainingJob, recipe: DetectorRecipe, device: torch.device) -> None:
    """Leaves the part in the job's draft. Under torchrun, only the first process exports."""
    task = detector_task(job, recipe)
    network = train(task, recipe, job.checkpoint, device, partial(job.watch, "training"))
    if not rank():
        export_detector(job, network, task.manifest)
