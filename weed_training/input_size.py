"""The size at which a new detector sees its pictures."""

from __future__ import annotations

import math

from weed_core.manifest import COARSEST_STRIDE

DEFAULT_PIXELS = 512 * 288
MAX_ENLARGEMENT = 1.5


def default_input_size(width: int, height: int) -> tuple[int, int]:
    scale = min(math.sqrt(DEFAULT_PIXELS / (width * height)), MAX_ENLARGEMENT)
    columns, rows = (max(round(side * scale / COARSEST_STRIDE), 2) for side in (width, height))
    return columns * COARSEST_STRIDE, rows * COARSEST_STRIDE
