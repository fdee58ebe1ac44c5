"""Odometry as an input: which messages to believe, and what to say when there is none."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from weed_core.stamps import stamp_fault
from weed_sprayer.motion.odometry import Odometry, PoseHistory
from weed_sprayer.safety.faults import Alarm, Fault
from weed_sprayer.safety.freshness import Freshness
from weed_sprayer.settings import Settings

_OFF_THE_EARTH = 1e8  # m, or m/s


@dataclass
class OdometryInput:
    """`on_step` and `on_break` hear of a message before it enters the history; a break has it only if it jumped."""

    settings: Settings
    on_step: Callable[[Odometry, Odometry], None] = lambda *_: None
    on_break: Callable[[Alarm, Odometry | None], None] = lambda *_: None
    history: PoseHistory = field(default_factory=PoseHistory)
    breaks: int = 0  # places from before one and after it cannot be compared

    def __post_init__(self) -> None:
        self._fresh = Freshness(Fault.ODOMETRY_SILENT, Fault.ODOMETRY_INVALID, ("no odometry", "odometry is stale"))

    def add(self, now: float, odometry: Odometry) -> None:
        if self.history.latest and 0 < odometry.stamp < self.history.latest.stamp:
            self.restart(Fault.CLOCK("odometry "))
        last, problem = self.history.latest, stamp_fault(now, odometry.stamp, self.settings.odometry_timeout)
        if not all(abs(value) < _OFF_THE_EARTH for value in odometry[1:]):
            problem = "its pose or velocity is not a number"
        if problem:
            self._fresh.hear(now, problem)
        elif not last or odometry.stamp > last.stamp:
            if last and last.jumps_to(odometry, self.settings.odometry_jump):
                self.restart(Fault.ODOMETRY_JUMPED(), odometry)
            elif last:
                self.on_step(last, odometry)
            self.history.add(odometry)
            self._fresh.hear(odometry.stamp)

    def restart(self, alarm: Alarm, jumped_to: Odometry | None = None) -> None:
        self.on_break(alarm, jumped_to)
        self.history, self.breaks = PoseHistory(), self.breaks + 1
        self._fresh.forget()

    def alarms(self, now: float) -> list[Alarm]:
        return self._fresh.alarms(now, self.settings.odometry_timeout)
