"""From a trained detector to a model's part: quantised, told what is familiar, tuned and judged by its spray."""

from __future__ import annotations

import hashlib
import logging

import cv2
import numpy as np
from torch import nn

from weed_core.images import Bgr, read_image
from weed_core.manifest import DetectorManifest
from weed_detector import Detector
from weed_detector.familiarity import FAMILIAR
from weed_detector.network import DeployedDetector
from weed_training import light
from weed_training.detector.evaluation import detect_all
from weed_training.detector.familiar_ground import learn_familiar
from weed_training.drive.strip import MAX_PICTURES, Strip
from weed_training.drive.tuning import tune
from weed_training.export import half_weights, int8_graph, write_manifest, write_part
from weed_training.job import TrainingJob
from weed_training.labels.types import spread

log = logging.getLogger(__name__)

CALIBRATION_PICTURES = 100
# The channels of MobileNetV3's first block differ so much in range that one INT8 scale there makes most of the error.
FLOAT_LAYERS = (r".*/stages\.0\.0/(se/|conv_pw/|Add).*",)


def _calibration_pictures(job: TrainingJob, size: tuple[int, int]) -> list[Bgr]:
    """Every other one under another light, so that the INT8 ranges hold there too."""
    rng = np.random.default_rng(0)
    images = spread(job.split("train"), CALIBRATION_PICTURES)
    pictures = [np.asarray(cv2.resize(read_image(image.path), size), np.uint8) for image in images]
    return [light.another_day(picture, 0.5, rng) if n % 2 else picture for n, picture in enumerate(pictures)]


def export_detector(job: TrainingJob, network: nn.Module, manifest: DetectorManifest) -> None:
    log.info("quantising")
    job.watch("quantising", 0)
    folder, crops = job.draft / "detector", () if job.fallow else job.crop_classes
    float_layers = () if manifest.architecture.backbone == "minimal" else FLOAT_LAYERS
    graph = int8_graph(DeployedDetector(network), _calibration_pictures(job, manifest.input_size), float_layers)
    manifest = write_part(folder, manifest, half_weights(network), graph)

    log.info("choosing thresholds by driving the sprayer over the validation split")
    job.watch("tuning", 0)
    detector = Detector(job.draft, "cpu")
    results = detect_all(detector, job.split("val"), crops)
    crop_threshold, threshold = results.best_thresholds()
    manifest = manifest.model_copy(update={"crop_threshold": crop_threshold, "threshold": threshold})
    strips = [
        Strip(spread(labels.splits["val"], MAX_PICTURES), crops, labels.usual_size, machine)
        for labels, machine in zip(job.label_sets, job.machines, strict=True)
    ]
    manifest, score = tune(detector, manifest, strips)
    figures = score.figures() | results.figures((manifest.crop_threshold, manifest.threshold))
    accuracy = {f"val {name}": round(figure, 4) for name, figure in figures.items() if name != "unfamiliar"}

    job.watch("learning the ground", 0)
    checksums = dict(manifest.sha256)
    detector.crop_threshold, detector.threshold = manifest.crop_threshold, manifest.threshold
    if not job.fallow and (familiar := learn_familiar(detector, job.split("train"), job.split("val"))):
        (folder / FAMILIAR).write_bytes(content := familiar.content())
        checksums[FAMILIAR] = hashlib.sha256(content).hexdigest()
    write_manifest(
        folder, manifest.model_copy(update={"accuracy": accuracy, "verdict": score.verdict, "sha256": checksums})
    )
