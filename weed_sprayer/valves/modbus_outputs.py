"""Modbus coils, and the watchdogs that clear them when their master falls silent."""

from __future__ import annotations

import math
import time

from weed_core.errors import WeedError
from weed_sprayer.valves.driver import ALL_CLOSED, ValveDriver
from weed_sprayer.valves.modbus_link import ModbusLink
from weed_sprayer.valves.settings import ValveSettings


class Coils:
    """Plain coils, which stay as they were last written."""

    watchdog = ""
    proven = True
    refresh_period = ValveDriver.refresh_period

    def __init__(self, link: ModbusLink, settings: ValveSettings) -> None:
        self._link = link
        self._wiring = settings.wiring
        self._longest_wait = settings.max_switch_delay
        # One request for each run of consecutive coils: a coil in a gap may drive something else.
        self._runs: list[list[int]] = []
        for nozzle in sorted(range(len(self._wiring)), key=self._wiring.__getitem__):
            if self._runs and self._wiring[nozzle] == self._wiring[self._runs[-1][-1]] + 1:
                self._runs[-1].append(nozzle)
            else:
                self._runs.append([nozzle])

    def check_pace(self, request_time: float) -> None:
        """Refuse a link on which the valves would fall behind the plan."""
        self._check_wait((len(self._runs) - 1) * request_time, "use a higher baud_rate, or consecutive coils")

    def time_request(self) -> float:
        """The quickest of a few, since any one may be held up by something other than the link."""
        times = []
        for _ in range(3):
            started = time.monotonic()
            self.clear()
            times.append((time.monotonic() - started) / len(self._runs))
        return min(times)

    def start(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._write_all(ALL_CLOSED)

    def write(self, nozzles: frozenset[int]) -> frozenset[int]:
        self._write_all(nozzles)
        return nozzles

    def _write_all(self, nozzles: frozenset[int]) -> None:
        for run in self._runs:
            self._link.write_coils(self._wiring[run[0]], [nozzle in nozzles for nozzle in run])

    def _check_wait(self, wait: float, advice: str) -> None:
        if wait > self._longest_wait:
            raise WeedError(
                f"the link to {self._link.name} cannot keep up: a valve may wait {wait * 1000:.0f} ms for the others, "
                f"and max_switch_delay allows {self._longest_wait * 1000:g}; {advice}"
            )


def whole_steps(timeout: float, step: float) -> int:
    """Rounded down, so that the device is never slower to close than was asked."""
    steps = math.floor(timeout / step + 1e-9)
    if not 1 <= steps <= 0x7FFF:
        raise WeedError(f"this device cannot count a watchdog_timeout of {timeout:g} s in its steps of {step:g} s")
    return steps


class WatchedCoils(Coils):
    """Coils that the device clears after a silence, whose length is written to one register."""

    def __init__(self, link: ModbusLink, settings: ValveSettings, register: int, step: float) -> None:
        super().__init__(link, settings)
        self._register = register
        self._steps = whole_steps(settings.watchdog_timeout, step)
        self.watchdog = f"{settings.watchdog} watchdog, {self._steps * step * 1000:g} ms"

    def start(self) -> None:
        super().start()
        self._link.write_register(self._register, self._steps)
        self._expect(self._register, self._steps)

    def _expect(self, register: int, wanted: int) -> None:
        found = self._link.read_register(register)
        if found != wanted:
            raise WeedError(
                f"the watchdog of {self._link.name} is not running: register {register:#06x} reads {found}, "
                f"not {wanted}"
            )


class WagoCoils(WatchedCoils):
    """A WAGO 750 fieldbus coupler."""

    TIME, FUNCTIONS, TRIGGER, RUNNING, STOP = 0x1000, 0x1001, 0x1003, 0x1006, 0x1008
    RUN_OUT = 2  # in RUNNING
    ONLY_COIL_WRITES = 1 << 14  # function 15: another master's polling must not keep the valves open

    def __init__(self, link: ModbusLink, settings: ValveSettings) -> None:
        super().__init__(link, settings, self.TIME, step=0.1)

    def start(self) -> None:
        """The link may drop after any request, so the watchdog is never stopped while a coil may be on."""
        if self._link.read_register(self.RUNNING) == self.RUN_OUT:  # it then refuses coils
            self._trigger()
        self.clear()
        found = [self._link.read_register(register) for register in (self.TIME, self.FUNCTIONS, self.RUNNING)]
        if found != [self._steps, self.ONLY_COIL_WRITES, 1]:
            self._link.write_register(self.STOP, 0xAA55)  # a running one cannot be set
            super().start()
            self._link.write_register(self.FUNCTIONS, self.ONLY_COIL_WRITES)
            self._expect(self.FUNCTIONS, self.ONLY_COIL_WRITES)
            self._trigger()
            self._expect(self.RUNNING, 1)

    def _trigger(self) -> None:
        """Only a value unlike the one before starts the watchdog. Whatever that was, one of these two is."""
        for value in (1, 2):
            self._link.write_register(self.TRIGGER, value)
