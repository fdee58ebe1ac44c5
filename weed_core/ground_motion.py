"""How the ground moved between two frames of one camera."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from weed_core.errors import WeedError

Matches = NDArray[np.float32]

MAX_MATCHES = 1000  # of soil, and of crop


def no_matches() -> Matches:
    return np.empty((0, 4), np.float32)


@dataclass(frozen=True, eq=False)
class GroundMotion:
    """Points that both frames show. Only the sprayer knows the lens and the mount that turn them into metres.

    A row is x and y in the earlier frame, then in this one, as shares of the image's width and height.
    """

    since: float  # the earlier frame's stamp
    soil: Matches = field(default_factory=no_matches)
    crop: Matches = field(default_factory=no_matches)  # nearer to the camera, so faster: that gives their height
    error: float = 0.0  # the standard deviation of one soil point, as a share of the image's width
    doubt: str = ""  # why the motion cannot be told, and then there are no points

    def __post_init__(self) -> None:
        for points in (self.soil, self.crop):
            if points.shape[1:] != (4,) or len(points) > MAX_MATCHES or not (np.abs(points - 0.5) <= 0.5).all():
                raise WeedError(f"the ground's motion must be at most {MAX_MATCHES} rows of four shares from 0 to 1")
        if not 0 <= self.error <= 1:
            raise WeedError(f"the error of the ground's motion must be a share from 0 to 1, not {self.error:g}")
