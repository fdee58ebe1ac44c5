"""Holds the switches that real valves report against the pulses that were planned. It has no clock."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

from weed_sprayer.geometry.rig import Rig
from weed_sprayer.records import Pulse

MISSED, EXTRA, UNKNOWN = "missed", "extra", "unknown"
LAG = 0.5  # s for which both the pulses and the valves' word are awaited
TOLERANCE = 0.005  # s, or half the shortest pulse if that is less
_LONGEST_PIECE = 0.1  # s, so that each deviation is straight on the ground


class Deviation(NamedTuple):
    """Its times are those of a pulse: when the spray landed, or would have."""

    nozzle: int
    kind: str
    start: float
    end: float


@dataclass
class _Valve:
    planned: int = 0  # the pulses that cover this moment
    opened: bool | None = False  # None where the valves node has not said
    since: float = 0.0  # when `kind` last changed
    last_switch: float = -math.inf
    edges: list[tuple[float, int, bool | None]] = field(default_factory=list)  # time, change in planned, or else opened

    @property
    def kind(self) -> str:
        if self.opened is None:
            return UNKNOWN if self.planned else ""
        return "" if self.opened == bool(self.planned) else EXTRA if self.opened else MISSED


class ValveAudit:
    def __init__(self, rig: Rig) -> None:
        self._timing, self._nozzles = rig.timing, rig.boom.nozzles
        self._tolerance = min(TOLERANCE, rig.timing.min_pulse / 2)
        self._reset()

    def _reset(self) -> None:
        self._valves = [_Valve() for _ in range(self._nozzles)]
        self._sequence: int | None = None
        self._heard_at = self._until = -math.inf
        self._tracking = False

    def add_pulses(self, pulses: Iterable[Pulse]) -> None:
        if self._sequence is not None:
            for pulse in pulses:
                self._valves[pulse.nozzle].edges += [(pulse.start, 1, None), (pulse.end, -1, None)]

    def add_status(self, status: Any) -> None:
        """From every weed_msgs/ValveStatus."""
        if not status.hardware or status.nozzle_count != self._nozzles:
            if self._sequence is not None:
                self._reset()
            return
        # Valves that are not ready and yet open have lost their device, whose watchdog then acts unreported.
        lost = not status.ready and any(status.open)
        if lost or status.sequence - 1 != self._sequence:
            self._lose_track()
        for nozzle, opened, time in zip(status.switched_nozzle, status.switched_open, status.switched_at, strict=False):
            self._switch(nozzle, opened, time - status.write_time)
        self._sequence = status.sequence
        self._heard_at = status.header.stamp.sec + status.header.stamp.nanosec * 1e-9 - status.write_time
        if not self._tracking and not lost:
            self._tracking = True
            for nozzle, opened in zip(range(self._nozzles), status.open, strict=False):
                self._switch(nozzle, opened, self._heard_at)

    def take(self, until: float) -> list[Deviation]:
        """Those up to a time by which both sides have had their say."""
        if until < self._until:  # the clock was set back
            self._reset()
        self._until = until
        if until > self._heard_at + self._timing.close_lead:
            self._lose_track()
        found = (each for nozzle, valve in enumerate(self._valves) for each in self._sweep(nozzle, valve, until))
        return [each for each in found if each.kind and each.end - each.start > self._tolerance]

    def _switch(self, nozzle: int, opened: bool | None, time: float) -> None:
        lead = self._timing.open_lead if opened else self._timing.close_lead
        valve = self._valves[nozzle]
        valve.last_switch = max(time + lead, valve.last_switch)  # where the delays differ, the order still holds
        valve.edges.append((valve.last_switch, 0, opened))

    def _lose_track(self) -> None:
        if self._tracking:
            self._tracking = False
            for nozzle in range(self._nozzles):
                self._switch(nozzle, None, self._heard_at)

    @staticmethod
    def _sweep(nozzle: int, valve: _Valve, until: float) -> Iterator[Deviation]:
        due = sorted((edge for edge in valve.edges if edge[0] <= until), key=itemgetter(0))
        valve.edges = [edge for edge in valve.edges if edge[0] > until]
        for time, change, opened in due:
            before = valve.kind
            valve.planned += change
            if not change:
                valve.opened = opened
            if valve.kind != before:
                yield Deviation(nozzle, before, valve.since, time)
                valve.since = time
        if valve.kind and until - valve.since > _LONGEST_PIECE:
            yield Deviation(nozzle, valve.kind, valve.since, until)
            valve.since = until
