"""Valves on GPIO pins, through gpiozero."""

from __future__ import annotations

import os
import time
from contextlib import ExitStack

from gpiozero import Device, Factory, OutputDevice
from gpiozero.pins.mock import MockFactory

from weed_core.errors import WeedError
from weed_sprayer.valves.claim import claim
from weed_sprayer.valves.driver import ValveDriver
from weed_sprayer.valves.settings import ValveSettings

SHORTEST_HEARTBEAT = 0.01  # s; switches can come faster than a watchdog relay's input follows


class GpioDriver(ValveDriver):
    """The heartbeat is toggled by `write`, never by a timer or PWM of its own, so that it stops when this does."""

    def __init__(self, settings: ValveSettings) -> None:
        if not settings.outputs:
            raise WeedError("the gpio driver needs outputs: each nozzle's GPIO (BCM) number")
        if settings.heartbeat_pin in settings.outputs:
            raise WeedError(f"GPIO {settings.heartbeat_pin} is both the heartbeat_pin and one of the outputs")
        if settings.watchdog != "none":
            raise WeedError("watchdog is for Modbus devices: on GPIO, wire a watchdog relay to heartbeat_pin")
        if settings.active_low is None:
            raise WeedError(
                "the gpio driver needs active_low, since a wrong guess opens every valve: "
                "true if a low level energises the relay, as on most relay boards, and false if a high one does"
            )
        super().__init__(settings)
        if settings.heartbeat_pin >= 0:
            self.watchdog = f"heartbeat on GPIO {settings.heartbeat_pin}"
        self._claimed = ExitStack()
        self._valves: list[OutputDevice] = []
        self._heartbeat: OutputDevice | None = None
        self._open: frozenset[int] = frozenset()
        self._last_beat = 0.0

    def connect(self) -> None:
        self._open = frozenset()
        # All are ours before any is driven.
        for pin in [*self.wiring, self.settings.heartbeat_pin] if self.watchdog else self.wiring:
            self._claimed.enter_context(claim(f"GPIO {pin}"))
        pins = self._open_pin_library()
        self._valves = [self._output(pins, pin, active_high=not self.settings.active_low) for pin in self.wiring]
        if self.watchdog:
            self._heartbeat = self._output(pins, self.settings.heartbeat_pin, active_high=True)

    def write(self, nozzles: frozenset[int]) -> frozenset[int]:
        for nozzle in self._open - nozzles:
            self._valves[nozzle].off()
        for nozzle in nozzles - self._open:
            self._valves[nozzle].on()
        self._open = nozzles
        now = time.monotonic()
        if self._heartbeat is not None and now - self._last_beat >= SHORTEST_HEARTBEAT:
            self._heartbeat.toggle()
            self._last_beat = now
        return nozzles

    def disconnect(self) -> None:
        self._claimed.close()

    def _open_pin_library(self) -> Factory:
        """Only lgpio has the kernel reserve a pin. The others that gpiozero falls back on write past any owner."""
        if os.environ.get("GPIOZERO_PIN_FACTORY") == "mock":
            Device.ensure_pin_factory()
        if isinstance(Device.pin_factory, MockFactory):
            return Device.pin_factory
        try:
            from gpiozero.pins.lgpio import LGPIOFactory

            pins = LGPIOFactory()
        except Exception as error:  # lgpio's own errors, and whatever reading the board's revision raises
            raise WeedError(
                f"gpiozero cannot use the pin library lgpio ({type(error).__name__}: {error}): it needs the lgpio "
                "package, access to /dev/gpiochip*, and a working folder that it can write in"
            ) from error
        self._claimed.callback(pins.close)
        return pins

    def _output(self, pins: Factory, pin: int, active_high: bool) -> OutputDevice:
        try:
            device = OutputDevice(pin, active_high=active_high, initial_value=False, pin_factory=pins)
        except Exception as error:
            raise WeedError(f"cannot take GPIO {pin}: {error}") from error
        self._claimed.enter_context(device)
        self._claimed.callback(device.off)  # a released pin may keep its last level
        return device
