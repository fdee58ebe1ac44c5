"""The few frames that people are shown. Each node picks them by their stamps, and so picks the same."""

from __future__ import annotations

from weed_core.images import Bgr
from weed_core.pixels import Picture

PERIOD = 200_000_000  # ns
LONGER_SIDE = 640


class PreviewClock:
    def __init__(self) -> None:
        self._slot = -1

    def due(self, nanoseconds: int) -> bool:
        last, self._slot = self._slot, nanoseconds // PERIOD
        return self._slot != last


def preview(picture: Picture) -> Bgr:
    scale = min(1.0, LONGER_SIDE / max(picture.width, picture.height))
    return picture.resized(max(round(picture.width * scale), 1), max(round(picture.height * scale), 1))
