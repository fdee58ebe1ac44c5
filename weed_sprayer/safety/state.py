"""The state machine: alarms in, the nozzles that may open out. It knows a fault only by its effect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weed_sprayer.arrays import Flags
from weed_sprayer.safety.faults import LATCHES, NOTED, PAUSES, REFUSES, Alarm

DISARMED, SPRAYING, PAUSED, LATCHED = "disarmed", "spraying", "paused", "latched"


class Verdict(NamedTuple):
    allowed: Flags | None  # None if no nozzle is
    state: str
    reasons: tuple[str, ...]
    notes: tuple[str, ...]


class Safety:
    def __init__(self, nozzles: int) -> None:
        self._nozzles = nozzles
        self.armed = False
        self.hardware = False  # arming needs word from the valves, which settles this
        self._latched = ""

    def arm(self, alarms: Sequence[Alarm]) -> str:
        """Returns why not, or "" once armed."""
        refusals = [alarm.text for alarm in alarms if alarm.applies(self.hardware) and REFUSES in alarm.fault.effect]
        if not refusals:
            self.armed, self._latched = True, ""
        return "; ".join(refusals)

    def latch(self, alarm: Alarm) -> None:
        """For a fault that is over as soon as it has happened."""
        if alarm.applies(self.hardware):
            self.armed, self._latched = False, self._latched or alarm.text

    def update(self, alarms: Sequence[Alarm]) -> Verdict:
        """`alarms` are all the faults that are present."""
        notes = tuple(alarm.text for alarm in alarms if NOTED in alarm.fault.effect)
        alarms = [alarm for alarm in alarms if alarm.applies(self.hardware) and alarm.fault.effect != NOTED]
        allowed = np.ones(self._nozzles, bool)
        for fault, _, nozzles in alarms:
            if PAUSES in fault.effect:
                allowed &= False if nozzles is None else ~nozzles
        if self.armed and (latching := [alarm for alarm in alarms if LATCHES in alarm.fault.effect]):
            self.latch(latching[0])
        reasons = tuple(alarm.text for alarm in alarms if alarm.text != self._latched)
        if self.armed:
            return (
                Verdict(allowed, SPRAYING, reasons, notes) if allowed.any() else Verdict(None, PAUSED, reasons, notes)
            )
        state, why = (LATCHED, f"{self._latched}: arm again to go on") if self._latched else (DISARMED, DISARMED)
        return Verdict(None, state, (why, *reasons), notes)
