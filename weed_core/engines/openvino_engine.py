"""The CPU engine: an INT8 ONNX graph on OpenVINO."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weed_core import telemetry
from weed_core.errors import WeedError

MAX_SHAPES = 8


class OpenVinoEngine:
    """Runs (N, H, W, 3) bytes. The graph is compiled once for each shape, or each picture size with `any_batch`.

    Results are views of the engine's own buffers, which the next call overwrites.
    """

    def __init__(self, graph: bytes, reason: str, threads: int | None = None, any_batch: bool = False) -> None:
        telemetry.switch_off()
        import openvino

        self.description = f"OpenVINO INT8 on the CPU ({reason})"
        self._core, self._any_batch = openvino.Core(), any_batch
        self._settings = {
            "PERFORMANCE_HINT": "LATENCY",
            # Some processors would take bfloat16 for the float layers, and give other boxes.
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads or 0,
            # Pinned threads of two engines would queue for one core.
            "ENABLE_CPU_PINNING": False,
        }
        try:
            steps = openvino.preprocess.PrePostProcessor(self._core.read_model(graph))
            steps.input().tensor().set_element_type(openvino.Type.u8)
            # This also folds constants, which spares each compilation a third of the graph.
            self._model = steps.build()
        except RuntimeError as error:
            raise WeedError(f"OpenVINO cannot read the model's graph: {' '.join(str(error).split())}") from error
        self._request = lru_cache(MAX_SHAPES)(self._compile)

    def __call__(self, pixels: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        request = self._request((-1, *pixels.shape[1:]) if self._any_batch else pixels.shape)
        return list(request.infer(pixels, share_inputs=True, share_outputs=True).values())

    def _compile(self, shape: tuple[int, ...]) -> Any:
        model = self._model.clone()
        model.reshape(list(shape))
        return self._core.compile_model(model, "CPU", self._settings).create_infer_request()
