"""Notices poses that travel sideways without their twist owning to it, as they do when the heading is wrong."""

from __future__ import annotations

import cmath
import math
from collections import deque
from typing import NamedTuple

from weed_sprayer.motion.odometry import TWIST_LAG, Odometry

# Over a camera's lead of 0.8 m, this share of the travel is the crop margin.
_SHARE, _NOISE = 0.025, 0.012
_SHORTEST, _LONGEST = 0.5, 2.0  # m of travel over which it is judged
_MARK_STEP = 0.05  # m
_NEGLIGIBLE = 0.005


class _Mark(NamedTuple):
    travel: float
    sideways: float
    vy: float


class HeadingCheck:
    def __init__(self, first: Odometry) -> None:
        self._last, self._now = first, _Mark(0.0, 0.0, first.vy)
        self._marks = deque([self._now])
        self.is_off = False
        self.drift = 0.0  # to the left, for each metre forward

    def add(self, odometry: Odometry, error: float) -> None:
        """`error` is that of one pose."""
        last, self._last = self._last, odometry
        heading = cmath.rect(1.0, last.yaw + math.remainder(odometry.yaw - last.yaw, math.tau) / 2)
        by_pose = complex(odometry.x - last.x, odometry.y - last.y) / heading
        by_twist = (last.velocity + odometry.velocity) / 2 * (odometry.stamp - last.stamp)
        # A wrong heading drifts the other way in reverse, and must not cancel itself.
        direction = math.copysign(1.0, odometry.vx) if odometry.moves else 0.0
        sideways = self._now.sideways + (by_pose - by_twist).imag * direction
        self._now = now = _Mark(self._now.travel + abs(by_twist), sideways, odometry.vy)
        if now.travel - self._marks[-1].travel < _MARK_STEP:
            return
        self._marks.append(now)
        while now.travel - self._marks[0].travel > _LONGEST:
            self._marks.popleft()
        spans = [
            (span, now.sideways - mark.sideways, TWIST_LAG * abs(now.vy - mark.vy) + 4 * error)
            for mark in self._marks
            if (span := now.travel - mark.travel) >= _SHORTEST
        ]
        self.is_off = any(abs(drift) - slack > _NOISE + _SHARE * span for span, drift, slack in spans)
        span, drift, slack = spans[0] if spans else (1.0, 0.0, 0.0)
        self.drift = drift / span if abs(drift) - slack > _NEGLIGIBLE * span else 0.0
