"""What the estimate has learnt of one camera."""

from __future__ import annotations

import cmath
import math
from collections import deque

import numpy as np

from weed_core.ground_motion import GroundMotion
from weed_sprayer.geometry.bounce import Bounce
from weed_sprayer.geometry.rig import Camera
from weed_sprayer.motion.camera_step import CameraStep
from weed_sprayer.motion.fusion import Wheels
from weed_sprayer.motion.lag import Lag

_SHORTEST_STEP, LONGEST_STEP = 0.001, 1.0  # s
_WILD_STEPS = 2  # in a row, from which the camera disagrees
_GRUDGE = 1.0  # s for which it still does, if it then cannot tell
_LEAST_BOUNCE = 0.005  # rad, or m; less may be the error of measuring it
_BOUNCE_MEMORY = 1.0  # s
_LEAVES = 200
_STRAIGHT = 0.05  # rad a metre; in a sharper turn the wheels scrub


class CameraRecord:
    def __init__(self, index: int, camera: Camera) -> None:
        self.index, self.calibration = index, camera.travel
        self._factor = (
            cmath.rect(camera.travel.ratio, math.radians(camera.travel.turn_deg)) if camera.travel else 1 + 0j
        )
        self.lag, self._bounce = Lag(), 0.0
        self.doubt, self._points = "", b""
        self._heights: deque[float] = deque(maxlen=_LEAVES)
        self._by_odometry, self._by_camera = 0.0, 0j
        self.forget_times()

    def forget_times(self) -> None:
        self.stamp = self._wild_at = -math.inf
        self._wild_steps = 0

    def hear(self, stamp: float, motion: GroundMotion) -> None:
        """Sets `doubt` unless this is a new step that follows on from the last."""
        follows_on = motion.since >= self.stamp - 1e-4 and _SHORTEST_STEP < stamp - motion.since <= LONGEST_STEP
        points, moves = motion.soil.tobytes(), (motion.soil[:, :2] != motion.soil[:, 2:]).any()
        repeats = points == self._points and moves
        self.stamp, self._points = stamp, points
        self.doubt = motion.doubt or ("" if follows_on and not repeats else "its steps do not follow on")

    def true_time(self, stamp: float) -> float:
        return stamp - (self.lag.seconds or 0.0)

    def calibrated(self, step: CameraStep) -> CameraStep:
        travel = step.travel * self._factor
        return step._replace(values=np.array([travel.real, travel.imag, *step.values[2:]]))

    def agree(self, step: CameraStep, bounce: Bounce, duration: float) -> None:
        self._wild_steps = 0
        self._bounce += (sum(part * part for part in bounce) - self._bounce) * min(duration / _BOUNCE_MEMORY, 1)
        self._heights.extend(step.crop_heights.tolist())

    def disagree(self, now: float) -> None:
        self.doubt, self._wild_steps, self._wild_at = "its motion is not plausible", self._wild_steps + 1, now

    def disagrees(self, now: float) -> bool:
        return self._wild_steps >= _WILD_STEPS and now - self._wild_at < _GRUDGE

    def compare(self, duration: float, travel: complex, wheels: Wheels, nadir: complex) -> None:
        """`travel` is the ground's under the camera, without the bounce."""
        velocity = wheels.velocity + 1j * wheels.yaw_rate * nadir
        if velocity.real > 0.1 and abs(wheels.yaw_rate) < _STRAIGHT * velocity.real:
            self._by_odometry += abs(velocity) * duration
            # The vehicle is taken to go straight ahead: a wrong heading in the odometry is not the camera's error.
            self._by_camera += (travel - 1j * wheels.yaw_rate * nadir.real * duration) / self._factor

    @property
    def bounces(self) -> bool:
        return self._bounce > _LEAST_BOUNCE**2

    @property
    def straight_travel(self) -> list[float]:
        """Metres by the odometry; and the same by this camera, forward and left, as if it were not calibrated."""
        return [round(float(way), 4) for way in (self._by_odometry, self._by_camera.real, self._by_camera.imag)]

    @property
    def crop_height(self) -> float | None:
        """That of the upper leaves of the last few metres."""
        return sorted(self._heights)[len(self._heights) * 4 // 5] if len(self._heights) >= _LEAVES // 4 else None
