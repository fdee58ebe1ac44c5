"""What is simulated. The defaults are the reference scenario; lengths are metres and times seconds."""

from __future__ import annotations

import contextlib
import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from weed_core.errors import WeedError
from weed_core.yaml_files import read_yaml
from weed_sprayer.description import MAX_FILE_BYTES, Description, describe, read_description
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import Ridges, Rig, load_rig

_FOCAL = 1000.0  # pixels

Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[float, Field(ge=0.005, le=1)]
Delay = Annotated[float, Field(ge=0, le=0.5)]
Speed = Annotated[float, Field(ge=0.25, le=8)]
Side = Annotated[float, Field(ge=-10, le=10)]
Slip = Annotated[float, Field(ge=-0.5, le=2)]
Hertz = Annotated[float, Field(gt=0, le=20)]
Cells = Annotated[int, Field(ge=2, le=512)]


class Scenario(Description):
    crop_rows: tuple[Side, ...] = Field(default=(-0.375, 0.375), max_length=32)
    crop_spacing: float = Field(default=0.3, ge=0.05, le=10)
    crop_diameter: tuple[Size, Size] = (0.10, 0.25)
    crop_margin: float = Field(default=0.02, ge=0, le=0.3)
    crop_height: float = Field(default=0, ge=0, le=1)
    canopy_height: float = Field(default=0, ge=0, le=1)
    weeds_per_m2: float = Field(default=5, ge=0, le=500)
    weed_diameter: tuple[Size, Size] = (0.02, 0.10)
    ridges: Ridges | None = None
    soil_relief: float = Field(default=0, ge=0, le=0.05)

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
    rendered: bool = False
    exposure: float = Field(default=0.002, ge=0, le=0.05)
    stamp_lag: float = Field(default=0, ge=-0.3, le=0.3)
    bounce_pitch_deg: float = Field(default=0, ge=0, le=10)
    bounce_height: float = Field(default=0, ge=0, le=0.2)
    bounce_hz: tuple[Hertz, Hertz] = (1.0, 2.0)
    height_error: float = Field(default=0, ge=-0.15, le=0.15)
    travel_calibrated: bool = False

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
    odometry_rate: float = Field(default=50, ge=1, le=200)
    odometry_error: float = Field(default=0.01, ge=0, le=0.2)
    motion: Literal["odometry", "twist", "camera"] = "odometry"
    twist: Literal["whole", "speed", "none"] = "whole"
    slip: tuple[Slip, Slip] = (0.0, 0.0)
    slip_in_acceleration: float = Field(default=0, ge=0, le=0.2)
    heading_error_deg: float = Field(default=0, ge=-20, le=20)
    pose_noise: float = Field(default=0, ge=0, le=0.2)
    settling: float = Field(default=0, ge=0, le=100)

    # The lane-and-timer baseline, tuned for hit rate on the default scenario by bench/tune_baseline.py.
    baseline_zone: tuple[Share, Share] = (0.0, 1.0)
    baseline_distance: float = Field(default=0.5, ge=0, le=10)

    @model_validator(mode="after")
    def _makes_sense(self) -> Scenario:
        for name in (
            "crop_diameter",
            "weed_diameter",
            "valve_delay",
            "latency",
            "speed",
            "baseline_zone",
            "slip",
            "bounce_hz",
        ):
            low, high = getattr(self, name)
            if low > high:
                raise ValueError(f"{name} is [lowest, highest]")
        if self.motion == "camera" and not self.rendered:
            raise ValueError("motion: camera needs rendered: true")
        if self.settling >= self.length:
            raise ValueError("settling leaves nothing of the length to score")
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

    def lens(self, camera: str) -> Lens:
        """A rig that states its field of view gets a picture of 16 to 9."""
        if field_of_view := self.rig().cameras[camera].field_of_view_deg:
            return Lens.ideal(1120, 630, field_of_view)
        width, height = (round(side / self.camera_height * _FOCAL) for side in (self.view_width, self.view_length))
        return Lens(width, height, (_FOCAL, 0, (width - 1) / 2, 0, _FOCAL, (height - 1) / 2, 0, 0, 1))

    def rig(self) -> Rig:
        """What the sprayer is told: nominal values, with none of the errors."""
        travel = {"ratio": 1 / (1 + self.height_error)} if self.travel_calibrated else None
        delay = sum(self.valve_delay) / 2
        content = {
            "cameras": {
                f"camera{index}": {"mount": {"x": self.camera_ahead, "y": y, "z": self.camera_z}, "travel": travel}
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


class OnRig(Scenario):
    """A user's rig takes the place of the boom, the valves, the cameras and the ridges."""

    user_rig: Rig

    def rig(self) -> Rig:
        return self.user_rig


_BOUNCE = {"bounce_pitch_deg": 2, "bounce_height": 0.05}
# These run on rendered ground, and are scored after the distance in which the estimate of motion may settle.
FAULTS: dict[str, dict[str, Any]] = {
    "rendered": {},
    "slip-3": {"slip": (0.03, 0.03)},
    "slip-5": {"slip": (0.05, 0.05)},
    "slip-10": {"slip": (0.1, 0.1)},
    "varying-slip": {"slip": (0, 0.1)},
    "bounce": _BOUNCE,
    "late-stamps": {"stamp_lag": 0.03},
    "crop-20": {"crop_height": 0.2},
    "crop-30": {"crop_height": 0.3},
    "noisy-poses": {"pose_noise": 0.015},
    "slow-odometry": {"odometry_rate": 5},
    "all-at-once": {"slip": (0.05, 0.05), "crop_height": 0.2, **_BOUNCE},
    "canopy": {"canopy_height": 0.3, "odometry_error": 0},
    "wrong-height": {"height_error": 0.05, "travel_calibrated": True, "odometry_error": 0},
    "heading-off": {"heading_error_deg": 3},
    "gnss": {"pose_noise": 0.015, "odometry_rate": 10, "twist": "none"},
    "wheel-sensor": {"motion": "twist", "twist": "speed", "slip": (0.05, 0.05)},
    "camera-only": {"motion": "camera"},
    "camera-only-rough": {"motion": "camera", "soil_relief": 0.01, **_BOUNCE},
}
NAMED: dict[str, dict[str, Any]] = {
    "default": {},
    "stop-and-go": {"driving": "stop-and-go"},
    "reversing": {"driving": "reversing"},
    "ridges": {"ridges": {"y": (-0.375, 0.375), "height": 0.2, "top_width": 0.25, "base_width": 0.65}},
    "two-cameras": {"cameras_y": (0.25, -0.25), "view_width": 0.6},
    "mount-error": {"mount_error_deg": 1.0},
    "dense-weeds": {"weeds_per_m2": 50},
    "lasting-class-errors": {"class_errors_stay": True},
    **{name: {"rendered": True, "settling": 10, **changes} for name, changes in FAULTS.items()},
}


def load_scenario(name: str, rig_file: str = "") -> Scenario:
    """`name` is one of NAMED, a scenario's file, or a rig's for the default scenario on that rig."""
    if name in NAMED:
        scenario = Scenario.model_validate(NAMED[name])
    elif not Path(name).exists():
        raise WeedError(f"scenario {name!r} is neither a file nor one of {', '.join(NAMED)}")
    elif not rig_file and _is_rig(Path(name)):
        scenario, rig_file = Scenario(), name
    else:
        scenario = read_description(Path(name), Scenario)
    return _on_rig(scenario, rig_file) if rig_file else scenario


def _is_rig(path: Path) -> bool:
    with contextlib.suppress(WeedError):  # reading it as a scenario says what is wrong
        return isinstance(content := read_yaml(path, MAX_FILE_BYTES), dict) and "boom" in content
    return False


def _on_rig(scenario: Scenario, path: str) -> Scenario:
    rig = load_rig(path)
    if missing := [name for name, camera in rig.cameras.items() if camera.mount is None]:
        raise WeedError(f"the simulator has no /tf_static: give cameras.{missing[0]}.mount in {path}")
    boom, mounts = rig.boom, [camera.mount for camera in rig.cameras.values() if camera.mount]
    # Inside the rig's range, which the outer nozzles must keep to in a turn as well.
    slowest, fastest = rig.speed.min * 1.3, rig.speed.max / 1.16
    speeds = [min(max(speed, min(slowest, fastest)), fastest) for speed in scenario.speed]
    changes = {
        "nozzles": boom.nozzles,
        "nozzle_pitch": boom.pitch,
        "pattern_diameter": boom.pattern_width,
        "flight_time": rig.timing.flight_time,
        "min_pulse": rig.timing.min_pulse,
        "ridges": rig.ground.ridges,
        "cameras_y": tuple(mount.y - boom.y for mount in mounts),
        "camera_ahead": max(mount.x - boom.x for mount in mounts),
        "speed": tuple(speeds),
        "turn_radius": max(scenario.turn_radius, 4 * boom.width),
    }
    # The rig has been checked, and by wider limits.
    return OnRig(**dict(scenario), user_rig=rig).model_copy(update=changes)
