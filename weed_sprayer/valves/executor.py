"""Carries out spray commands on a driver, in a thread that does nothing else."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from weed_core.errors import WeedError
from weed_sprayer.valves.driver import ALL_CLOSED, ValveDriver
from weed_sprayer.valves.open_time import OpenTime
from weed_sprayer.valves.timetable import Timetable

FIRST_RETRY = 0.05  # s from connecting; after an error any later than this, the first retry is at once
RECONNECT_PAUSE = 0.15  # s on top of watchdog_timeout, so that attempts which fail cannot keep a watchdog fed
CLEAR_RUN = 0.003  # s before an edge in which no refresh starts, lest the edge wait for its reply
SENDER_MEMORY = 0.5  # s for which a sender counts as present after its last command
MAX_UNREPORTED_SWITCHES = 20_000


class ValveSwitch(NamedTuple):
    nozzle: int
    opened: bool
    time: float  # monotonic, when the device had accepted it


@dataclass(frozen=True)
class ValveReport:
    reason: str  # why commands are not carried out; empty when they are
    fault_count: int
    last_fault: str
    open_nozzles: frozenset[int]
    switches: list[ValveSwitch]


class ValveExecutor:
    """Valves are open only inside a window of the latest command, and only until that command expires.

    After a stop, a fault or a change of sender, nothing opens until a command with no windows has arrived.
    """

    def __init__(self, driver: ValveDriver) -> None:
        self.driver = driver
        self._settings = driver.settings
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._running = False
        self._connected = False
        self._timetable = Timetable()
        self._open = ALL_CLOSED
        self._switches: deque[ValveSwitch] = deque(maxlen=MAX_UNREPORTED_SWITCHES)
        self._open_time = OpenTime()
        self._limited = True
        self._sender: str | None = None
        self._heard_at = self._rivals_until = -math.inf
        self._stop = self._refusal = ""
        self._awaiting_idle = ""  # since what
        self._fault_count = 0
        self._last_fault = ""

    def start(self) -> int:
        """Close every valve and begin; returns the thread's native id. An absent device is tried until it is there."""
        self._running = True
        self._connect()
        self._thread = threading.Thread(target=self._run, name="valves", daemon=True)
        self._thread.start()
        return self._thread.native_id or 0

    def stop(self) -> None:
        """Close every valve and let go of the device."""
        with self._changed:
            self._running = False
            self._timetable = Timetable()
            self._changed.notify()
        if self._thread is not None:
            self._thread.join()
            self._thread = None

    def submit(
        self,
        nozzles: Sequence[int],
        open_at: Sequence[float],
        close_at: Sequence[float],
        *,
        nozzle_count: int,
        lifetime: float,
        age: float = 0.0,
        sender: str = "",
        limited: bool = True,
    ) -> None:
        """Replace the command. Its times count from its stamp, `age` seconds ago. A refused one closes all.

        `limited` holds its nozzles to max_open_time.
        """
        now = time.monotonic()
        origin = now - age
        try:
            self._check(nozzle_count, lifetime, age)
            expires = min(origin + lifetime, now + self._settings.max_lifetime)
            timetable = Timetable.from_windows(
                nozzles, open_at, close_at, nozzle_count=nozzle_count, origin=origin, expires=expires
            )
            refusal = ""
        except WeedError as error:
            timetable, refusal = Timetable(), f"the last command was refused: {error}"
        with self._changed:
            self._hear(sender, now)
            self._refusal, self._limited = refusal, limited
            if not limited:
                self._open_time.restart(now)
            if len(nozzles) == 0 and not self._obstacle():
                self._awaiting_idle = ""
            self._timetable = Timetable() if self._reason() else timetable
            self._changed.notify()

    def set_stop(self, reason: str) -> None:
        """Hold every valve closed for this reason, until it is empty."""
        with self._changed:
            self._stop = reason
            if reason:
                self._shut(reason)

    def notice_rivals(self, names: str) -> None:
        """Nothing says which of two senders is the right one, so neither is obeyed."""
        with self._changed:
            now = time.monotonic()
            if now >= self._rivals_until:
                self._latch(f"spray_command has more than one sender: {names}")
            self._rivals_until = now + SENDER_MEMORY

    def close_all(self) -> None:
        with self._changed:
            self._timetable = Timetable()
            self._changed.notify()

    def report(self) -> ValveReport:
        """The present state, and the switches since the previous report."""
        with self._changed:
            switches = list(self._switches)
            self._switches.clear()
            return ValveReport(self._reason(), self._fault_count, self._last_fault, self._open, switches)

    def _check(self, nozzle_count: int, lifetime: float, age: float) -> None:
        wired = len(self.driver.wiring)
        if wired and nozzle_count != wired:
            raise WeedError(f"it is for {nozzle_count} nozzles, but {wired} valves are wired")
        if not lifetime >= 0:
            raise WeedError(f"its lifetime is {lifetime:g} s")
        if self.driver.hardware and not abs(age) <= self._settings.max_command_age:
            when = "old" if age > 0 else "in the future"
            raise WeedError(f"its stamp is {abs(age):.2f} s {when} (a replay, or clocks that disagree)")

    def _hear(self, sender: str, now: float) -> None:
        if self._sender not in (None, sender):
            self._shut("a change of sender")
            if now - self._heard_at < SENDER_MEMORY:
                self.notice_rivals(" and ".join(name or "one with no name" for name in (self._sender, sender)))
        self._sender, self._heard_at = sender, now

    def _shut(self, cause: str) -> None:
        self._awaiting_idle = cause
        self.close_all()

    def _latch(self, fault: str) -> None:
        """The count tells the sprayer, which then needs arming again."""
        self._fault_count += 1
        self._last_fault = fault
        self._shut(fault)

    def _obstacle(self) -> str:
        if not self._running:
            return "the valves are stopped"
        if not self._connected or time.monotonic() < self._rivals_until:
            return self._last_fault
        return self.driver.objection() or self._stop or self._refusal

    def _reason(self) -> str:
        waiting = (
            self._awaiting_idle and f"closed until a command with no windows arrives (cause: {self._awaiting_idle})"
        )
        return self._obstacle() or waiting

    def _run(self) -> None:
        pause = self._settings.watchdog_timeout + RECONNECT_PAUSE
        while self._running:
            retry_at = time.monotonic() + (FIRST_RETRY if self._connected else pause)
            if self._connected:
                self._follow_commands()
            if not self._connected:
                with self._changed:
                    self._changed.wait_for(lambda: not self._running, retry_at - time.monotonic())
                self._connect()  # also when stopping: connecting closes the valves
        self._disconnect()

    def _follow_commands(self) -> None:
        """Returns after a driver error, or when stopped with every valve closed."""
        refresh_at = 0.0
        try:
            while self._running or self._open:
                wanted = self._wait_for_work(refresh_at)
                refresh_at = time.monotonic() + self.driver.refresh_period
                self._record(self.driver.write(wanted))
        except Exception as error:  # a user's driver may raise anything, and the valves must still close
            self._fail(error)

    def _wait_for_work(self, refresh_at: float) -> frozenset[int]:
        with self._changed:
            while True:
                now = time.monotonic()
                wanted = self._timetable.open_nozzles(now)
                edge = self._timetable.next_change(now)
                wake = edge if edge < refresh_at + CLEAR_RUN else refresh_at
                if wanted != self._open or now >= wake or not self._running:
                    return wanted
                self._changed.wait(wake - time.monotonic())

    def _record(self, now_open: frozenset[int]) -> None:
        now = time.monotonic()
        with self._changed:
            for nozzle in sorted(now_open ^ self._open):
                self._switches.append(ValveSwitch(nozzle, nozzle in now_open, now))
                self._open_time.switch(now, nozzle, nozzle in now_open)
            self._open, limit = now_open, self._settings.max_open_time
            if (
                self._limited
                and not self._awaiting_idle
                and (late := self._open_time.longer_than(now, limit, now_open))
            ):
                self._latch(f"nozzle {late[0]} stayed open for {limit:g} s (max_open_time) in selective mode")

    def _connect(self) -> None:
        try:
            self.driver.connect()
        except Exception as error:
            self._fail(error)
        else:
            self._record(ALL_CLOSED)
            self._connected = True

    def _fail(self, error: Exception) -> None:
        fault = str(error) if isinstance(error, WeedError) else f"{type(error).__name__}: {error}"
        with self._changed:
            if self._connected:
                self._latch(fault)
            self._connected, self._last_fault = False, fault
        self._disconnect()

    def _disconnect(self) -> None:
        with suppress(Exception):  # the device has failed already, or is being left
            self.driver.disconnect()
        self._connected = False
