"""The interface of a valve driver, and how one is chosen."""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod

from weed_core.errors import WeedError
from weed_sprayer.valves.settings import ValveSettings

ALL_CLOSED: frozenset[int] = frozenset()

NO_WATCHDOG = (
    "nothing would close the valves after a crash or a cut cable: "
    "set watchdog (Modbus) or heartbeat_pin (GPIO), or accept the risk with allow_no_watchdog"
)

BUILT_IN = {
    "recording": "weed_sprayer.valves.driver:RecordingDriver",
    "modbus_tcp": "weed_sprayer.valves.modbus:ModbusTcpDriver",
    "modbus_rtu": "weed_sprayer.valves.modbus:ModbusRtuDriver",
    "gpio": "weed_sprayer.valves.gpio:GpioDriver",
}


class ValveDriver(ABC):
    """Switches valves. One thread calls it, and any exception that it raises is a driver error.

    The constructor checks the settings and touches no device.
    """

    hardware = True
    #: What closes the valves when `write` stops being called; empty when nothing does.
    watchdog = ""
    #: `write` is called at least this often, in seconds, changed or not, which is what feeds a watchdog.
    refresh_period = 0.02
    #: By how much the link delays every switch, in seconds.
    write_time = 0.0

    def __init__(self, settings: ValveSettings) -> None:
        self.settings = settings
        self.wiring = settings.wiring
        if self.hardware and not self.wiring:
            raise WeedError(f"the {settings.driver} driver needs to know its valves: set outputs or nozzle_count")

    @property
    def on_trial(self) -> bool:
        """Whether the watchdog can be seen to work only once a valve has been open, and has not been yet."""
        return False

    def objection(self) -> str:
        """Why these settings let no valve be opened; empty when they do."""
        return NO_WATCHDOG if self.hardware and not self.watchdog and not self.settings.allow_no_watchdog else ""

    @abstractmethod
    def connect(self) -> None:
        """Open the device with every valve closed and its watchdog running. Called again after an error."""

    @abstractmethod
    def write(self, nozzles: frozenset[int]) -> frozenset[int]:
        """Open these nozzles, close all others, and return those now open.

        A slow device may do only the most urgent part: it is called again at once until the two agree.
        """

    @abstractmethod
    def disconnect(self) -> None:
        """Let go of the device, in whatever state a failed `connect` or `write` left it."""


class RecordingDriver(ValveDriver):
    """Switches nothing, so that the executor's record of switches is all that happens."""

    hardware = False
    refresh_period = 1.0

    def connect(self) -> None:
        pass

    def write(self, nozzles: frozenset[int]) -> frozenset[int]:
        return nozzles

    def disconnect(self) -> None:
        pass


def create_driver(settings: ValveSettings) -> ValveDriver:
    """The driver that the settings name, not yet connected."""
    module_name, _, class_name = BUILT_IN.get(settings.driver, settings.driver).partition(":")
    if not module_name or not class_name:
        raise WeedError(f"unknown valve driver {settings.driver!r}: use {', '.join(BUILT_IN)}, or module:Class")
    try:
        driver_class = getattr(importlib.import_module(module_name), class_name)
    except (ImportError, AttributeError) as error:
        raise WeedError(f"cannot load the valve driver {settings.driver!r}: {error}") from error
    if not (isinstance(driver_class, type) and issubclass(driver_class, ValveDriver)):
        raise WeedError(f"{settings.driver!r} is not a subclass of weed_sprayer.valves.driver.ValveDriver")
    return driver_class(settings)
