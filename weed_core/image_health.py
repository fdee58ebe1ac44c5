"""Signs that a camera's frames do not show the ground as it is now."""

from __future__ import annotations

import cv2
import numpy as np

from weed_core.images import Bgr
from weed_core.stamps import stamp_fault

BLACK_LEVEL = 8  # the mean, of 255
ROUNDING = 1  # of 255, by which a conversion from YUV may part a grey's channels
TINTED_SHARE = 0.002
NO_COLOUR = "no colour, which a model needs unless it was trained on grey pictures"
USUAL_LAG = 0.1  # s from stamp to arrival, beyond which the stamps or the transport need a look


def is_colourless(bgr: Bgr) -> bool:
    """As from a mono camera. The greyest soil still has a tint, or its sensor's noise."""
    blue, green, red = cv2.split(np.ascontiguousarray(bgr[::4, ::4]))
    tinted = cv2.max(cv2.absdiff(blue, green), cv2.absdiff(red, green)) > ROUNDING
    return bool(np.count_nonzero(tinted) < TINTED_SHARE * tinted.size)


class FrameWatch:
    """Watches one camera."""

    def __init__(self, needs_colour: bool = False) -> None:
        self._needs_colour = needs_colour
        self._previous: Bgr | None = None
        self.grey = False

    def fault(self, bgr: Bgr, stamp: float, now: float) -> str:
        """Empty for a good frame. A shrunk copy serves, and must not be written to afterwards."""
        previous, self._previous = self._previous, bgr
        if bgr[::8, ::8].mean() < BLACK_LEVEL:
            return "black"
        self.grey = is_colourless(bgr)
        if self.grey and self._needs_colour:
            return "colourless, but the model learnt colour"
        # A live sensor's noise never gives the same frame twice. The first test spares the whole comparison.
        if previous is not None and np.array_equal(previous[::16], bgr[::16]) and np.array_equal(previous, bgr):
            return "frozen"
        # The sprayer hears of the frame a little later, and says how old it may be.
        return stamp_fault(now + USUAL_LAG, stamp)
