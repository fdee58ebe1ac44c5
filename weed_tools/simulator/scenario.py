"""What is simulated. The defaults are the reference scenario; lengths are metres and times seconds."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from weed_core.errors import WeedError
from weed_sprayer.description import Description, describe, read_description
from weed_sprayer.geometry.rig import Ridges, Rig

Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[float, Field(ge=0.005, le=1)]
Delay = Annotated[float, Field(ge=0, le=0.5)]
Speed = Annotated[float, Field(ge=0.25, le=8)]
Side = Annotated[float, Field(ge=-10, le=10)]
Cells = Annotated[int, Field(ge=2, le=512)]


class Scenario(Description):
    crop_rows: tuple[Side, ...] = Field(default=(-0.375, 0.375), max_length=32)
    crop_spacing: float = Field(default=0.3, ge=0.05, le=10)
    crop_diameter: tuple[Size, Size] = (0.10, 0.25)
    crop_margin: float = Field(default=0.02, ge=0, le=0.3)
    weeds_per_m2: float = Field(default=5, ge=0, le=500)
    weed_diameter: tuple[Size, Size] = (0.02, 0.10)
    ridges: Ridges | None = None

    nozzles: int = Field(default=25, ge=1, le=512)
    nozzle_pitch: Size = 0.04
    pattern_diameter: Size = 0.05
    valve_delay: tuple[Delay, Delay] = (0.013, 0.017)
    flight_time: Delay = 0.0
    min_pulse: float = Field(default=0.01, gt=0, le=0.5)

    cameras_y: tuple[Side, ...] = Field(default=(0.0,), min_length=1, max_length=16)
    camera_ahead: float = Field(default=0.8, ge=0.1, le=5)
    camera_height: float = Field(default=1.0, ge=0.3, le=3)
    view_width: float = Field(default=1.1, ge=0.2, le=2)
    view_length: float = Field(default=0.6, ge=0.2, le=2)
    mount_error_deg: float = Field(default=0.0, ge=-10, le=10)
    frame_rate: float = Field(default=30, ge=1, le=120)
    latency: tuple[Delay, Delay] = (0.02, 0.08)
    frames_lost: Share = 0.1

    missed: Share = 0.1
    wrong_class: Share = 0.02
    class_errors_stay: bool = False
    false_boxes: float = Field(default=0.1, ge=0, le=50)
    position_noise: float = Field(default=0.003, ge=0, le=0.1)
    mask_cells: tuple[Cells, Cells] = (52, 32)

    length: float = Field(default=200, ge=2, le=10_000)
    speed: tuple[Speed, Speed] = (0.5, 3.0)
    acceleration: float = Field(default=0.5, ge=0.05, le=4)
    driving: Literal["forward", "stop-and-go", "reversing"] = "forward"
    turn_share: float = Field(default=0.25, ge=0, le=0.9)
    turn_radius: float = Field(default=5.0, ge=1, le=1000)
    odometry_rate: float = Field(default=50, ge=10, le=200)
    odometry_error: float = Field(default=0.01, ge=0, le=0.2)

    # The lane-and-timer baseline, tuned for hit rate on the default scenario by bench/tune_baseline.py.
    baseline_zone: tuple[Share, Share] = (0.0, 1.0)
    baseline_distance: float = Field(default=0.5, ge=0, le=10)

    @model_validator(mode="after")
    def _makes_sense(self) -> Scenario:
        for name in ("crop_diameter", "weed_diameter", "valve_delay", "latency", "speed", "baseline_zone"):
            low, high = getattr(self, name)
            if low > high:
                raise ValueError(f"{name} is [lowest, highest]")
        if self.turn_share and self.turn_radius < self.half_width + 0.5:
            raise ValueError(f"turn_radius must be at least {self.half_width + 0.5:g} for a rig this wide")
        if self.weeds_per_m2 * self.length * 2 * self.half_width > 1e6:
            raise ValueError("length × width × weeds_per_m2 is more than a million weeds")
        return self

    @property
    def half_width(self) -> float:
        """Of the strip that is planted: all that the boom and the cameras pass over, in turns too."""
        seen = max(abs(y) for y in self.cameras_y) + self.view_width / 2
        return max(seen, self.nozzles * self.nozzle_pitch / 2) + 0.25

    @property
    def camera_z(self) -> float:
        return self.camera_height + (self.ridges.height if self.ridges else 0.0)

    def rig(self) -> Rig:
        """What the sprayer is told: nominal values, with none of the errors."""
        delay = sum(self.valve_delay) / 2
        content = {
            "cameras": {
                f"camera{index}": {"mount": {"x": self.camera_ahead, "y": y, "z": self.camera_z}}
                for index, y in enumerate(self.cameras_y)
            },
            "boom": {
                "nozzles": self.nozzles,
                "pitch": self.nozzle_pitch,
                "pattern_width": self.pattern_diameter,
                "flow_l_per_min": 0.1,
            },
            "timing": {
                "open_delay": delay,
                "close_delay": delay,
                "flight_time": self.flight_time,
                "min_pulse": self.min_pulse,
            },
            "speed": {"min": 0.2, "max": min(math.ceil(self.speed[1] * 1.15 * 2) / 2, 10)},
            "ground": {"ridges": self.ridges},
        }
        return describe(content, Rig, "the scenario's rig")


NAMED: dict[str, dict[str, Any]] = {
    "default": {},
    "stop-and-go": {"driving": "stop-and-go"},
    "reversing": {"driving": "reversing"},
    "ridges": {"ridges": {"y": (-0.375, 0.375), "height": 0.2, "top_width": 0.25, "base_width": 0.65}},
    "two-cameras": {"cameras_y": (0.25, -0.25), "view_width": 0.6},
    "mount-error": {"mount_error_deg": 1.0},
    "dense-weeds": {"weeds_per_m2": 50},
    "lasting-class-errors": {"class_errors_stay": True},
}


def load_scenario(name: str) -> Scenario:
    if name in NAMED:
        return Scenario.model_validate(NAMED[name])
    if not Path(name).exists():
        raise WeedError(f"scenario {name!r} is neither a file nor one of {', '.join(NAMED)}")
    return read_description(Path(name), Scenario)
