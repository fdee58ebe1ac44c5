"""A button that somebody holds to fire nozzles by hand. A press that has ended, for whatever reason, stays ended."""

from __future__ import annotations

import math
from collections import deque

from weed_core.stamps import stamp_fault
from weed_sprayer.arrays import Flags

HOLD = 0.25  # s for which one word that the button is held keeps nozzles open
LONGEST_PRESS = 60.0  # s; a longer one is a phone in a pocket


class HeldButton:
    def __init__(self) -> None:
        self.nozzles: Flags | None = None  # None while nobody holds it
        self.until = -math.inf
        self._press, self._began = "", -math.inf
        self._ended: deque[str] = deque(maxlen=256)

    def hear(self, now: float, stamp: float, press: str, nozzles: Flags) -> None:
        self.expire(now)
        if press in self._ended:
            return
        rival = self.nozzles is not None and press != self._press
        if rival or not nozzles.any() or stamp_fault(now, stamp, HOLD):
            self.end()
            self._ended.append(press)
            return
        if self.nozzles is None:
            self._press, self._began, self.until = press, now, -math.inf
        self.nozzles, self.until = nozzles, min(max(self.until, min(stamp, now) + HOLD), self._began + LONGEST_PRESS)

    def expire(self, now: float) -> None:
        if not self._began <= now < self.until:
            self.end()

    def end(self) -> None:
        if self.nozzles is not None:
            self._ended.append(self._press)
            self.nozzles = None
