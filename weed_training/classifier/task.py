"""The classifier's side of the training loop."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from weed_classifier.cutouts import cut_out
from weed_classifier.network import MultiPath, Normalise
from weed_classifier.paths import VOTING_BATCH, batch_vote, path_losses, selection_loss
from weed_core.images import Bgr
from weed_core.manifest import ClassifierManifest
from weed_training.classifier.evaluation import class_numbers
from weed_training.classifier.scoring import balanced_accuracy
from weed_training.classifier.specimens import Specimen, loose_cut_out, other_camera
from weed_training.image_cache import ImageCache
from weed_training.labels.types import fingerprint
from weed_training.loop import Batch
from weed_training.recipe import ClassifierRecipe

MAX_VALIDATION_PLANTS_A_CLASS = 150


def balanced_odds(specimens: Sequence[Specimen], labels: np.ndarray) -> np.ndarray:
    """Each class alike, and within it each picture alike, times the number of classes that the picture shows.

    Frames of seedlings hold the most boxes and the fewest weeds, so box by box, a plant's age would betray its class.
    """
    counts = {image: Counter(plant.name for plant in image.plants) for image in {image for image, _ in specimens}}
    odds = np.array([len(counts[image]) / counts[image][plant.name] for image, plant in specimens])
    return np.asarray(odds / np.bincount(labels, odds)[labels])


class ClassifierTask:
    metric = "balanced accuracy"

    def __init__(
        self,
        network: MultiPath,
        manifest: ClassifierManifest,
        recipe: ClassifierRecipe,
        training: Sequence[Specimen],
        validation: Sequence[Specimen],
    ) -> None:
        self.network: nn.Module = network
        self.examples = len(training)
        self.fingerprint = fingerprint(list(dict.fromkeys(image for image, _ in training)), manifest.crop_classes)
        self.manifest, self._recipe, self._training = manifest, recipe, training
        self._cache, self._normalise = ImageCache(image.path for image, _ in training), Normalise()
        self._labels = class_numbers(training, manifest.classes)
        odds = balanced_odds(training, self._labels) if recipe.balance_classes else np.ones(len(training))
        self._odds = odds / odds.sum()
        by_class = [[one for one in validation if one.plant.name == name] for name in manifest.classes]
        sample = [one for group in by_class for one in group[:: len(group) // MAX_VALIDATION_PLANTS_A_CLASS + 1]]
        # Shuffled, or the batch vote would be taken among plants of one class.
        sample = [sample[index] for index in np.random.default_rng(0).permutation(len(sample))]
        self.validation_labels = class_numbers(sample, manifest.classes)
        self.validation_pictures = [
            cut_out(self._cache[image.path], plant.xyxy, manifest.input_size, manifest.context)
            for image, plant in sample
        ]

    def pictures(self, count: int, rng: np.random.Generator) -> tuple[list[Bgr], np.ndarray]:
        picks = rng.choice(len(self._training), count, p=self._odds)
        size, context = self.manifest.input_size, self.manifest.context
        chosen = (self._training[pick] for pick in picks)
        pictures = [loose_cut_out(self._cache[image.path], plant, size, context, rng) for image, plant in chosen]
        if self._recipe.jitter_colour:
            pictures = [other_camera(picture, rng) for picture in pictures]
        return pictures, self._labels[picks]

    def batch(self, size: int, rng: np.random.Generator) -> Batch:
        pictures, labels = self.pictures(size, rng)
        return torch.from_numpy(np.stack(pictures)), torch.from_numpy(labels)

    def logits(self, network: nn.Module, pixels: Tensor) -> Tensor:
        logits: Tensor = network(self._normalise.to(pixels.device)(pixels))
        return logits

    def loss(self, network: nn.Module, batch: Batch, share_done: float) -> Tensor:
        losses = path_losses(self.logits(network, batch[0]), batch[1], self._recipe.label_smoothing)
        # Unwarmed, a pretrained path 0 would win every choice and the other paths would never learn.
        if len(losses) == 1 or share_done < self._recipe.path_warm_up:
            return losses.mean()
        return selection_loss(losses, self._recipe.path_rules)

    @torch.no_grad()
    def validation_logits(self, network: nn.Module, device: torch.device) -> Tensor:
        batches = torch.from_numpy(np.stack(self.validation_pictures)).split(VOTING_BATCH)
        return torch.cat([self.logits(network, pixels.to(device)).cpu() for pixels in batches], 1)

    def validate(self, network: nn.Module, device: torch.device) -> float:
        batches = self.validation_logits(network, device).split(VOTING_BATCH, 1)
        answers = torch.cat([batch_vote(logits).argmax(1) for logits in batches])
        return balanced_accuracy(self.validation_labels, answers.numpy())
