"""Turns each new plan into a command that the valves can follow from where the previous one has left them.

See "The schedule" in docs/geometry.md.
"""

from __future__ import annotations

import math
from itertools import groupby
from typing import NamedTuple

from weed_sprayer.arrays import Flags
from weed_sprayer.command import Command, Window
from weed_sprayer.geometry.rig import Timing

_SHIFT = 0.002  # s by which the edge of forbidden ground may move from one plan to the next
_LONGEST_PIECE = 0.1  # s of an opening that are reported as one straight pulse


class PulseRequest(NamedTuple):
    """A valve should be energised over this time, and may be from `earliest` to `latest`."""

    nozzle: int
    open_at: float
    close_at: float
    earliest: float
    latest: float


class Schedule:
    def __init__(self, timing: Timing, nozzles: int) -> None:
        self._timing = timing
        self._command = Command(-math.inf)
        self._reported = [-math.inf] * nozzles  # until when each valve's spray has been handed out
        self._executed: list[tuple[Window, bool]] = []

    def revise(self, now: float, requests: list[PulseRequest], allowed: Flags | None) -> Command:
        """The next command. A nozzle that is not allowed closes at once; with None, all do."""
        # The previous command rules until this one arrives.
        arrival = now + self._timing.command_latency
        windows: dict[int, list[Window]] = {}
        for window in self._catch_up(now, allowed):
            if window.open_at <= arrival:
                windows.setdefault(window.nozzle, []).append(window)
        wanted = {
            nozzle: self._join(list(group))
            for nozzle, group in groupby(sorted(requests), lambda request: request.nozzle)
        }
        for nozzle, begun in windows.items():
            begun[-1] = self._continue(begun[-1], wanted.get(nozzle, []), arrival)
        for nozzle, own_requests in wanted.items():
            own = windows.setdefault(nozzle, [])
            for request in own_requests:
                if following := self._begin(request, own[-1].close_at if own else self._reported[nozzle], arrival):
                    own.append(following)
        self._command = Command(now, tuple(window for own in windows.values() for window in own))
        return self._command

    def take_executed(self) -> list[tuple[Window, bool]]:
        """The time spent open since the last call, and for each piece whether it begins an opening."""
        executed, self._executed = self._executed, []
        return executed

    def _catch_up(self, now: float, allowed: Flags | None) -> list[Window]:
        """Report what the last command has done by now, and return its windows that go on."""
        expired = now >= self._command.expires
        going_on = []
        for window in self._command.windows:
            nozzle, open_at, close_at = window
            over = expired or close_at <= now or allowed is None or not allowed[nozzle]
            start, end = max(open_at, self._reported[nozzle]), min(close_at, now, self._command.expires)
            if end - start > (0 if over else _LONGEST_PIECE):
                self._executed.append((Window(nozzle, start, end), start == open_at))
                self._reported[nozzle] = end
            if not over:
                going_on.append(window)
        return going_on

    def _join(self, requests: list[PulseRequest]) -> list[PulseRequest]:
        """Stretch one nozzle's requests to the shortest pulse, and join those that leave no time for a gap."""
        pulse = self._timing.min_pulse
        fitted = []
        for nozzle, open_at, close_at, earliest, latest in requests:
            short = max(pulse - (close_at - open_at), 0) / 2
            open_at = max(min(open_at - short, latest - pulse), earliest)
            fitted.append(
                PulseRequest(nozzle, open_at, min(max(close_at + short, open_at + pulse), latest), earliest, latest)
            )
        joined: list[PulseRequest] = []
        for request in sorted(fitted):
            last = joined[-1] if joined else None
            if last and request.earliest == last.earliest and request.open_at < last.close_at + self._timing.min_gap:
                joined[-1] = last._replace(close_at=max(last.close_at, request.close_at))
            else:
                joined.append(request)
        return joined

    def _continue(self, window: Window, requests: list[PulseRequest], arrival: float) -> Window:
        if window.close_at <= arrival:
            return window
        timing = self._timing
        close_at = max(arrival, window.open_at + timing.min_pulse)
        wet_until = max(window.open_at + timing.open_lead, close_at + timing.close_lead)
        for request in requests:
            # The plan shifts a little each time; a valve that has just opened is not closed for that.
            follows = request.close_at > window.open_at and request.open_at <= close_at + timing.min_gap
            # But it does not stay open over forbidden ground to reach the next weed.
            if follows and request.earliest + timing.open_lead <= wet_until + _SHIFT:
                close_at = max(close_at, request.close_at)
                break
        return Window(window.nozzle, window.open_at, close_at)

    def _begin(self, request: PulseRequest, last_close: float, arrival: float) -> Window | None:
        pulse = self._timing.min_pulse
        open_at = max(request.open_at, arrival, last_close + self._timing.min_gap)
        served = last_close > request.open_at
        if request.close_at - open_at <= (pulse if served else 0) or open_at + pulse > request.latest + 1e-6:
            return None
        return Window(request.nozzle, open_at, max(request.close_at, open_at + pulse))
