"""The CPU engine: an INT8 ONNX graph on OpenVINO."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weed_core.engines import runtime
from weed_core.engines.arithmetic import Arithmetic, fastest_first, known_to_be_right, remove_rounding
from weed_core.engines.known_answer import KnownAnswer, Outputs
from weed_core.errors import WeedError

MAX_SHAPES = 8


class OpenVinoEngine:
    """Runs (N, H, W, 3) bytes. The graph is compiled once for each shape, or each picture size with `any_batch`.

    It takes the fastest arithmetic that gives `answer`, unless `arithmetic` names one.
    Results are views of the engine's own buffers, which the next call overwrites.
    """

    def __init__(
        self,
        graph: bytes,
        reason: str,
        threads: int | None = None,
        any_batch: bool = False,
        answer: KnownAnswer | None = None,
        arithmetic: Arithmetic | None = None,
    ) -> None:
        self._core, self._any_batch = runtime.core(), any_batch
        import openvino  # only now, with its telemetry off

        self._settings = {
            "PERFORMANCE_HINT": "LATENCY",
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
        notes = self._choose_arithmetic(answer, [arithmetic] if arithmetic else None)
        self.description = f"OpenVINO {self.arithmetic} on the CPU ({'; '.join([reason, *notes])})"

    def __call__(self, pixels: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        request = self._request((-1, *pixels.shape[1:]) if self._any_batch else pixels.shape)
        return list(request.infer(pixels, share_inputs=True, share_outputs=True).values())

    def _choose_arithmetic(self, answer: KnownAnswer | None, asked: list[Arithmetic] | None) -> list[str]:
        """Returns why faster ones were passed over."""
        ways = asked or fastest_first(self._core)
        if answer is None:
            self._use(asked[0] if asked else known_to_be_right())
            return [] if self.arithmetic == ways[0] else [f"the model stores no answer to check {ways[0]} against"]
        pixels = np.stack([answer.picture] * (2 if self._any_batch else 1))

        def run(arithmetic: Arithmetic) -> Outputs:
            self._use(arithmetic)
            return self(pixels)

        return answer.try_in_turn(ways, run)

    def _use(self, arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic
        self._request = lru_cache(MAX_SHAPES)(self._compile)

    def _compile(self, shape: tuple[int, ...]) -> Any:
        model = self._model.clone()
        if not self.arithmetic.rounds_activations:
            remove_rounding(model)
        model.reshape(list(shape))
        return self._core.compile_model(model, "CPU", self._settings | self.arithmetic.settings).create_infer_request()
