"""When an input was last heard, and what was wrong with it."""

from __future__ import annotations

import math
from dataclasses import dataclass

from weed_sprayer.safety.faults import Alarm, Fault


@dataclass
class Freshness:
    silent: Fault
    invalid: Fault
    silences: tuple[str, str] = ("", "")  # the details before it is first heard, and after
    heard: float = -math.inf
    problem: str = ""

    def hear(self, time: float, problem: str = "") -> None:
        self.heard, self.problem = time, problem

    def forget(self) -> None:
        self.hear(-math.inf)

    def alarms(self, now: float, timeout: float) -> list[Alarm]:
        if now - self.heard > timeout:
            return [self.silent(self.silences[self.heard > -math.inf])]
        return [self.invalid(self.problem)] if self.problem else []
