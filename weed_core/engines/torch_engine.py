"""The CUDA engine: PyTorch in FP16, replayed from a captured graph. On the CPU the same module runs in float32."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from weed_core.engines.choice import Choice
from weed_core.engines.known_answer import KnownAnswer, Outputs
from weed_core.errors import WeedError

MAX_SHAPES = 8
WARM_UP_RUNS = 3
NUMBER_TYPES = {"FP16": torch.float16, "float32": torch.float32}
FASTEST_FIRST = {"cuda": ("FP16", "float32"), "torch-cpu": ("float32",)}

Network = TypeVar("Network", bound=nn.Module)


def load_weights(network: Network, weights: bytes) -> Network:
    try:
        network.load_state_dict(load(weights))
    except RuntimeError as error:
        raise WeedError("the model's weights do not fit the architecture that its manifest names") from error
    return network.eval()


def fold_batch_norms(network: Network) -> Network:
    """Merge each batch norm into the convolution that is declared just before it, in place."""
    for parent in list(network.eval().modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                # timm's batch norms carry their activation.
                setattr(parent, norm_name, getattr(norm, "act", nn.Identity()))
    return network


class CapturedGraph:
    """One input shape's CUDA graph, from a pinned buffer of pixels to pinned buffers of answers."""

    def __init__(self, forward: Callable[[Tensor], list[Tensor]], shape: tuple[int, ...]) -> None:
        self._pixels = torch.zeros(shape, dtype=torch.uint8, pin_memory=True)
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream), torch.backends.cudnn.flags(enabled=True, benchmark=True):
            # Capture forbids cuDNN's tuning, so that must have happened.
            for _ in range(WARM_UP_RUNS):
                outputs = forward(self._pixels.cuda())
            self._answers = [torch.empty(output.shape, pin_memory=True) for output in outputs]
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                for answer, output in zip(self._answers, forward(self._pixels.cuda(non_blocking=True)), strict=True):
                    answer.copy_(output, non_blocking=True)

    def __call__(self, pixels: NDArray[np.uint8]) -> list[Tensor]:
        np.copyto(self._pixels.numpy(), pixels)
        self._graph.replay()
        torch.cuda.current_stream().synchronize()
        return self._answers


class TorchEngine:
    """Runs a module on (N, H, W, 3) bytes. The next call overwrites the results.

    It takes the fastest number type that gives `answer`; without an answer, float32.
    """

    def __init__(
        self, module: nn.Module, choice: Choice, threads: int | None = None, answer: KnownAnswer | None = None
    ) -> None:
        self.on_gpu = choice.device == "cuda"
        if threads:
            torch.set_num_threads(threads)
        self._module = fold_batch_norms(module).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        notes = self._choose_numbers(FASTEST_FIRST[choice.device], answer)
        where = torch.cuda.get_device_name() if self.on_gpu else "the CPU"
        self.description = f"PyTorch {self._numbers} on {where} ({'; '.join([choice.reason, *notes])})"

    @torch.inference_mode()
    def __call__(self, pixels: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        outputs = self._graph(pixels.shape)(pixels) if self.on_gpu else self._forward(torch.tensor(pixels))
        return [output.numpy() for output in outputs]

    def _forward(self, pixels: Tensor) -> list[Tensor]:
        return [output.float().contiguous() for output in self._module(pixels.to(NUMBER_TYPES[self._numbers]))]

    def _choose_numbers(self, ways: tuple[str, ...], answer: KnownAnswer | None) -> list[str]:
        """Returns why faster ones were passed over."""
        exact = {name: value.clone() for name, value in self._module.state_dict().items()}

        def use(numbers: str) -> None:
            self._numbers = numbers
            self._module.to("cuda" if self.on_gpu else "cpu", NUMBER_TYPES[numbers]).load_state_dict(exact)
            self._graph = lru_cache(MAX_SHAPES)(partial(CapturedGraph, self._forward))

        if answer is None:
            use("float32")
            return [] if ways[0] == "float32" else [f"the model stores no answer to check {ways[0]} against"]

        def run(numbers: str) -> Outputs:
            use(numbers)
            return self(answer.picture[None])

        return answer.try_in_turn(ways, run)
