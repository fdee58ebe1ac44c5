"""Where the vehicle was, and will be."""

from __future__ import annotations

import cmath
import math
from bisect import bisect_left
from typing import Any, NamedTuple

from weed_sprayer.geometry.pose import Pose

HISTORY = 6.0  # s; longer than the oldest image that is accepted
TWIST_LAG = 0.15  # s by which a smoothed twist may trail the poses
_AT_REST = 0.02  # m/s


class Odometry(NamedTuple):
    """One message: the pose in the odometry's frame, the velocity in the vehicle's."""

    stamp: float
    x: float
    y: float
    yaw: float
    vx: float
    vy: float
    yaw_rate: float

    @property
    def pose(self) -> Pose:
        return Pose(complex(self.x, self.y), cmath.rect(1.0, self.yaw))

    @property
    def velocity(self) -> complex:
        return complex(self.vx, self.vy)

    @property
    def moves(self) -> bool:
        return abs(self.velocity) > _AT_REST

    def at(self, pose: Pose) -> Odometry:
        return self._replace(x=pose.position.real, y=pose.position.imag, yaw=cmath.phase(pose.heading))

    def velocity_of(self, points: Any) -> Any:
        """Of points fixed to the vehicle, in its frame."""
        return self.velocity + 1j * self.yaw_rate * points

    def predict(self, time: float) -> Pose:
        """The pose along the arc that this velocity describes."""
        elapsed = time - self.stamp
        half_turn = self.yaw_rate * elapsed / 2
        chord = self.velocity * elapsed * (math.sin(half_turn) / half_turn if half_turn else 1.0)
        position = complex(self.x, self.y) + chord * cmath.rect(1.0, self.yaw + half_turn)
        return Pose(position, cmath.rect(1.0, self.yaw + 2 * half_turn))


class PoseHistory:
    """The last few seconds of odometry, in stamp order."""

    def __init__(self) -> None:
        self._messages: list[Odometry] = []
        self._stamps: list[float] = []

    @property
    def latest(self) -> Odometry | None:
        return self._messages[-1] if self._messages else None

    def add(self, message: Odometry) -> None:
        self._messages.append(message)
        self._stamps.append(message.stamp)
        if message.stamp - self._stamps[0] > 2 * HISTORY:
            old = bisect_left(self._stamps, message.stamp - HISTORY)
            del self._messages[:old], self._stamps[:old]

    def knows(self, time: float, longest_gap: float) -> bool:
        """Whether there is odometry on both sides of `time`, or just before it."""
        after = bisect_left(self._stamps, time)
        if time in self._stamps[after : after + 1]:
            return True
        end = self._stamps[after] if after < len(self._stamps) else time
        return after > 0 and end - self._stamps[after - 1] <= longest_gap

    def pose_at(self, time: float) -> Pose:
        after = bisect_left(self._stamps, time)
        if after in (0, len(self._stamps)):
            return self._messages[max(after - 1, 0)].predict(time)
        first, second = self._messages[after - 1], self._messages[after]
        share = (time - first.stamp) / (second.stamp - first.stamp)
        # Each message's own arc, since a straight line between slow ones cuts a corner.
        (onward, heading), (backward, other_heading) = first.predict(time), second.predict(time)
        turn = share * cmath.phase(other_heading / heading)
        return Pose(onward + share * (backward - onward), heading * cmath.rect(1.0, turn))
