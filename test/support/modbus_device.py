"""A pymodbus server on loopback that behaves as an I/O module with one kind of watchdog, and records its coils."""

import asyncio
import struct
import time
from typing import NamedTuple

from background_server import BackgroundServer
from pymodbus import FramerType
from pymodbus.constants import ExcCodes
from pymodbus.pdu import ExceptionResponse
from pymodbus.pdu.bit_message import WriteSingleCoilRequest
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

COILS = 256
WAGO_TIME, WAGO_FUNCTIONS, WAGO_TRIGGER, WAGO_RUNNING, WAGO_STOP = 0x1000, 0x1001, 0x1003, 0x1006, 0x1008
TURCK_TIME = 0x1120
# For a valves node to which a busy machine is no fault.
PATIENT = {"reply_timeout": 2.0, "watchdog_timeout": 1.5, "max_command_age": 2.0, "realtime_priority": 0}
PATIENT |= {"estop_topics": ["none"]}


class Edge(NamedTuple):
    coil: int
    on: bool
    time: float  # time.time(), the clock of ROS's stamps
    by_watchdog: bool


class ModbusDevice(BackgroundServer):
    """`kind` is wago, turck, pulses, or deaf: one that takes a watchdog's settings and ignores them.

    A wago follows the 750-882's manual. With pulses, `pulse_byte` is where the board looks for the delay.
    """

    def __init__(self, kind="turck", on=(), framer=FramerType.SOCKET, pulse_byte="low"):
        self.pulse_byte = pulse_byte
        self.delay = 0.0  # s before each request is carried out, as behind a slow line
        self.requests_left = None  # after this many, refuse every request
        self.refused_coils = set()
        self.kind, self._framer = kind, framer
        self.on = frozenset(on)
        self.edges = []
        self.registers = {}
        self.refusing = False  # answer every request with "device failure"
        self.cut = False  # hear nothing, as with a cut cable
        self.timeouts = 0
        self._timers = {}

    def settings(self, **more):
        """The driver's parameters for this device."""
        own = {"driver": "modbus_tcp", "host": "127.0.0.1", "port": self.port, "watchdog": self.kind}
        return own | ({"pulse_byte": self.pulse_byte} if self.kind == "pulses" else {}) | more

    async def _listen(self):
        device = self

        class WriteOrPulse(WriteSingleCoilRequest):
            def x_decode(self, data):
                self.address, self._value = struct.unpack(">HH", data[:4])
                self.bits = [bool(self._value)]
                self.steps = int.from_bytes(data[2:4], "big" if device.pulse_byte == "low" else "little")

            decode = x_decode  # its name before pymodbus 3.16.3

            async def datastore_update(self, context, device_id):
                if device.kind == "pulses" and self.address >= 0x0200:
                    if refusal := await device._carry():
                        return ExceptionResponse(self.function_code, refusal)
                    device._pulse(self.address - 0x0200, self.steps * 0.1)
                    return self
                return await super().datastore_update(context, device_id)

        blocks = (
            [SimData(0, count=COILS, values=False, datatype=DataType.BITS)],
            [SimData(0, values=False, datatype=DataType.BITS)],
            [SimData(0x1000, count=0x200, datatype=DataType.REGISTERS)],
            [SimData(0, datatype=DataType.REGISTERS)],
        )
        self._server = ModbusTcpServer(
            SimDevice(1, blocks, action=self._access),
            framer=self._framer,
            address=("127.0.0.1", 0),
            custom_pdu=[WriteOrPulse],
        )
        await self._server.serve_forever(background=True)
        self.port = self._server.transport.sockets[0].getsockname()[1]

    async def _shut_down(self):
        await self._server.shutdown()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0)

    async def _carry(self):
        """A request's way to the device. Returns its refusal, if any."""
        if self.cut or self.delay:
            await asyncio.sleep(3600 if self.cut else self.delay)
        if self.refusing or self.requests_left == 0:
            return ExcCodes.DEVICE_FAILURE
        if self.requests_left:
            self.requests_left -= 1
        return None

    async def _access(self, function, start, address, count, memory, values):
        if function in (5, 6) and not values:  # pymodbus reads back for its reply
            return None
        if refusal := await self._carry():
            return refusal
        if function in (5, 15) and values:
            if self.registers.get(WAGO_RUNNING) == 2 or address in self.refused_coils:
                return ExcCodes.DEVICE_FAILURE
            for coil, value in enumerate(values, address):
                self._cancel(coil)
                self._switch(coil, value)
        elif function == 6 and values:
            if self.kind == "wago" and address in (WAGO_TIME, WAGO_FUNCTIONS) and self.registers.get(WAGO_RUNNING):
                return ExcCodes.ILLEGAL_VALUE
            self._store(address, values[0])
        elif function == 1:
            for word in range(COILS // 16):
                memory[word] = sum(1 << coil % 16 for coil in self.on if coil // 16 == word)
        elif function == 3:
            memory[address - start] = self.registers.get(address, 0)
        if self.kind == "turck" or self.registers.get(WAGO_FUNCTIONS, 0) >> (function - 1) & 1:
            self._feed()
        return None

    def _store(self, address, value):
        if self.kind == "deaf":
            return
        before, self.registers[address] = self.registers.get(address, 0), value
        if self.kind == "wago" and (address, value) == (WAGO_STOP, 0xAA55):
            self.registers[WAGO_RUNNING] = 0
            self._cancel("watchdog")
        if (
            self.kind == "wago"
            and address == WAGO_TRIGGER
            and value not in (0, before)
            and self.registers.get(WAGO_TIME)
        ):
            self.registers[WAGO_RUNNING] = 1
            self._feed()

    def _feed(self):
        if self.kind == "turck" and self.registers.get(TURCK_TIME):
            self._later("watchdog", self.registers[TURCK_TIME] / 1000, self._time_out)
        elif self.registers.get(WAGO_RUNNING) == 1:
            self._later("watchdog", self.registers[WAGO_TIME] / 10, self._time_out)

    def _time_out(self):
        self.timeouts += 1
        if self.kind == "wago":
            self.registers[WAGO_RUNNING] = 2
        for coil in self.on:
            self._switch(coil, False, by_watchdog=True)

    def _pulse(self, coil, length):
        self._switch(coil, True)
        self._later(coil, length, lambda: self._switch(coil, False))

    def _later(self, name, delay, action):
        self._cancel(name)
        self._timers[name] = self._loop.call_later(delay, action)

    def _cancel(self, name):
        if name in self._timers:
            self._timers.pop(name).cancel()

    def _switch(self, coil, on, by_watchdog=False):
        if on != (coil in self.on):
            self.edges.append(Edge(coil, on, time.time(), by_watchdog))
            self.on ^= {coil}
