"""The CUDA engine: PyTorch in FP16, replayed from a captured graph. On the CPU the same module runs in float32."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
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
    """One input shape's CUDA graph, with its pinned upload buffer."""

    def __init__(self, module: Callable[[Tensor], tuple[Tensor, ...]], shape: tuple[int, ...]) -> None:
        self._pinned = torch.empty(shape, dtype=torch.uint8, pin_memory=True)
        self._input = torch.zeros(shape, dtype=torch.uint8, device="cuda")
        # Capture forbids cuDNN's tuning and any upload, so both must have happened, on a side stream.
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side), torch.backends.cudnn.flags(enabled=True, benchmark=True):
            for _ in range(WARM_UP_RUNS):
                module(self._input)
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=side, capture_error_mode="thread_local"):
                self._outputs: tuple[Tensor, ...] = module(self._input)
        torch.cuda.current_stream().wait_stream(side)

    def __call__(self, pixels: NDArray[np.uint8]) -> tuple[Tensor, ...]:
        np.copyto(self._pinned.numpy(), pixels)
        self._input.copy_(self._pinned, non_blocking=True)
        self._graph.replay()
        return self._outputs


class TorchEngine:
    """Runs a module on (N, H, W, 3) bytes. Results stay on the device, and the next call overwrites them.

    It takes the fastest number type in which `exported`, the part of the module that was exported, gives `answer`;
    without an answer, float32.
    """

    def __init__(
        self,
        module: nn.Module,
        choice: Choice,
        threads: int | None = None,
        answer: KnownAnswer | None = None,
        exported: nn.Module | None = None,
    ) -> None:
        self.on_gpu = choice.device == "cuda"
        if threads:
            torch.set_num_threads(threads)
        self._module = fold_batch_norms(module).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        notes = self._choose_numbers(FASTEST_FIRST[choice.device], answer, module if exported is None else exported)
        where = torch.cuda.get_device_name() if self.on_gpu else "the CPU"
        self.description = f"PyTorch {self._numbers} on {where} ({'; '.join([choice.reason, *notes])})"
        self._graph = lru_cache(MAX_SHAPES)(lambda shape: CapturedGraph(self._module, shape))

    @torch.inference_mode()
    def __call__(self, pixels: NDArray[np.uint8]) -> tuple[Tensor, ...]:
        if self.on_gpu:
            return self._graph(pixels.shape)(pixels)
        return tuple(self._module(torch.from_numpy(pixels.copy())))

    def _choose_numbers(self, ways: tuple[str, ...], answer: KnownAnswer | None, exported: nn.Module) -> list[str]:
        """Returns why faster ones were passed over."""
        exact = {name: value.clone() for name, value in self._module.state_dict().items()}

        def use(numbers: str) -> None:
            self._numbers = numbers
            self._module.to("cuda" if self.on_gpu else "cpu", NUMBER_TYPES[numbers]).load_state_dict(exact)

        if answer is None:
            use("float32")
            return [] if ways[0] == "float32" else [f"the model stores no answer to check {ways[0]} against"]
        pixels = answer.picture[None]

        def forward(pictures: Tensor) -> tuple[Tensor, ...]:
            return tuple(exported(pictures.to(NUMBER_TYPES[self._numbers])))

        def run(numbers: str) -> Outputs:
            use(numbers)
            with torch.inference_mode():
                graph = CapturedGraph(forward, pixels.shape) if self.on_gpu else None
                outputs = graph(pixels) if graph else forward(torch.tensor(pixels))
                return [output.float().cpu().numpy() for output in outputs]

        return answer.try_in_turn(ways, run)
