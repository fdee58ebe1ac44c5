"""The account of the job: running totals, and the events that wait for the spray log."""

from __future__ import annotations

import math

import numpy as np

from weed_core.detections import WEED
from weed_sprayer.arrays import Flags
from weed_sprayer.command import Window
from weed_sprayer.geometry.pose import ORIGIN, Pose
from weed_sprayer.geometry.rig import Rig
from weed_sprayer.motion.estimate import MotionEstimate
from weed_sprayer.records import REPEAT, Events, Plant, Pulse, StateChange, Totals
from weed_sprayer.spray_log.coverage import CAUSES, TENDED, Coverage

MAX_EVENTS = 20_000  # of each sort, held for a caller that does not take them


class Ledger:
    def __init__(self, rig: Rig, motion: MotionEstimate) -> None:
        self._motion = motion
        self._boom, self._timing = rig.boom, rig.timing
        self._nozzles = (rig.boom.x + 1j * rig.boom.nozzle_y).tolist()
        self._slowest = rig.speed.min
        self.totals, self.coverage = Totals(), Coverage(rig.boom)
        self._events = Events()
        self._last_change = StateChange(0.0, "", ())

    def take_events(self) -> Events:
        events, self._events = self._events, Events()
        return events

    def record_state(self, now: float, state: str, reasons: tuple[str, ...]) -> None:
        if (state, reasons) != self._last_change[1:]:
            self._last_change = StateChange(now, state, reasons)
            _hold(self._events.changes, [self._last_change])

    def record_drive(self, start: Pose, end: Pose, speed: float, seen: Flags) -> None:
        """A step forward during the job. `seen` says, by nozzle, whether a camera has shown the ground under it."""
        frame, totals = self._motion.to_reported(), self.totals
        causes, ended = self.coverage.drive(frame.then(start), frame.then(end), seen)
        strip = start.to_vehicle(end.position).real * self._boom.pitch
        totals.area_unfamiliar += strip * int(self.coverage.open_though_unfamiliar.sum())
        for cause, nozzles in enumerate(np.bincount(causes).tolist()):
            if cause == TENDED:
                totals.area_tended += nozzles * strip
                totals.blanket_liquid += nozzles * strip * self._boom.dose(max(speed, self._slowest)) / 10_000
            elif nozzles:
                totals.area_skipped[CAUSES[cause]] = totals.area_skipped.get(CAUSES[cause], 0.0) + nozzles * strip
        _hold(self._events.skipped, ended)

    def end_drive(self) -> None:
        _hold(self._events.skipped, self.coverage.end())

    def record_spray(self, executed: list[tuple[Window, bool]], by_hand: bool) -> list[Pulse]:
        """Lay the valves' open time on the ground. What it returns is in the estimate's frame."""
        boom, timing = self._boom, self._timing
        caps = math.pi / 2 * boom.pattern_radii[0]  # the length that a pulse's two round ends add
        pulses = []
        for (nozzle, open_at, close_at), opens in executed:
            start = open_at + (timing.open_lead if opens else timing.close_lead)
            end = max(start, close_at + timing.close_lead)
            first, last = (self._motion.pose_at(time).to_world(self._nozzles[nozzle]) for time in (start, end))
            pulses.append(Pulse(nozzle, start, end, first.real, first.imag, last.real, last.imag))
            if not by_hand:
                self.totals.area_sprayed += (abs(last - first) + opens * caps) * boom.pitch
                self.totals.liquid_used += (litres := (end - start) * boom.flow_l_per_min / 60)
                self.totals.liquid_unfamiliar += litres if self.coverage.open_though_unfamiliar[nozzle] else 0.0
        frame = self._motion.to_reported()
        _hold(self._events.by_hand if by_hand else self._events.pulses, [pulse.placed(frame) for pulse in pulses])
        # Standing still, the first piece of an opening wets all that the rest do.
        return [pulse for pulse, (_, opens) in zip(pulses, executed, strict=True) if opens or not by_hand]

    def record_plants(self, plants: list[Plant]) -> None:
        totals = self.totals
        for plant in plants:
            if plant.state == "left" and plant.reason != REPEAT:
                totals.weeds_left[plant.reason] = totals.weeds_left.get(plant.reason, 0) + 1
            elif plant.state == "sprayed" and plant.label == WEED and not plant.reason:
                totals.weeds_sprayed += 1
        _hold(self._events.plants, self.reported(plants))

    def reported(self, plants: list[Plant]) -> list[Plant]:
        frame = self._motion.to_reported() if plants else ORIGIN
        return plants if frame == ORIGIN else [plant.placed(frame) for plant in plants]


def _hold(held: list, new: list) -> None:
    held += new
    del held[:-MAX_EVENTS]
