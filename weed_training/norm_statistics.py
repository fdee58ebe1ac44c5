"""Keeps an overflow out of the batch norms' running statistics, which no gradient scaler protects."""

from __future__ import annotations

import torch
from torch import nn


class NormStatistics:
    def __init__(self, network: nn.Module) -> None:
        self._live = [buffer for name, buffer in network.named_buffers() if ".running_" in f".{name}"]
        self._sound = [buffer.clone() for buffer in self._live]

    def undo_overflow(self) -> bool:
        """After a forward and backward pass: whether it spoilt the statistics, which are then as before it."""
        if not self._live:
            return False
        spoilt = not torch.cat([buffer.flatten() for buffer in self._live]).isfinite().all()
        # In one kernel, where a loop would launch hundreds a step.
        torch._foreach_copy_(*((self._live, self._sound) if spoilt else (self._sound, self._live)))
        return spoilt
