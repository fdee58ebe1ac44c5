"""What perception makes of one image."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from weed_core.detections import Detections
from weed_core.ground_motion import GroundMotion

UNREADABLE = "unreadable"
_NOTHING = Detections(np.empty((0, 4), np.float32), np.empty(0, np.float32), np.empty(0, np.str_))


class Familiarity(NamedTuple):
    strangeness: float  # 1 is the model's limit; above it the plants or the light are unlike its training
    weight: float  # from 0, where the frame shows nothing to judge by, to 1


@dataclass(frozen=True)
class FrameResult:
    nanoseconds: int
    frame_id: str = ""
    fault: str = ""  # why nothing may be sprayed from it
    size: tuple[int, int] | None = None  # the image's width and height
    detections: Detections = _NOTHING
    familiarity: Familiarity | None = None
    ground_motion: GroundMotion | None = None

    @property
    def stamp(self) -> float:
        sec, nanosec = divmod(self.nanoseconds, 10**9)
        return sec + nanosec * 1e-9
