"""The last few frames of each camera, so that the classifier sees the very frame that the detector saw."""

from __future__ import annotations

import time
from collections import defaultdict, deque

from weed_core.pixels import Picture


class FrameStore:
    def __init__(self, frames_each: int = 4) -> None:
        self._frames: dict[str, deque[tuple[int, Picture]]] = defaultdict(lambda: deque(maxlen=frames_each))
        self._detecting_seconds = 0.0

    def spare_time(self) -> float:
        """A clock that stands still while the detector works."""
        return time.monotonic() - self._detecting_seconds

    def put(self, camera: str, nanoseconds: int, picture: Picture, detecting_seconds: float = 0.0) -> None:
        self._detecting_seconds += detecting_seconds
        self._frames[camera].appendleft((nanoseconds, picture))

    def get(self, camera: str, nanoseconds: int) -> Picture | None:
        return next((picture for stamp, picture in self._frames[camera] if stamp == nanoseconds), None)
