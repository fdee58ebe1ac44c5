"""Holds the odometry's poses against its twist. Errors are summed, since one that is small at each message adds up."""

from __future__ import annotations

import cmath
import math
from collections import deque
from typing import NamedTuple

from weed_sprayer.motion.odometry import TWIST_LAG, Odometry

MISFRAMED = "its twist is in the odometry's frame, and must be in the vehicle's (child_frame_id)"
WINDOW = 1.0  # s over which a jump, or a pose that falls behind, is looked for
_SCALE_ERROR = 0.1  # share of the travel, and of the turn, by which pose and twist may differ
_MARK_PERIOD = 0.015  # s; faster odometry is not compared with every earlier message


class _Sums(NamedTuple):
    """From the first message up to `odometry`. Vectors are in the vehicle's frame."""

    odometry: Odometry
    by_pose: complex = 0j
    by_twist: complex = 0j
    by_fixed_twist: complex = 0j  # if the twist were in the odometry's frame
    travel: float = 0.0
    turn: float = 0.0
    yaw_error: float = 0.0


class Agreement:
    def __init__(self, first: Odometry) -> None:
        self._sums = _Sums(first)
        self._recent = deque([self._sums])
        self.step_error = 0.0  # m between the last two messages, beyond what a lagging twist explains

    @property
    def last(self) -> Odometry:
        return self._sums.odometry

    def add(self, odometry: Odometry, tolerance: float, yaw_tolerance: float) -> str | None:
        """None while they agree. Otherwise the cause, or "" if it may be a plain jump."""
        before = self._sums
        self._sums = sums = _advanced(before, odometry)
        self.step_error = _error(before, sums)
        while self._recent and odometry.stamp - self._recent[0].odometry.stamp > WINDOW:
            self._recent.popleft()
        for earlier in (before, *reversed(self._recent)):
            turned_apart = abs(sums.yaw_error - earlier.yaw_error) - _SCALE_ERROR * (sums.turn - earlier.turn)
            turned_apart -= TWIST_LAG * abs(odometry.yaw_rate - earlier.odometry.yaw_rate)
            allowance = tolerance + _SCALE_ERROR * (sums.travel - earlier.travel)
            if _error(earlier, sums) > allowance or turned_apart > yaw_tolerance:
                return _cause(earlier, sums)
        if not self._recent or odometry.stamp - self._recent[-1].odometry.stamp >= _MARK_PERIOD:
            self._recent.append(sums)
        return None


def _advanced(sums: _Sums, odometry: Odometry) -> _Sums:
    last = sums.odometry
    elapsed, turn = odometry.stamp - last.stamp, math.remainder(odometry.yaw - last.yaw, math.tau)
    expected_turn = (last.yaw_rate + odometry.yaw_rate) / 2 * elapsed
    heading = cmath.rect(1.0, last.yaw + turn / 2)
    by_pose = complex(odometry.x - last.x, odometry.y - last.y) / heading
    by_twist = (last.velocity + odometry.velocity) / 2 * elapsed
    by_twist *= math.sin(turn / 2) / (turn / 2) if turn else 1.0  # from the arc to its chord
    return _Sums(
        odometry,
        sums.by_pose + by_pose,
        sums.by_twist + by_twist,
        sums.by_fixed_twist + by_twist / heading,
        sums.travel + abs(by_twist),
        sums.turn + abs(expected_turn),
        sums.yaw_error + math.remainder(turn - expected_turn, math.tau),
    )


def _error(earlier: _Sums, later: _Sums) -> float:
    apart = abs((later.by_pose - earlier.by_pose) - (later.by_twist - earlier.by_twist))
    return apart - TWIST_LAG * abs(later.odometry.velocity - earlier.odometry.velocity)


def _cause(earlier: _Sums, later: _Sums) -> str:
    by_pose, by_twist = later.by_pose - earlier.by_pose, later.by_twist - earlier.by_twist
    if by_pose and later.travel == earlier.travel:
        return "its pose moves while its twist is empty"
    if by_twist and not by_pose:
        return "its pose is frozen while its twist moves"
    if abs(by_pose - (later.by_fixed_twist - earlier.by_fixed_twist)) < abs(by_pose - by_twist) / 4:
        return MISFRAMED
    return ""
