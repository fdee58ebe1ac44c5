"""Where on Earth a point of the vehicle is, and how far off that may be.

A fix gives the antenna's place and no direction. The direction comes from the line between two fixes, held against the
way that the vehicle went between them. Errors are added up, never averaged away: a receiver's error wanders slowly.
"""

from __future__ import annotations

import cmath
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from weed_sprayer.arrays import Floats, Points
from weed_sprayer.geometry.pose import Pose

SIGMAS = 4.0  # of the receiver's stated error
LATENESS = 0.2  # s by which a fix may be older than its stamp, as with a driver that stamps on arrival
SETTLING = 2.0  # s for which fixes must agree with the motion again after one did not
_TRAVEL_DOUBT = 0.25  # of the way since a fix: wheels slip
_LATERAL_SLIP = 0.03  # rad between the way that the vehicle thinks it goes and the true one
_DRIFT, _TURN_DOUBT = 0.003, 0.1  # of the heading: rad a metre, and the share of a turn
_REPEATED = 0.2  # m that a receiver with few decimals may not show
_TRAIL_STEP, _TRAIL_LENGTH = 0.4, 160  # m between the fixes that are kept for a direction, and their number


class Sighting(NamedTuple):
    stamp: float
    place: complex  # by the fix
    error: float  # m
    antenna: complex  # by the vehicle's own motion, in that frame
    heading: complex
    speed: float
    drift: float = 0.0  # rad by which that frame may have turned since the first sighting


class Locator:
    def __init__(self) -> None:
        self.latest: Sighting | None = None
        self.jumped_at = -math.inf
        self._trail: deque[Sighting] = deque(maxlen=_TRAIL_LENGTH)
        self._turn, self._turn_error = 1 + 0j, math.pi

    def add(self, new: Sighting) -> None:
        if last := self.latest:
            way = abs(new.antenna - last.antenna)
            if new.place == last.place:  # a receiver that has lost its fix may repeat the last one
                self.latest = last._replace(stamp=new.stamp) if way < _REPEATED else last
                return
            turned = abs(cmath.phase(new.heading / last.heading))
            new = new._replace(drift=last.drift + _DRIFT * way + _TURN_DOUBT * turned)
            (expected,), (doubt,) = self.locate(np.array([new.antenna]))
            jumped = abs(new.place - expected) > doubt + new.error + _lateness(last, new)
            if jumped or any(_crept(old, new) for old in self._trail):
                self.jumped_at = new.stamp
                self._trail.clear()
        self.latest = new
        self._find_direction(new)
        if not self._trail or abs(new.antenna - self._trail[-1].antenna) >= _TRAIL_STEP:
            self._trail.append(new)

    def locate(self, points: Points, pose: Pose | None = None) -> tuple[Points, Floats]:
        """For points of the motion's frame. With the present `pose`, only the way to its antenna counts as travel."""
        assert self.latest
        offsets = points - self.latest.antenna
        distances = np.abs(offsets)
        travel = distances if pose is None else abs(pose.position - self.latest.antenna)
        turned = 0.0 if pose is None else abs(cmath.phase(pose.heading / self.latest.heading))
        error = self.latest.error + _TRAVEL_DOUBT * travel
        chord = 2 * math.sin(min(self._turn_error + _TURN_DOUBT * turned, math.pi) / 2)
        if chord >= 1:  # no direction: each point is somewhere on its circle round the antenna
            return np.full(len(points), self.latest.place), error + distances
        return self.latest.place + offsets * self._turn, error + distances * chord

    def _find_direction(self, new: Sighting) -> None:
        self._turn_error = math.pi
        for old in self._trail:
            way, line = new.antenna - old.antenna, new.place - old.place
            error = new.error + old.error + _lateness(old, new)
            if error < (length := min(abs(way), abs(line))):
                turn_error = math.asin(error / length) + new.drift - old.drift + _LATERAL_SLIP
                if turn_error < self._turn_error:
                    self._turn, self._turn_error = cmath.rect(1.0, cmath.phase(line / way)), turn_error


def _lateness(old: Sighting, new: Sighting) -> float:
    """Late stamps misplace two fixes alike, unless the vehicle's velocity has changed between them."""
    return LATENESS * abs(new.speed * new.heading - old.speed * old.heading)


def _crept(old: Sighting, new: Sighting) -> bool:
    """Whether the fixes have left the motion by steps that were each too small to notice."""
    way, driven = abs(new.antenna - old.antenna), (new.drift - old.drift) / _DRIFT
    apart = abs(abs(new.place - old.place) - way)
    return apart > old.error + new.error + _lateness(old, new) + _TRAVEL_DOUBT * driven
