"""Mixed precision: FP16 on CUDA, and bfloat16 on processors that have instructions for it."""

from __future__ import annotations

import torch
from torch import nn

from weed_training.depthwise import speed_up_depthwise


def autocast_for(device: torch.device) -> torch.autocast:
    if device.type == "cuda":
        return torch.autocast("cuda", torch.float16)
    # Emulated bfloat16 is slower than float32.
    return torch.autocast("cpu", torch.bfloat16, enabled=getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def mixed_precision(network: nn.Module, device: torch.device) -> torch.autocast:
    """The context in which to run `network`, which is adapted to it in place."""
    if device.type != "cuda":
        speed_up_depthwise(network)
    return autocast_for(device)
