"""The state machine: alarms in, the nozzles that may open out. It knows a fault only by its effect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weed_sprayer.arrays import Flags
from weed_sprayer.safety.faults import AIM_ONLY, BY_HAND, LATCHES, NOTED, PAUSES, REFUSES, Alarm
from weed_sprayer.safety.held_button import HeldButton
from weed_sprayer.safety.remedies import REMEDIES

DISARMED, SPRAYING, PAUSED, LATCHED, FIRING = "disarmed", "spraying", "paused", "latched", "firing"


class Verdict(NamedTuple):
    allowed: Flags | None  # None if no nozzle is
    state: str
    reasons: dict[str, str]  # each with its remedy
    notes: tuple[str, ...]


class Safety:
    def __init__(self, nozzles: int) -> None:
        self._nozzles = nozzles
        self.armed = False
        self.hardware = False  # arming needs word from the valves, which settles this
        self.button = HeldButton()
        self._latched: Alarm | None = None

    def arm(self, alarms: Sequence[Alarm]) -> str:
        """Returns why not, or "" once armed."""
        self.button.end()
        refusals = [alarm.text for alarm in alarms if alarm.applies(self.hardware) and REFUSES in alarm.fault.effect]
        if not refusals:
            self.armed, self._latched = True, None
        return "; ".join(refusals)

    def disarm(self) -> None:
        self.armed = False
        self.button.end()

    def latch(self, alarm: Alarm) -> None:
        """For a fault that is over as soon as it has happened."""
        if alarm.applies(self.hardware):
            self.disarm()
            self._latched = self._latched or alarm

    def update(self, alarms: Sequence[Alarm]) -> Verdict:
        """`alarms` are all the faults that are present."""
        notes = tuple(alarm.text for alarm in alarms if NOTED in alarm.fault.effect)
        if self.button.nozzles is not None:
            forbidding = self._against_firing(alarms)
            allowed = self.button.nozzles & self._left_open(forbidding)
            if allowed.any() and not self.armed and not self._latched:
                return Verdict(allowed, FIRING, _with_remedies(forbidding), notes)
            self.button.end()

        alarms = [each for each in alarms if each.applies(self.hardware) and each.fault.effect not in (NOTED, BY_HAND)]
        if self.armed and (latching := [alarm for alarm in alarms if LATCHES in alarm.fault.effect]):
            self.latch(latching[0])
        reasons = _with_remedies(alarms)
        if self.armed:
            allowed = self._left_open([alarm for alarm in alarms if PAUSES in alarm.fault.effect])
            return (
                Verdict(allowed, SPRAYING, reasons, notes) if allowed.any() else Verdict(None, PAUSED, reasons, notes)
            )
        if latched := self._latched:
            reasons.pop(latched.text, None)
            return Verdict(None, LATCHED, {_until_armed(latched): REMEDIES[latched.fault], **reasons}, notes)
        return Verdict(None, DISARMED, {DISARMED: "Arm it to spray", **reasons}, notes)

    def fire_refusals(self, alarms: Sequence[Alarm]) -> tuple[str, ...]:
        """Why all or some nozzles cannot be fired by hand."""
        own = ["the sprayer is armed"] if self.armed else [_until_armed(self._latched)] if self._latched else []
        return (*own, *(alarm.text for alarm in self._against_firing(alarms)))

    def _against_firing(self, alarms: Sequence[Alarm]) -> list[Alarm]:
        applying = (alarm for alarm in alarms if alarm.applies(self.hardware))
        return [alarm for alarm in applying if alarm.fault.effect != NOTED and alarm.fault not in AIM_ONLY]

    def _left_open(self, alarms: Sequence[Alarm]) -> Flags:
        allowed = np.ones(self._nozzles, bool)
        for alarm in alarms:
            allowed &= False if alarm.nozzles is None else ~alarm.nozzles
        return allowed


def _with_remedies(alarms: Sequence[Alarm]) -> dict[str, str]:
    return {alarm.text: REMEDIES[alarm.fault] for alarm in alarms}


def _until_armed(latched: Alarm) -> str:
    return f"{latched.text}: arm again to go on"
