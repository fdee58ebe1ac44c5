"""Training a classifier: search the paths, fix one, tune it, quantise it and calibrate it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
import torch
from safetensors.torch import load
from torch.optim.swa_utils import update_bn

from weed_classifier.classifier import Classifier, softmax
from weed_classifier.network import DeployedClassifier, MultiPath, build_network
from weed_classifier.paths import confident_paths, most_chosen
from weed_core.errors import WeedError
from weed_core.manifest import ClassifierArchitecture, ClassifierManifest
from weed_core.models import WEIGHTS, load_manifest, read_model_file
from weed_training.classifier.evaluation import path_figures
from weed_training.classifier.scoring import balanced_accuracy, fit_temperature, fit_threshold
from weed_training.classifier.specimens import Specimen, specimens_of
from weed_training.classifier.task import ClassifierTask
from weed_training.export import half_weights, int8_graph, write_manifest, write_part
from weed_training.job import TrainingJob
from weed_training.labels import class_folders
from weed_training.loop import agreed, rank, train
from weed_training.recipe import ClassifierRecipe

log = logging.getLogger(__name__)

BOX_CONTEXT = 0.1
CALIBRATION_PLANTS = 200
NORM_BATCHES = 30


def _stage(recipe: ClassifierRecipe, share: float, seed_step: int) -> ClassifierRecipe:
    minutes = recipe.minutes and recipe.minutes * share
    return recipe.model_copy(
        update={"epochs": recipe.epochs * share, "minutes": minutes, "seed": recipe.seed + seed_step}
    )


def _vote(task: ClassifierTask, network: MultiPath, device: torch.device) -> tuple[int, dict[str, float]]:
    """The paper's vote, taken once over the validation split, and what each path scores there."""
    logits = task.validation_logits(network.to(device), device)
    figures = {f"val {name}": figure for name, figure in path_figures(logits, task.validation_labels).items()}
    return int(agreed(most_chosen(confident_paths(logits)), device)), figures


def fit_classifier(
    task: ClassifierTask, recipe: ClassifierRecipe, checkpoints: Path, device: torch.device
) -> tuple[MultiPath, dict[str, float]]:
    """The trained network with its path fixed, and the figures of the path search."""
    network = cast(MultiPath, task.network)
    figures: dict[str, float] = {}
    tuning_share = 1.0
    if len(getattr(network, "projections", ())):
        network.path = None
        search = _stage(recipe, recipe.search_share, 0)
        network = cast(MultiPath, train(task, search, checkpoints / "paths.safetensors", device))
        network.path, figures = _vote(task, network, device)
        log.info(f"the validation split votes for path {network.path}")
        task.network, tuning_share = network, 1 - recipe.search_share
    if tuning_share:
        tuned = train(task, _stage(recipe, tuning_share, 1), checkpoints / "classifier.safetensors", device)
        return cast(MultiPath, tuned), figures
    # Training mixed the statistics of all paths.
    rng = np.random.default_rng(recipe.seed)
    update_bn((task.batch(recipe.batch, rng)[0] for _ in range(NORM_BATCHES)), DeployedClassifier(network.cpu()))
    return network.eval(), figures


def classifier_task(
    job: TrainingJob, recipe: ClassifierRecipe, training: Sequence[Specimen], validation: Sequence[Specimen]
) -> ClassifierTask:
    if len(job.labels.names) < 2 or not training or not validation:
        raise WeedError("a classifier needs two classes or more, and plants for both training and validation")
    torch.manual_seed(recipe.seed)
    manifest = ClassifierManifest(
        crop=job.crop,
        classes=tuple(job.labels.names),
        crop_classes=job.crop_classes,
        input_size=recipe.input_size,
        context=0 if job.labels.format == class_folders.NAME else BOX_CONTEXT,
        architecture=ClassifierArchitecture(network=recipe.network),
        trained_on=job.provenance,
    )
    network = build_network(manifest.architecture, len(manifest.classes), recipe.pretrained and not recipe.start)
    if recipe.start:
        start = load_manifest(recipe.start, "classifier")
        if start.architecture.network != recipe.network:
            raise WeedError(f"'{recipe.start}' is a {start.architecture.network}, not a {recipe.network}")
        weights, own = load(read_model_file(recipe.start, start, WEIGHTS)), network.state_dict()
        # The last layer fits only where the count of classes is the same.
        network.load_state_dict({name: w for name, w in weights.items() if w.shape == own[name].shape}, strict=False)
    return ClassifierTask(network, manifest, recipe, training, validation)


def train_classifier(job: TrainingJob, recipe: ClassifierRecipe, device: torch.device) -> None:
    """Leaves the part in the job's draft. Under torchrun, only the first process exports."""
    task = classifier_task(job, recipe, *(specimens_of(job.labels.splits[name]) for name in ("train", "val")))
    network, figures = fit_classifier(task, recipe, job.workspace, device)
    if rank():
        return
    log.info("quantising and calibrating")
    architecture = ClassifierArchitecture(network=recipe.network, path=network.path or 0)
    pictures, _ = task.pictures(CALIBRATION_PLANTS, np.random.default_rng(recipe.seed))
    graph = int8_graph(DeployedClassifier(network), pictures)
    folder = job.draft / "classifier"
    manifest = write_part(
        folder, task.manifest.model_copy(update={"architecture": architecture}), half_weights(network), graph
    )

    logits, truth = Classifier(job.draft, "cpu").logits(task.validation_pictures), task.validation_labels
    temperature = fit_temperature(logits, truth)
    figures = {"val balanced accuracy": balanced_accuracy(truth, logits.argmax(1))} | figures
    manifest = manifest.model_copy(
        update={
            "temperature": temperature,
            "threshold": fit_threshold(softmax(logits / temperature), truth),
            "accuracy": {name: round(figure, 4) for name, figure in figures.items()},
        }
    )
    write_manifest(folder, manifest)
