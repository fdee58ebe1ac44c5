"""The machine of a drive over pictures: the user's boom and valves, behind an ideal camera looking straight down."""

from __future__ import annotations

import math
from dataclasses import dataclass

from weed_core.errors import WeedError
from weed_sprayer.geometry.rig import Camera, Ground, Mount, Rig, load_rig

CAMERA = "camera"
ASSUMED_WIDTH = 1.0  # m
WIDTH_RANGE = (0.05, 5.0)  # m
SPEED = 1.0  # m/s, or the nearest that the rig allows
USUAL_MOUNT = Mount.model_validate({"x": 0.8, "y": 0, "z": 1})


@dataclass(frozen=True)
class Machine:
    rig: Rig
    width: float  # m of ground across a picture
    assumption: str  # what was assumed for want of a scale

    @property
    def mount(self) -> Mount:
        return self.rig.cameras[CAMERA].mount or USUAL_MOUNT

    @property
    def speed(self) -> float:
        speeds = self.rig.speed
        return SPEED if speeds.min < SPEED < speeds.max else (speeds.min + speeds.max) / 2

    def describe(self) -> str:
        boom = self.rig.boom
        return (
            f"{boom.nozzles} nozzles at {100 * boom.pitch:g} cm, {self.speed:g} m/s, "
            f"pictures {self.width:.3g} m wide{f' ({self.assumption})' * bool(self.assumption)}"
        )


def make_machine(rig_file: str = "", width: float | None = None, trained_width: float | None = None) -> Machine:
    """The scale is `width`, or that of the rig's first camera; failing both it is assumed."""
    rig = load_rig(rig_file)
    camera = next(iter(rig.cameras.values()))
    ahead, height = USUAL_MOUNT.x, USUAL_MOUNT.z
    if camera.mount:
        ahead, height = max(camera.mount.x - rig.boom.x, 0), camera.mount.z - rig.ground.top
        if width is None and rig_file and camera.field_of_view_deg:
            width = 2 * height * math.tan(math.radians(camera.field_of_view_deg) / 2)
    assumption = ""
    if width is None:
        width = trained_width or ASSUMED_WIDTH
        remedy = "give --width, or a rig with field_of_view_deg"
        assumption = f"assumed{', as in its training' * bool(trained_width)}: {remedy}"
    if not WIDTH_RANGE[0] <= width <= WIDTH_RANGE[1]:
        raise WeedError(f"a picture must span {WIDTH_RANGE[0]:g} to {WIDTH_RANGE[1]:g} m of ground, not {width:g} m")
    nozzles = min(rig.boom.nozzles, max(int(width / rig.boom.pitch) - 1, 1))
    parts = {
        "boom": rig.boom.model_copy(update={"x": 0.0, "y": 0.0, "nozzles": nozzles}),
        "cameras": {CAMERA: Camera.model_validate({"mount": {"x": ahead, "y": 0, "z": height}})},
        "ground": Ground.model_validate({}),
    }
    return Machine(rig.model_copy(update=parts), width, assumption)
