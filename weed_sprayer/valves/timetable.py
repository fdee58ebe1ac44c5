"""One spray command, placed on the monotonic clock."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from weed_core.errors import WeedError

MAX_WINDOWS = 8192


@dataclass(frozen=True)
class Timetable:
    """Windows as (nozzle, opens, closes). The default is all closed."""

    windows: tuple[tuple[int, float, float], ...] = ()

    @classmethod
    def from_windows(
        cls,
        nozzles: Sequence[int],
        open_at: Sequence[float],
        close_at: Sequence[float],
        *,
        nozzle_count: int,
        origin: float,
        expires: float,
    ) -> Timetable:
        """Windows given in seconds after `origin`, cut off at `expires`. A malformed one refuses them all."""
        if not len(nozzles) == len(open_at) == len(close_at):
            raise WeedError("its nozzle, open_at and close_at differ in length")
        if len(nozzles) > MAX_WINDOWS:
            raise WeedError(f"it has {len(nozzles)} windows, and the limit is {MAX_WINDOWS}")
        windows = []
        for nozzle, opens, closes in zip(nozzles, open_at, close_at, strict=True):
            if not 0 <= nozzle < nozzle_count:
                raise WeedError(f"it names nozzle {nozzle}, and they run from 0 to {nozzle_count - 1}")
            if math.isnan(opens) or math.isnan(closes) or closes < opens:
                raise WeedError(f"nozzle {nozzle} has a window from {opens:g} s to {closes:g} s")
            start, end = origin + opens, min(origin + closes, expires)
            if start < end:
                windows.append((nozzle, start, end))
        return cls(tuple(windows))

    def open_nozzles(self, now: float) -> frozenset[int]:
        return frozenset(nozzle for nozzle, opens, closes in self.windows if opens <= now < closes)

    def next_change(self, now: float) -> float:
        """The first edge after `now`, or infinity."""
        edges = (opens if opens > now else closes for _, opens, closes in self.windows if closes > now)
        return min(edges, default=math.inf)
