"""Valves on the coils of a Modbus TCP or RTU device, through pymodbus."""

from __future__ import annotations

import socket

from pymodbus.client import ModbusSerialClient, ModbusTcpClient

from weed_core.errors import WeedError
from weed_sprayer.valves.claim import claim
from weed_sprayer.valves.driver import ValveDriver
from weed_sprayer.valves.modbus_link import ModbusLink
from weed_sprayer.valves.modbus_outputs import Coils, WagoCoils, WatchedCoils
from weed_sprayer.valves.modbus_pulses import PulsedCoils
from weed_sprayer.valves.settings import ValveSettings

UNCHECKED_PULSES = (
    "some relay boards keep a pulse on 256 times as long as asked: "
    "run `weedctl nozzles fire` with water, and set the pulse_byte that it names"
)


def _create_outputs(link: ModbusLink, settings: ValveSettings) -> Coils:
    if settings.watchdog == "wago":
        return WagoCoils(link, settings)
    if settings.watchdog == "turck":
        return WatchedCoils(link, settings, register=0x1120, step=0.001)
    if settings.watchdog == "register":
        if settings.watchdog_register < 0:
            raise WeedError("watchdog: register needs watchdog_register, and its unit in watchdog_step")
        return WatchedCoils(link, settings, settings.watchdog_register, settings.watchdog_step)
    if settings.watchdog == "pulses":
        return PulsedCoils(link, settings)
    return Coils(link, settings)


class ModbusDriver(ValveDriver):
    """No request is retried: by then its coils would be late."""

    def __init__(self, settings: ValveSettings, client: ModbusTcpClient | ModbusSerialClient, name: str) -> None:
        super().__init__(settings)
        if settings.active_low:
            raise WeedError("active_low is for GPIO: a Modbus device clears its coils when it fails or restarts")
        self._link = ModbusLink(client, settings.unit_id, name)
        self._outputs = _create_outputs(self._link, settings)
        self.watchdog = self._outputs.watchdog
        self.refresh_period = self._outputs.refresh_period

    @property
    def on_trial(self) -> bool:
        return not self._outputs.proven

    def objection(self) -> str:
        if self.settings.watchdog == "pulses" and self.settings.pulse_byte == "unknown":
            return UNCHECKED_PULSES
        return super().objection()

    def connect(self) -> None:
        self._link.open()
        self._outputs.start()
        # Measured too, because a TCP device may be a gateway to a slow serial line.
        self.write_time = self._outputs.time_request()
        self._outputs.check_pace(self.write_time)

    def write(self, nozzles: frozenset[int]) -> frozenset[int]:
        return self._outputs.write(nozzles)

    def disconnect(self) -> None:
        self._link.close()


class ModbusTcpDriver(ModbusDriver):
    def __init__(self, settings: ValveSettings) -> None:
        if not settings.host or not settings.port:
            raise WeedError("the modbus_tcp driver needs the device's host and port (usually 502)")
        client = ModbusTcpClient(settings.host, port=settings.port, timeout=settings.reply_timeout, retries=0)
        super().__init__(settings, client, f"{settings.host}:{settings.port}")
        self._claim: socket.socket | None = None

    def connect(self) -> None:
        # A second master would fight over the coils, and feed the watchdog when the first has died. A serial port is
        # exclusive by itself.
        self._claim = claim(f"{self._link.name}, unit {self.settings.unit_id}")
        super().connect()

    def disconnect(self) -> None:
        super().disconnect()
        if self._claim is not None:
            self._claim.close()


class ModbusRtuDriver(ModbusDriver):
    def __init__(self, settings: ValveSettings) -> None:
        if not settings.serial_port:
            raise WeedError("the modbus_rtu driver needs serial_port, such as /dev/ttyUSB0")
        if settings.unit_id == 0:
            raise WeedError("unit_id 0 would switch every device on the serial line: give the board's own id")
        client = ModbusSerialClient(
            settings.serial_port,
            baudrate=settings.baud_rate,
            parity=settings.parity[0].upper(),
            stopbits=settings.stop_bits,
            timeout=settings.reply_timeout,
            retries=0,
        )
        super().__init__(settings, client, settings.serial_port)
        # A request and its reply are 8 bytes or more each, and the line rests after both: 3.5 bytes, 1.75 ms at least.
        byte_time = (9 + (settings.parity != "none") + settings.stop_bits) / settings.baud_rate
        self._outputs.check_pace(2 * (8 * byte_time + max(3.5 * byte_time, 0.00175)))
