"""What the sprayer tells the valves."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

PLAN_PERIOD = 0.02  # s
# Short enough that a sprayer which dies leaves no valve open for 100 ms.
LIFETIME = 0.08


class Window(NamedTuple):
    """One valve is energised from `open_at` to `close_at`, on the clock that drives the sprayer."""

    nozzle: int
    open_at: float
    close_at: float


@dataclass(frozen=True)
class Command:
    """Replaces the previous command entirely, so one without windows closes everything.

    A window may have begun before `stamp`, and may end after `expires`, when every valve closes regardless.
    """

    stamp: float
    windows: tuple[Window, ...] = ()
    by_hand: bool = False

    @property
    def expires(self) -> float:
        return self.stamp + LIFETIME

    def open_nozzles(self, time: float) -> set[int]:
        if time >= self.expires:
            return set()
        return {window.nozzle for window in self.windows if window.open_at <= time < window.close_at}
