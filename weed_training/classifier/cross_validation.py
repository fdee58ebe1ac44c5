"""K-fold cross-validation, as the SkipResNet paper reports it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import torch

from weed_core.errors import WeedError
from weed_training.classifier.run import classifier_task, fit_classifier
from weed_training.classifier.specimens import specimens_of
from weed_training.job import TrainingJob
from weed_training.labels.types import LabelledImage
from weed_training.recipe import ClassifierRecipe


def fold_numbers(images: Sequence[LabelledImage], folds: int) -> list[int]:
    """Each folder is cut into unbroken runs, so that classes stay in proportion and neighbouring frames together."""
    sizes = [len(list(group)) for _, group in groupby(images, lambda image: image.path.parent)]
    return [index * folds // size for size in sizes for index in range(size)]


def cross_validate(job: TrainingJob, recipe: ClassifierRecipe, folds: int, device: torch.device) -> Iterator[float]:
    """The accuracy on each fold of the training split, of a network trained on the other folds."""
    images = job.labels.splits["train"]
    numbers = fold_numbers(images, folds)
    for fold in range(folds):
        training, held_out = (
            specimens_of([image for image, number in zip(images, numbers, strict=True) if (number == fold) == held])
            for held in (False, True)
        )
        if not training or not held_out:
            raise WeedError(f"the training split has too few plants for {folds} folds")
        task = classifier_task(job, recipe, training, held_out)
        network, _ = fit_classifier(task, recipe, job.workspace / f"fold-{fold}-of-{folds}", device)
        answers = task.validation_logits(network.to(device), device)[0].argmax(1).numpy()
        yield float(np.mean(answers == task.validation_labels))
