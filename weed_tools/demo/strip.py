"""Ground as one long picture, and the camera's view of it. It runs along x, and y is to the left; both in metres."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from weed_core.images import Bgr

WIDTH = 1.1  # m, which is what the example rig's camera sees
FRAME_WIDTH, FRAME_HEIGHT = 864, 486  # pixels
PIXELS_PER_METRE = FRAME_WIDTH / WIDTH
HEADLAND = 1200  # pixels of empty ground at each end
_MARGIN = HEADLAND // 10


@dataclass(frozen=True)
class GroundStrip:
    """The picture's top is the far end, and x is 0 where the near headland ends."""

    picture: Bgr
    frame_height: int = FRAME_HEIGHT

    @property
    def length(self) -> float:
        return (len(self.picture) - 2 * HEADLAND) / PIXELS_PER_METRE

    @property
    def frame_length(self) -> float:
        return self.frame_height / PIXELS_PER_METRE

    @property
    def _ground(self) -> Bgr:
        return self.picture[HEADLAND - _MARGIN : _MARGIN - HEADLAND]

    def view(self, x: float) -> Bgr:
        """What a camera sees that looks straight down on (x, 0), the image's top forward."""
        top = round(len(self.picture) - HEADLAND - x * PIXELS_PER_METRE - self.frame_height / 2)
        return self.picture.take(range(top, top + self.frame_height), axis=0, mode="clip")

    def endless_view(self, x: float) -> Bgr:
        """The same, where the ground repeats with little headland between."""
        top = -round(x * PIXELS_PER_METRE) - self.frame_height
        return self._ground.take(np.arange(top, top + self.frame_height) % len(self._ground), axis=0)

    def place_of(self, x: float, column: float, row: float) -> complex:
        """Of a pixel in the view of (x, 0)."""
        return x + complex(self.frame_height / 2 - row, FRAME_WIDTH / 2 - column) / PIXELS_PER_METRE

    def from_the_side(self) -> tuple[Bgr, tuple[float, float, float, float]]:
        """The picture with x to the right and little headland, and its left, right, bottom and top."""
        picture = cv2.rotate(self._ground, cv2.ROTATE_90_CLOCKWISE)
        edge = _MARGIN / PIXELS_PER_METRE
        return np.asarray(picture, np.uint8), (-edge, self.length + edge, -WIDTH / 2, WIDTH / 2)
