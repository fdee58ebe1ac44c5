"""The machine: where its cameras and nozzles are, and how its valves behave.

Positions are metres in the odometry's child frame (x forward, y left, z up); times are seconds.
"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, StringConstraints, model_validator

from weed_core.resources import shipped_config
from weed_sprayer.arrays import Floats
from weed_sprayer.description import Description, read_description

Position = Annotated[float, Field(ge=-10, le=10)]
Delay = Annotated[float, Field(ge=0, le=0.5)]
CameraName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,62}$")]

# The optical axes (right, down, along the view) of a camera that looks straight down, the image's top forward.
_LOOKING_DOWN = np.array([[0.0, -1.0, 0.0], [-1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])


class Mount(Description):
    """A camera's optical centre, and its turn away from looking straight down with the image's top forward."""

    x: Position
    y: Position
    z: Position
    roll_deg: float = Field(0.0, ge=-180, le=180, description="About x: positive looks to the left")
    pitch_deg: float = Field(0.0, ge=-90, le=90, description="About y: positive looks backward")
    yaw_deg: float = Field(0.0, ge=-360, le=360, description="About z: positive turns the image's top to the left")

    @property
    def position(self) -> Floats:
        return np.array([self.x, self.y, self.z])

    @property
    def rotation(self) -> Floats:
        """Turns a direction in the optical frame into the vehicle's frame."""
        angles = np.radians([self.roll_deg, self.pitch_deg, self.yaw_deg])
        (cr, cp, cy), (sr, sp, sy) = np.cos(angles), np.sin(angles)
        roll = np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])
        pitch = np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
        yaw = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
        return yaw @ pitch @ roll @ _LOOKING_DOWN

    @classmethod
    def from_pose(cls, rotation: Floats, position: Floats) -> Mount:
        """From the optical frame's pose in the vehicle's frame, as tf or a calibration gives it."""
        turn = rotation @ _LOOKING_DOWN.T
        roll, pitch, yaw = np.degrees(
            np.arctan2([turn[2, 1], -turn[2, 0], turn[1, 0]], [turn[2, 2], np.hypot(*turn[2, 1:]), turn[0, 0]])
        ).tolist()
        x, y, z = np.ravel(position).tolist()
        return cls(x=x, y=y, z=z, roll_deg=roll, pitch_deg=pitch, yaw_deg=yaw)


class Travel(Description):
    """What makes a camera's measure of the travel agree with the odometry's on firm ground."""

    ratio: float = Field(ge=0.8, le=1.25, description="The odometry's distance over the camera's")
    turn_deg: float = Field(
        0.0, ge=-10, le=10, description="To the left, from the camera's direction to straight ahead"
    )


class Camera(Description):
    mount: Mount | None = Field(None, description="Left out, it comes from /tf_static")
    field_of_view_deg: float | None = Field(
        None,
        ge=5,
        le=150,
        description="Across the image's width. Stands in for a calibration, but not with real valves",
    )
    travel: Travel | None = Field(None, description="`weedctl calibrate travel` measures it")


class Boom(Description):
    """A straight row of nozzles across the vehicle. Nozzle 0 is the leftmost."""

    x: Position = 0.0
    y: Position = 0.0
    nozzles: int = Field(ge=1, le=512)
    pitch: float = Field(ge=0.005, le=1)
    pattern_width: float = Field(ge=0.005, le=1, description="Of one nozzle's spray on the ground, across the boom")
    pattern_length: float | None = Field(None, ge=0.005, le=1, description="Along the travel; left out, it is round")
    flow_l_per_min: float = Field(gt=0, le=20, description="Through one open nozzle")

    @model_validator(mode="after")
    def _fits_a_vehicle(self) -> Boom:
        if self.width > 20:
            raise ValueError(f"nozzles × pitch is {self.width:g} m, and at most 20 m is supported")
        return self

    @property
    def width(self) -> float:
        return self.nozzles * self.pitch

    @property
    def nozzle_y(self) -> Floats:
        return self.y + self.pitch * ((self.nozzles - 1) / 2 - np.arange(self.nozzles, dtype=float))

    @property
    def pattern_radii(self) -> tuple[float, float]:
        """Along the travel and across it."""
        return (self.pattern_length or self.pattern_width) / 2, self.pattern_width / 2

    def dose(self, speed: float) -> float:
        """Litres a hectare under open nozzles."""
        return self.flow_l_per_min / 60 / (speed * self.pitch) * 10_000


class Timing(Description):
    open_delay: Delay = Field(description="From energising a valve to spray leaving the nozzle")
    close_delay: Delay
    flight_time: Delay = Field(0.0, description="From the nozzle to the ground")
    min_pulse: float = Field(gt=0, le=0.5, description="The shortest time for which a valve may be energised")
    min_gap: Delay = Field(0.005, description="The shortest rest between two pulses")
    command_latency: float = Field(0.005, ge=0, le=0.05, description="For a command to reach the valves node")

    @property
    def open_lead(self) -> float:
        """From energising a valve to spray on the ground."""
        return self.open_delay + self.flight_time

    @property
    def close_lead(self) -> float:
        return self.close_delay + self.flight_time


class SpeedRange(Description):
    min: float = Field(ge=0.02, le=10)
    max: float = Field(ge=0.02, le=10)

    @model_validator(mode="after")
    def _ordered(self) -> SpeedRange:
        if self.min >= self.max:
            raise ValueError("min must be below max")
        return self


class Ridges(Description):
    """Ridges that run along the travel, with straight flanks."""

    y: tuple[Position, ...] = Field(min_length=1, max_length=64, description="Of each ridge's centre")
    height: float = Field(gt=0, le=1)
    top_width: float = Field(ge=0, le=5)
    base_width: float = Field(gt=0, le=5)

    @model_validator(mode="after")
    def _narrows_upward(self) -> Ridges:
        if self.base_width <= self.top_width:
            raise ValueError("base_width must be above top_width")
        return self

    def height_at(self, y: Floats) -> Floats:
        from_centre = np.abs(y[..., None] - np.array(self.y)).min(axis=-1)
        return np.interp(from_centre, [self.top_width / 2, self.base_width / 2], [self.height, 0.0])


class Ground(Description):
    z: Position = Field(0.0, description="Of the soil, or of the furrows between ridges")
    ridges: Ridges | None = None

    @property
    def top(self) -> float:
        return self.z + (self.ridges.height if self.ridges else 0.0)


class Rig(Description):
    version: int = Field(1, ge=1, le=1)
    example: bool = Field(False, description="An example describes no real machine, so it cannot arm real valves")
    cameras: dict[CameraName, Camera] = Field(min_length=1, max_length=16)
    boom: Boom
    timing: Timing
    speed: SpeedRange
    ground: Ground = Field(default_factory=lambda: Ground.model_validate({}))

    @model_validator(mode="after")
    def _cameras_are_above_the_ground(self) -> Rig:
        for name, camera in self.cameras.items():
            if camera.mount and camera.mount.z < self.ground.top + 0.05:
                raise ValueError(f"cameras.{name}.mount.z is not above the ground, whose top is at {self.ground.top:g}")
        return self


def example_rig_path() -> Path:
    return shipped_config() / "example_rig.yaml"


def load_rig(path: str | Path = "") -> Rig:
    """Read a rig file; with no path, the example."""
    return read_description(Path(path).expanduser() if path else example_rig_path(), Rig)
