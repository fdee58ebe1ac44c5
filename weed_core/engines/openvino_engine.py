"""The CPU engine: an INT8 ONNX graph on OpenVINO."""

from __future__ import annotations

import hashlib
import io
import os
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weed_core.disk_cache import DiskCache
from weed_core.engines import runtime
from weed_core.engines.arithmetic import Arithmetic, fastest_first, known_to_be_right, remove_rounding
from weed_core.engines.known_answer import KnownAnswer, Outputs
from weed_core.errors import WeedError

MAX_SHAPES = 8
COMPILED = DiskCache("compiled", 500 << 20)


class OpenVinoEngine:
    """Runs (N, H, W, 3) bytes. The graph is compiled once for each shape, or each picture size with `any_batch`.

    It takes the fastest arithmetic that gives `answer`, unless `arithmetic` names one. Compiled graphs are kept on disk
    where there is an answer to check them by.
    Results are views of the engine's own buffers, which the next call overwrites.
    """

    on_gpu = False

    def __init__(
        self,
        graph: bytes,
        reason: str,
        threads: int | None = None,
        any_batch: bool = False,
        answer: KnownAnswer | None = None,
        arithmetic: Arithmetic | None = None,
    ) -> None:
        self._core, self._graph, self._any_batch = runtime.core(), graph, any_batch
        self._reads_cache = self._writes_cache = answer is not None
        self._settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads or 0,
            # Pinned threads of two engines would queue for one core.
            "ENABLE_CPU_PINNING": False,
        }
        if answer is None:
            _ = self._model  # so that a bad graph is refused now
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
            outputs = self(pixels)
            if self._reads_cache and answer.fault(outputs):
                self._reads_cache = False
                return run(arithmetic)
            return outputs

        return answer.try_in_turn(ways, run)

    def _use(self, arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic
        self._request = lru_cache(MAX_SHAPES)(self._compile)

    @cached_property
    def _model(self) -> Any:
        import openvino  # only now, with its telemetry off

        try:
            steps = openvino.preprocess.PrePostProcessor(self._core.read_model(self._graph))
            steps.input().tensor().set_element_type(openvino.Type.u8)
            # This also folds constants, which spares each compilation a third of the graph.
            return steps.build()
        except RuntimeError as error:
            raise WeedError(f"OpenVINO cannot read the model's graph: {' '.join(str(error).split())}") from error

    def _compile(self, shape: tuple[int, ...]) -> Any:
        settings = self._settings | self.arithmetic.settings
        key = self._cache_key(shape, settings)
        if self._reads_cache and (stored := COMPILED.get(key)):
            with suppress(RuntimeError):
                return self._core.import_model(io.BytesIO(stored), "CPU", settings).create_infer_request()
        model = self._model.clone()
        if not self.arithmetic.rounds_activations:
            remove_rounding(model)
        model.reshape(list(shape))
        compiled = self._core.compile_model(model, "CPU", settings)
        if self._writes_cache:
            with suppress(RuntimeError):
                compiled.export_model(exported := io.BytesIO())
                COMPILED.put(key, exported.getvalue())
        return compiled.create_infer_request()

    def _cache_key(self, shape: tuple[int, ...], settings: dict[str, Any]) -> bytes:
        """All that the compiled graph depends on."""
        import openvino

        processor = [self._core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
        limits = os.environ.get("ONEDNN_MAX_CPU_ISA"), len(os.sched_getaffinity(0))
        made_with = openvino.__version__, processor, limits, self.arithmetic, settings, shape
        return hashlib.sha256(self._graph).digest() + repr(made_with).encode()
