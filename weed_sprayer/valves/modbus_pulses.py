"""Relay boards with Waveshare's "flash on" command, on which a relay is only ever turned on for a time."""

from __future__ import annotations

import time
from dataclasses import dataclass

from weed_core.errors import WeedError
from weed_sprayer.valves.modbus_link import ModbusLink
from weed_sprayer.valves.modbus_outputs import Coils, whole_steps
from weed_sprayer.valves.settings import ValveSettings

PULSE_COILS = 0x0200
STEP = 0.1  # s
IDLE_CHECK = 0.1  # s between requests while all is closed, so that a cut cable is noticed
RENEW_AT = 0.6  # the share of a pulse that is left when it is renewed
TRIAL_TIME = 4 * STEP  # s of one opening in which a trial reaches its verdict


@dataclass
class _Trial:
    """A pulse of one step that is left to run out, while its relay is read back."""

    nozzle: int
    accepted: float
    seen_on: bool = False

    def is_due(self, now: float) -> bool:
        """Most openings are over before half a step, and are not held up by a read."""
        return now - self.accepted >= (STEP if self.seen_on else STEP / 2)


class PulsedCoils(Coils):
    """Every edge of every relay takes a request of its own.

    Some boards read the delay from the other byte, which makes 0.1 s into 25.6 s. So until one pulse has been seen to
    end, an opening begins with a trial. None is opened for that purpose, which would spray unasked.
    """

    refresh_period = 0.005

    def __init__(self, link: ModbusLink, settings: ValveSettings) -> None:
        super().__init__(link, settings)
        if max(self._wiring) >= 0xFF:
            raise WeedError("boards with timed pulses number their relays from 0 to 254: check outputs and first_coil")
        self._steps = whole_steps(settings.watchdog_timeout, STEP)
        self._high_byte = settings.pulse_byte == "high"
        self.watchdog = f"timed pulses, {self._steps * STEP * 1000:g} ms"
        self.proven = False
        self._trial: _Trial | None = None
        self._pulse_ends: dict[int, float] = {}
        self._last_cleared = 0.0

    def check_pace(self, request_time: float) -> None:
        needed = len(self._wiring) * request_time
        self._check_wait(needed - request_time, "use a higher baud_rate, fewer relays, or a module with a watchdog")
        if needed > RENEW_AT * self._steps * STEP:
            raise WeedError(
                f"the link to {self._link.name} cannot keep up: renewing every pulse takes {needed * 1000:.0f} ms, "
                "so some would end early. Raise watchdog_timeout to twice that, or more"
            )

    def start(self) -> None:
        self.proven = False
        self._close_all()

    def write(self, nozzles: frozenset[int]) -> frozenset[int]:
        """One request a call, closing first: opening many must not hold up closing one."""
        now = time.monotonic()
        if self._trial and self._trial.nozzle not in nozzles:
            self._trial = None
        if not nozzles:
            if self._pulse_ends or now - self._last_cleared >= IDLE_CHECK:
                self._close_all()
        elif unwanted := self._pulse_ends.keys() - nozzles:
            self._link.write_coil_word(self._wiring[min(unwanted)], 0)
            del self._pulse_ends[min(unwanted)]
        elif self._trial and self._trial.is_due(now):
            self._watch(self._trial, now)
        elif due := [each for each in nozzles if self._is_due(each, now)]:
            self._pulse(min(due, key=lambda each: self._pulse_ends.get(each, 0.0)), now)
        now = time.monotonic()
        return frozenset(nozzle for nozzle, end in self._pulse_ends.items() if end > now)

    def _close_all(self) -> None:
        self._last_cleared = time.monotonic()
        self.clear()
        self._pulse_ends, self._trial = {}, None

    def _is_due(self, nozzle: int, now: float) -> bool:
        on_trial = self._trial is not None and self._trial.nozzle == nozzle
        return not on_trial and self._pulse_ends.get(nozzle, 0.0) - now < RENEW_AT * self._steps * STEP

    def _pulse(self, nozzle: int, now: float) -> None:
        trying = not self.proven and self._trial is None
        steps = 1 if trying else self._steps
        self._link.write_coil_word(PULSE_COILS + self._wiring[nozzle], steps << 8 if self._high_byte else steps)
        self._pulse_ends[nozzle] = now + steps * STEP
        if trying:
            self._trial = _Trial(nozzle, time.monotonic())

    def _watch(self, trial: _Trial, now: float) -> None:
        if not self._link.read_coil(self._wiring[trial.nozzle]):
            self.proven, self._trial = trial.seen_on, None
        elif now - trial.accepted > 2 * STEP:  # a board may round up to its next tick
            raise WeedError(
                f"a pulse of {STEP:g} s did not end on {self._link.name}, so a crash would leave valves open: "
                f"try pulse_byte: {'low' if self._high_byte else 'high'}"
            )
        trial.seen_on = True
