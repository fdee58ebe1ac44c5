"""Signs that a camera's frames do not show the ground as it is now."""

from __future__ import annotations

import cv2
import numpy as np

from weed_core.images import Bgr
from weed_core.stamps import stamp_fault

BLACK_LEVEL = 8  # the mean, of 255
GREY_SPREAD = 2  # levels between the channels of any pixel, which rounding alone can give
NO_COLOUR = "no colour, which a model needs unless it was trained on grey pictures"
USUAL_LAG = 0.1  # s from stamp to arrival, beyond which the stamps or the transport need a look


class FrameWatch:
    """Watches one camera. Lack of colour is no fault, since a model may have been trained without."""

    def __init__(self) -> None:
        self._previous: Bgr | None = None
        self.grey, self.grey_frames = False, 0

    def fault(self, bgr: Bgr, stamp: float, now: float) -> str:
        """Empty for a good frame. A shrunk copy serves, and must not be written to afterwards."""
        previous, self._previous = self._previous, bgr
        sample = bgr[::8, ::8]
        if sample.mean() < BLACK_LEVEL:
            return "black"
        self.grey = all(cv2.absdiff(sample[..., 1], sample[..., other]).max() <= GREY_SPREAD for other in (0, 2))
        self.grey_frames += self.grey
        # A live sensor's noise never gives the same frame twice. The first test spares the whole comparison.
        if previous is not None and np.array_equal(previous[::16], bgr[::16]) and np.array_equal(previous, bgr):
            return "frozen"
        # The sprayer hears of the frame a little later, and says how old it may be.
        return stamp_fault(now + USUAL_LAG, stamp)
