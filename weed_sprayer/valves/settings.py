"""How the valves are wired: the parameters of the valves node, which `weedctl nozzles` reads too."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_NOZZLES = 1024

OutputNumber = Annotated[int, Field(ge=0, le=0xFFFF)]


class ValveSettings(BaseModel):
    """No address has a default, so nothing is switched that the user did not name."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    driver: str = Field(
        default="recording", description="recording, modbus_tcp, modbus_rtu, gpio, or your own module:Class"
    )
    driver_options: str = Field(default="", description="Free text for a driver of your own")
    nozzle_count: int = Field(
        default=0,
        ge=0,
        le=MAX_NOZZLES,
        description="Valves on consecutive coils from first_coil; 0 when outputs lists them",
    )
    first_coil: int = Field(default=0, ge=0, le=0xFFFF, description="Modbus address, from 0, of nozzle 0's coil")
    outputs: list[OutputNumber] = Field(
        default=[],
        max_length=MAX_NOZZLES,
        description="Each nozzle's Modbus coil or GPIO (BCM) number, in the rig's order",
    )

    host: str = Field(default="", description="Modbus TCP: the device's address")
    port: int = Field(default=0, ge=0, le=0xFFFF, description="Modbus TCP: the device's port, usually 502")
    serial_port: str = Field(default="", description="Modbus RTU: the serial device, such as /dev/ttyUSB0")
    baud_rate: int = Field(default=9600, ge=1200, le=4_000_000, description="Modbus RTU: speed of the line (bit/s)")
    parity: Literal["none", "even", "odd"] = Field(default="none", description="Modbus RTU: parity of the line")
    stop_bits: int = Field(default=1, ge=1, le=2, description="Modbus RTU: stop bits")
    unit_id: int = Field(default=1, ge=0, le=255, description="Modbus: the device's unit id")
    reply_timeout: float = Field(
        default=0.1, ge=0.005, le=5.0, description="Modbus: a slower reply is a driver error (s)"
    )

    watchdog: Literal["none", "wago", "turck", "register", "pulses"] = Field(
        default="none", description="Modbus: how the device closes the valves when this node falls silent"
    )
    watchdog_timeout: float = Field(
        default=0.1, ge=0.05, le=2.0, description="Modbus: silence after which the device closes the valves (s)"
    )
    watchdog_register: int = Field(
        default=-1, ge=-1, le=0xFFFF, description="With watchdog: register, the holding register that takes the timeout"
    )
    watchdog_step: float = Field(
        default=0.001, gt=0, le=1.0, description="With watchdog: register, that register's unit (s)"
    )
    pulse_byte: Literal["unknown", "low", "high"] = Field(
        default="unknown",
        description="With watchdog: pulses, required: the byte that takes the delay, as `weedctl nozzles` finds it",
    )
    max_switch_delay: float = Field(
        default=0.05,
        ge=0.001,
        le=1.0,
        description="Modbus: a link on which a valve may wait longer for the others' requests is refused (s)",
    )

    active_low: bool | None = Field(
        default=None, description="GPIO, required: true if a low level opens a valve, as on most relay boards"
    )
    heartbeat_pin: int = Field(
        default=-1, ge=-1, le=0xFFFF, description="GPIO: pin toggled for a watchdog relay; -1 for none"
    )

    allow_no_watchdog: bool = Field(
        default=False, description="Spray even though a crash or a cut cable leaves valves open"
    )
    max_command_age: float = Field(
        default=0.1, ge=0.01, le=2.0, description="Hardware refuses a command stamped further than this from now (s)"
    )
    max_lifetime: float = Field(
        default=0.2, ge=0.01, le=2.0, description="No command is obeyed for longer than this (s)"
    )
    # Weeds between two rows can run unbroken for 5 m, which takes 25 s at the example rig's least speed.
    max_open_time: float = Field(
        default=30.0,
        ge=0.1,
        le=600,
        description="In selective mode, a nozzle that is open this long latches a stop (s)",
    )

    @property
    def wiring(self) -> list[int]:
        """Each nozzle's coil or pin."""
        return self.outputs or list(range(self.first_coil, self.first_coil + self.nozzle_count))

    @model_validator(mode="after")
    def _check_outputs(self) -> ValveSettings:
        if len(set(self.outputs)) != len(self.outputs):
            raise ValueError("outputs names the same output for two nozzles")
        if self.outputs and self.nozzle_count not in (0, len(self.outputs)):
            raise ValueError(f"nozzle_count is {self.nozzle_count} but outputs lists {len(self.outputs)}")
        if self.outputs and self.first_coil:
            raise ValueError("set either outputs or first_coil: outputs are whole addresses, not offsets")
        if self.first_coil + self.nozzle_count > 0x10000:
            raise ValueError("first_coil and nozzle_count reach past coil 65535")
        return self
