"""The classifier as users call it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from weed_classifier.cutouts import cut_out
from weed_core.engines.choice import choose_device
from weed_core.engines.known_answer import read_known_answer
from weed_core.engines.openvino_engine import OpenVinoEngine
from weed_core.errors import WeedError
from weed_core.images import Bgr, require_bgr
from weed_core.models import GRAPH, WEIGHTS, load_manifest, read_model_file

if TYPE_CHECKING:
    from weed_core.engines.torch_engine import TorchEngine

UNKNOWN = "unknown"
BATCH = 16


@dataclass(frozen=True, eq=False)
class Species:
    """One row a plant. `probabilities` has a column for each of `names`; `scores` is each row's highest."""

    names: tuple[str, ...]
    probabilities: NDArray[np.float32]
    labels: NDArray[np.str_]
    scores: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.labels)


def softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(odds / odds.sum(1, keepdims=True), np.float32)


class Classifier:
    """`Classifier("soy")(bgr, xyxy)` names the plant in each box, or in the whole picture if there are no boxes.

    One instance serves one thread at a time.
    """

    def __init__(self, model: str | Path = "soy", device: str = "auto", threads: int | None = None) -> None:
        self.manifest = manifest = load_manifest(model, "classifier")
        choice, answer = choose_device(device), read_known_answer(model, manifest)
        self.engine: OpenVinoEngine | TorchEngine
        if choice.device == "cpu":
            self.engine = OpenVinoEngine(read_model_file(model, manifest, GRAPH), choice.reason, threads, True, answer)
        else:
            from weed_classifier.network import DeployedClassifier, build_network
            from weed_core.engines import torch_engine

            network = build_network(manifest.architecture, len(manifest.classes))
            torch_engine.load_weights(network, read_model_file(model, manifest, WEIGHTS))
            self.engine = torch_engine.TorchEngine(DeployedClassifier(network), choice, threads, answer)

    def __call__(self, bgr: Bgr, xyxy: ArrayLike | None = None) -> Species:
        require_bgr(bgr)
        boxes = np.atleast_2d(np.asarray((0, 0, bgr.shape[1], bgr.shape[0]) if xyxy is None else xyxy, np.float32))
        if boxes.size and boxes.shape[1:] != (4,):
            raise WeedError(f"boxes must have the shape (N, 4), not {boxes.shape}")
        manifest = self.manifest
        cutouts = [cut_out(bgr, box, manifest.input_size, manifest.context) for box in boxes.reshape(-1, 4)]
        probabilities = softmax(self.logits(cutouts) / manifest.temperature)
        scores = probabilities.max(1)
        labels = np.where(scores >= manifest.threshold, np.take(manifest.classes, probabilities.argmax(1)), UNKNOWN)
        return Species(manifest.classes, probabilities, labels, scores)

    def logits(self, cutouts: list[Bgr]) -> NDArray[np.float32]:
        """The uncalibrated scores of pictures that have the manifest's input size."""
        logits = np.empty((len(cutouts), len(self.manifest.classes)), np.float32)
        for start in range(0, len(cutouts), BATCH):
            batch = cutouts[start : start + BATCH]
            # Padding keeps to the one shape that a CUDA graph has captured.
            padding = batch[:1] * (BATCH - len(batch)) * self.engine.on_gpu
            logits[start : start + BATCH] = self.engine(np.stack(batch + padding))[0][: len(batch)]
        return logits
