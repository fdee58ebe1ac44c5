"""Opening nozzles by hand, under the same expiry and watchdog as in the field."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from weed_core.errors import WeedError
from weed_sprayer.command import LIFETIME
from weed_sprayer.valves.driver import ValveDriver
from weed_sprayer.valves.executor import ValveExecutor

RENEWAL = 0.02  # s


class ManualValves:
    """`wait` passes so many seconds, and raises if the valves must close."""

    def __init__(self, executor: ValveExecutor, wait: Callable[[float], None]) -> None:
        self._executor, self._wait = executor, wait

    def hold(self, nozzles: Sequence[int], seconds: float) -> None:
        """Keep these open, and all others closed, for so long."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            count, wired = len(nozzles), len(self._executor.driver.wiring)
            self._executor.submit(
                nozzles, [0.0] * count, [left] * count, nozzle_count=wired, lifetime=LIFETIME, limited=False
            )
            self._wait(min(left, RENEWAL))
            self.check()

    def check(self) -> None:
        report = self._executor.report()
        if report.fault_count or report.reason:
            raise WeedError(report.last_fault or report.reason)


@contextmanager
def manual_valves(driver: ValveDriver, wait: Callable[[float], None]) -> Iterator[ManualValves]:
    executor = ValveExecutor(driver)
    valves = ManualValves(executor, wait)
    executor.start()
    try:
        valves.check()
        wait(0)  # connecting takes time
        yield valves
    finally:
        executor.stop()
    if (report := executor.report()).fault_count:
        raise WeedError(report.last_fault)
