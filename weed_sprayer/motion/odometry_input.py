"""Odometry as an input: which messages to believe, and what to say when there is none."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from weed_core.stamps import stamp_fault
from weed_sprayer.motion.agreement import WINDOW, Agreement
from weed_sprayer.motion.odometry import Odometry, PoseHistory
from weed_sprayer.safety.faults import Alarm, Fault
from weed_sprayer.safety.freshness import Freshness
from weed_sprayer.settings import Settings

_OFF_THE_EARTH = 1e8  # m, or m/s
# After a silence the map is kept only if the vehicle is where its speed leads, and if that says much.
_SILENCE_ERROR, _LONGEST_SILENCE = 0.01, 1.0  # m, s


@dataclass
class OdometryInput:
    """The callbacks run before the history changes.

    `on_step` gets two neighbouring messages. `on_doubt` says that what was mapped so far may be misplaced.
    `on_break` ends the history, and gets the message that jumped, if one did.
    """

    settings: Settings
    on_step: Callable[[Odometry, Odometry], None] = lambda *_: None
    on_doubt: Callable[[], None] = lambda: None
    on_break: Callable[[Alarm, Odometry | None], None] = lambda *_: None
    history: PoseHistory = field(default_factory=PoseHistory)
    breaks: int = 0  # places from before one and after it cannot be compared

    def __post_init__(self) -> None:
        self._fresh = Freshness(Fault.ODOMETRY_SILENT, Fault.ODOMETRY_INVALID, ("no odometry", "odometry is stale"))
        self._agreement: Agreement | None = None
        self._mismatch, self._mismatch_at = "", -math.inf

    def add(self, now: float, odometry: Odometry) -> None:
        if self._agreement and 0 < odometry.stamp < self._agreement.last.stamp:
            self.restart(Fault.CLOCK("odometry time ran backwards"))
        if problem := _invalid(odometry) or stamp_fault(now, odometry.stamp, self.settings.odometry_timeout):
            self._fresh.hear(now, problem)
        elif self._agreement is None:
            self._begin(odometry)
        elif odometry.stamp > self._agreement.last.stamp:
            self._continue(self._agreement, odometry)

    def restart(self, alarm: Alarm, jumped_to: Odometry | None = None) -> None:
        self.on_break(alarm, jumped_to)
        self.history, self.breaks = PoseHistory(), self.breaks + 1
        self._agreement, self._mismatch = None, ""
        self._fresh.forget()

    def alarms(self, now: float) -> list[Alarm]:
        if self._mismatch and now - self._mismatch_at < WINDOW:
            return [Fault.ODOMETRY_INVALID(self._mismatch)]
        heading_is_off = self._agreement is not None and self._agreement.heading_is_off
        return self._fresh.alarms(now, self.settings.odometry_timeout) + [Fault.HEADING_OFF()] * heading_is_off

    def _begin(self, odometry: Odometry) -> None:
        self._agreement = Agreement(odometry)
        self._believe(odometry)

    def _continue(self, agreement: Agreement, odometry: Odometry) -> None:
        last = agreement.last
        if (cause := agreement.add(odometry, self.settings.odometry_jump)) is not None:
            self.restart(Fault.ODOMETRY_JUMPED(), odometry)
            self._mismatch, self._mismatch_at = cause, odometry.stamp
            self._begin(odometry)
            return
        silence = odometry.stamp - last.stamp
        if silence > self.settings.odometry_timeout and (
            agreement.step_error > _SILENCE_ERROR or silence > _LONGEST_SILENCE
        ):
            self.on_doubt()
        # Until a frozen pose is certain, the last one that moved and its twist say more.
        if not (odometry.pose == last.pose and odometry.moves and last.moves):
            self.on_step(self.history.latest or last, odometry)
            self._believe(odometry)

    def _believe(self, odometry: Odometry) -> None:
        self.history.add(odometry)
        self._fresh.hear(odometry.stamp)


def _invalid(odometry: Odometry) -> str:
    if math.isnan(odometry.yaw):
        return "its orientation is all zero, or not a number"
    return "" if all(abs(value) < _OFF_THE_EARTH for value in odometry[1:]) else "its pose or velocity is not a number"
