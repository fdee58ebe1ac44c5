"""The step from an image to its results, for the detector node and replay alike."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from weed_core.frame_result import FrameResult
from weed_core.image_health import FrameWatch
from weed_core.images import Bgr
from weed_core.pixels import Picture
from weed_detector import Detector
from weed_detector.familiarity import JUDGING_PERIOD
from weed_detector.ground_motion import GroundFollower


@dataclass
class FrameStep:
    """Serves one camera. The callbacks get the result so far, so that what is urgent never waits for the rest."""

    detector: Detector
    on_checked: Callable[[FrameResult], None] = lambda _: None
    on_detected: Callable[[FrameResult], None] = lambda _: None

    def __post_init__(self) -> None:
        self._watch = FrameWatch(self.detector.manifest.trained_on.colour)
        self._follow, self._judged_at = GroundFollower(), 0.0

    def shrink(self, picture: Picture) -> Bgr:
        """May run ahead, on another thread."""
        return picture.resized(*self.detector.input_size(picture.width, picture.height))

    def __call__(self, now: float, nanoseconds: int, frame_id: str, picture: Picture, small: Bgr) -> FrameResult:
        fault = self._watch.fault(small, nanoseconds * 1e-9, now)
        result = FrameResult(nanoseconds, frame_id, fault, (picture.width, picture.height))
        self.on_checked(result)
        found = self.detector(small).scaled(picture.width / small.shape[1], picture.height / small.shape[0])
        result = replace(result, detections=found)
        self.on_detected(result)
        if not fault:
            result = replace(result, ground_motion=self._follow(small, result.stamp, found.crop_mask, found.weed_mask))
        # A little early, or a camera whose period divides this one would be judged a frame late by rounding.
        if not result.fault and abs(result.stamp - self._judged_at) > 0.9 * JUDGING_PERIOD:
            self._judged_at, result = result.stamp, replace(result, familiarity=self.detector.familiarity())
        return result
