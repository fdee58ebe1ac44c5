"""Closes each nozzle whose spray might land outside the boundary or in a no-spray zone."""

from __future__ import annotations

import numpy as np

from weed_core.stamps import stamp_fault
from weed_sprayer.command import LIFETIME
from weed_sprayer.geometry.earth import to_metres
from weed_sprayer.geometry.rig import Rig
from weed_sprayer.motion.estimate import MotionEstimate
from weed_sprayer.readings import FIX_PATIENCE, Fix
from weed_sprayer.safety.faults import Alarm, Fault
from weed_sprayer.safety.freshness import Freshness
from weed_sprayer.settings import Settings
from weed_sprayer.zones.locator import LATENESS, SETTLING, SIGMAS, Locator, Sighting
from weed_sprayer.zones.zone_map import REACH, ZoneMap

WORST_SIGMA = 10.0  # m


class Geofence:
    def __init__(self, rig: Rig, settings: Settings, motion: MotionEstimate) -> None:
        self.settings, self._motion = settings, motion
        self._map = ZoneMap.load(settings.zones)
        self._nozzles = rig.boom.x + 1j * rig.boom.nozzle_y
        self._pattern = max(rig.boom.pattern_radii)
        # A command that is never replaced sprays on for so long.
        self._ahead = LIFETIME + max(rig.timing.open_lead, rig.timing.close_lead) + LATENESS
        self._fresh = Freshness(Fault.NO_FIX, Fault.NO_FIX, ("none has come", "the last is stale"))
        self._locator, self._breaks = Locator(), motion.breaks

    def add(self, now: float, fix: Fix) -> None:
        self._forget_across_breaks()
        sigma, motion = fix.sigma or self.settings.fix_sigma, self._motion
        if problem := stamp_fault(now, fix.stamp, self.settings.fix_timeout) or _weakness(fix, sigma):
            self._fresh.hear(now, problem)
            return
        assert sigma
        last = self._locator.latest
        if abs(place := complex(to_metres(fix.degrees, self._map.origin))) > 1.5 * REACH:
            self._fresh.hear(now, "it is far from the zones, whose coordinates must be [longitude, latitude]")
        elif motion.latest and motion.knows(fix.stamp, FIX_PATIENCE) and not (last and fix.stamp <= last.stamp):
            pose = motion.pose_at(fix.stamp)
            antenna = pose.to_world(self.settings.antenna)
            self._locator.add(Sighting(fix.stamp, place, SIGMAS * sigma, antenna, pose.heading, motion.latest.vx))
            if self._locator.latest is not last:
                settling = fix.stamp - self._locator.jumped_at < SETTLING
                self._fresh.hear(fix.stamp, "it jumped, or disagrees with the vehicle's motion" if settling else "")

    def alarms(self, now: float) -> list[Alarm]:
        self._forget_across_breaks()
        if alarms := self._fresh.alarms(now, self.settings.fix_timeout):
            return alarms
        motion = self._motion.latest
        assert motion
        pose, later = motion.predict(now), motion.predict(now + self._ahead)
        points = np.concatenate([pose.to_world(self._nozzles), later.to_world(self._nozzles)])
        places, errors = self._locator.locate(points, pose._replace(position=pose.to_world(self.settings.antenna)))
        starts, ends = places.reshape(2, -1)
        clear = self._map.clear(starts, ends, errors.reshape(2, -1).max(axis=0) + self._pattern)
        return [] if clear.all() else [Fault.IN_ZONE(nozzles=~clear)]

    def _forget_across_breaks(self) -> None:
        if self._breaks != self._motion.breaks:
            self._locator, self._breaks = Locator(), self._motion.breaks
            self._fresh.forget()


def _weakness(fix: Fix, sigma: float | None) -> str:
    if not fix.valid:
        return "the receiver has none"
    if not sigma:
        return "the receiver states no error: set fix_sigma"
    return f"its error is above {WORST_SIGMA:g} m" if sigma > WORST_SIGMA else ""
