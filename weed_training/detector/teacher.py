"""A trained detector whose answers another one learns, beside the labels."""

from __future__ import annotations

from functools import cached_property

import torch
from torch import Tensor

from weed_core.engines.openvino_engine import OpenVinoEngine
from weed_core.engines.torch_engine import load_weights
from weed_core.errors import WeedError
from weed_core.models import GRAPH, WEIGHTS, load_manifest, read_model_file
from weed_detector.network import DeployedDetector, McYoloV4


class Teacher:
    def __init__(self, model: str, crop: str) -> None:
        self._model, self.manifest = model, load_manifest(model, "detector")
        if self.manifest.crop != crop:
            raise WeedError(f"the teacher '{model}' was trained for {self.manifest.crop}, not {crop}")

    @torch.no_grad()
    def __call__(self, pixels: Tensor) -> Tensor:
        """Rows of logits for (N, H, W, 3) bytes. On the CPU the INT8 graph is several times the faster."""
        if pixels.is_cuda:
            rows: Tensor = self._network.to(pixels.device)(pixels.float())[0]
            return rows.float()
        return torch.cat([torch.tensor(self._engine(picture[None])[0]) for picture in pixels.numpy()])

    @cached_property
    def _engine(self) -> OpenVinoEngine:
        return OpenVinoEngine(read_model_file(self._model, self.manifest, GRAPH), "teacher", torch.get_num_threads())

    @cached_property
    def _network(self) -> DeployedDetector:
        weights = read_model_file(self._model, self.manifest, WEIGHTS)
        return DeployedDetector(load_weights(McYoloV4(self.manifest.architecture), weights))
