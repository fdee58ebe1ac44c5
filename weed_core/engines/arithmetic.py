"""The ways in which OpenVINO can run a quantised graph, and which of them suit this processor."""

from __future__ import annotations

import platform
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from weed_core.engines import runtime


@dataclass(frozen=True)
class Arithmetic:
    name: str
    # Always given: left to themselves, some processors would take bfloat16 for the float layers.
    floats: str = "f32"
    integer_kernels: bool = False
    rounds_activations: bool = True

    def __str__(self) -> str:
        return self.name

    @property
    def settings(self) -> dict[str, Any]:
        integers = {} if self.integer_kernels else {"LP_TRANSFORMS_MODE": False}
        return {"INFERENCE_PRECISION_HINT": self.floats, **integers}


INT8 = Arithmetic("INT8", integer_kernels=True)
FP16 = Arithmetic("FP16", floats="f16", rounds_activations=False)
FLOAT32 = Arithmetic("float32", rounds_activations=False)
# The graph just as it is written. It is the slowest way, and right on every processor.
LITERAL = Arithmetic("INT8 emulated in float32")


def _on_x86() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")


def fastest_first(core: Any) -> list[Arithmetic]:
    if _on_x86():
        return [INT8, LITERAL]
    # On Arm, INT8 leaves many convolutions to unoptimised reference code, and is wrong in some releases and shapes.
    has_fp16 = "FP16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return [FP16, FLOAT32, LITERAL] if has_fp16 else [FLOAT32, LITERAL]


def known_to_be_right() -> Arithmetic:
    """For a graph that stores no answer, and whose weights may use all eight bits."""
    return INT8 if _on_x86() and not _int8_saturates() else LITERAL


@cache
def _int8_saturates() -> bool:
    """Without VNNI, x86 adds pairs of products in 16 bits, which two of 255 × 127 overflow."""
    core = runtime.core()
    import openvino
    from openvino import opset13 as ops

    channels, shape = 32, (1, 32, 8, 8)
    pixels = ops.parameter(shape, np.float32)
    low, high = np.float32(0), np.float32(255)
    weights = ops.convert(ops.constant(np.full((channels, channels, 1, 1), 127, np.int8)), "f32")
    weights = ops.multiply(weights, np.full((channels, 1, 1, 1), 1 / 127, np.float32))
    sums = ops.convolution(
        ops.fake_quantize(pixels, low, high, low, high, 256), weights, [1, 1], [0, 0], [0, 0], [1, 1]
    )
    settings = INT8.settings | {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    compiled = core.compile_model(openvino.Model([sums], [pixels]), "CPU", settings)
    return not np.allclose(compiled(np.full(shape, 255, np.float32))[0], 255 * channels, rtol=0.01)


def remove_rounding(model: Any) -> None:
    """Bypass each activation's quantising and dequantising, which in float only cost passes over memory."""
    for quantise in model.get_ordered_ops():
        steps = [quantise] if quantise.get_type_name() == "FakeQuantize" else []
        while steps:
            for reader in steps.pop().output(0).get_target_inputs():
                step = reader.get_node()
                if step.get_type_name() == "Multiply":
                    step.output(0).replace(quantise.input_value(0))
                elif step.get_type_name() in ("Convert", "Subtract"):
                    steps.append(step)
