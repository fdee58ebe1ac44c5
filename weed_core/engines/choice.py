"""Which engine a `device` setting means on this machine."""

from __future__ import annotations

import ctypes
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from weed_core.errors import WeedError

# `torch-cpu` runs the CUDA engine's code on the CPU in float32, as the reference for the other two.
DEVICES = ("auto", "cpu", "cuda", "torch-cpu")


class Choice(NamedTuple):
    device: str
    reason: str


@cache
def cuda_obstacle() -> str | None:
    """Why CUDA cannot be used, if it cannot. Imports torch only where there is a driver.

    Asked once, since an import that failed leaves a half-made module behind.
    """
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    if missing := [name for name in ("torch", "torchvision", "timm", "safetensors") if not find_spec(name)]:
        return f"{missing[0]} is not installed (it comes with the 'cuda' extra)"
    try:
        import torch
        from torchvision.ops import nms

        if not torch.cuda.is_available():
            return f"PyTorch {torch.__version__} finds no usable GPU"
        # A build may see the GPU and still lack kernels for it.
        nms(torch.ones(1, 4, device="cuda"), torch.ones(1, device="cuda"), 0.5).cpu()
    except Exception as error:  # builds that do not match each other fail in any way at all
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        return f"PyTorch cannot run on the GPU: {cause} (do torch and torchvision match each other and the driver?)"
    return None


def choose_device(device: str) -> Choice:
    if device not in DEVICES:
        raise WeedError(f"device must be one of {', '.join(DEVICES)}, not '{device}'")
    if device in ("cpu", "torch-cpu"):
        return Choice(device, "as asked")
    if (obstacle := cuda_obstacle()) is None:
        return Choice("cuda", "as asked" if device == "cuda" else "CUDA works")
    if device == "cuda":
        raise WeedError(f"device 'cuda' was asked for, but {obstacle}")
    return Choice("cpu", obstacle)
