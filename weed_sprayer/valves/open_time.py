"""The last line of defence, which needs no odometry: how long each nozzle has been spraying."""

from __future__ import annotations

from collections.abc import Iterable

REST = 0.05  # s; a valve that is closed for less has fluttered, and its time runs on


class OpenTime:
    def __init__(self) -> None:
        self._since: dict[int, float] = {}
        self._closed_at: dict[int, float] = {}

    def switch(self, now: float, nozzle: int, opened: bool) -> None:
        if not opened:
            self._closed_at[nozzle] = now
        elif nozzle not in self._closed_at or now - self._closed_at[nozzle] >= REST:
            self._since[nozzle] = now

    def restart(self, now: float) -> None:
        self._since = dict.fromkeys(self._since, now)

    def longer_than(self, now: float, limit: float, open_nozzles: Iterable[int]) -> list[int]:
        return sorted(nozzle for nozzle in open_nozzles if now - self._since[nozzle] > limit)
