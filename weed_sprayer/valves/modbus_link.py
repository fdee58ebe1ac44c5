"""The few Modbus requests that valves need, with every failure raised as one line."""

from __future__ import annotations

import logging
import socket
import struct
from collections.abc import Callable

from pymodbus import ModbusException
from pymodbus.client import ModbusSerialClient, ModbusTcpClient
from pymodbus.pdu import ModbusPDU
from pymodbus.pdu.bit_message import WriteSingleCoilRequest

from weed_core.errors import WeedError

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it logs, with frame dumps, what is also raised here

REFUSALS = {1: "unsupported function", 2: "no such address", 3: "value not allowed", 4: "device failure"}


class _CoilWord(WriteSingleCoilRequest):
    """Function 5 with any value, where the standard allows only on and off."""

    def x_encode(self) -> bytes:
        return struct.pack(">HH", self.address, self.registers[0])

    encode = x_encode  # its name before pymodbus 3.16.3


class ModbusLink:
    """One device on one connection."""

    def __init__(self, client: ModbusTcpClient | ModbusSerialClient, unit_id: int, name: str) -> None:
        self.name = name
        self._client = client
        self._unit_id = unit_id

    def open(self) -> None:
        if not self._client.connect():
            raise WeedError(f"cannot reach the Modbus device at {self.name}")
        if isinstance(self._client.socket, socket.socket):
            # Otherwise the kernel goes on sending after a close, and an old "open" arrives when the cable is mended.
            self._client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def close(self) -> None:
        self._client.close()

    def write_coils(self, address: int, values: list[bool]) -> None:
        self._ask(
            f"write coils {address} to {address + len(values) - 1}",
            lambda: self._client.write_coils(address, values, device_id=self._unit_id),
        )

    def write_coil_word(self, address: int, value: int) -> None:
        request = _CoilWord(dev_id=self._unit_id, address=address, registers=[value])
        self._ask(f"write coil {address:#06x}", lambda: self._client.execute(False, request))

    def read_coil(self, address: int) -> bool:
        return self._ask(
            f"read coil {address}", lambda: self._client.read_coils(address, device_id=self._unit_id)
        ).bits[0]

    def write_register(self, address: int, value: int) -> None:
        self._ask(
            f"write register {address:#06x}",
            lambda: self._client.write_register(address, value, device_id=self._unit_id),
        )

    def read_register(self, address: int) -> int:
        return self._ask(
            f"read register {address:#06x}",
            lambda: self._client.read_holding_registers(address, device_id=self._unit_id),
        ).registers[0]

    def _ask(self, what: str, request: Callable[[], ModbusPDU]) -> ModbusPDU:
        try:
            reply = request()
        except (ModbusException, OSError) as error:
            raise WeedError(f"no reply from the Modbus device at {self.name} when asked to {what}") from error
        if reply.isError():
            cause = REFUSALS.get(reply.exception_code, f"exception {reply.exception_code}")
            raise WeedError(f"the Modbus device at {self.name} refused to {what}: {cause}")
        return reply
