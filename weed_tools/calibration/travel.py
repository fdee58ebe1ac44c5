"""Each camera's measure of the travel against the odometry's, from the log of a drive on firm ground."""

from __future__ import annotations

import cmath
import math

from weed_core.errors import WeedError
from weed_sprayer.geometry.rig import Rig
from weed_tools.reports.job import SprayLog

SHORTEST = 10.0  # m


def travel_values(rig: Rig, log: SprayLog) -> dict[tuple[str, ...], float]:
    values: dict[tuple[str, ...], float] = {}
    for name, camera in rig.cameras.items():
        by_odometry, by_camera = log.travel.get(name, (0.0, 0j))
        if min(by_odometry, abs(by_camera)) < SHORTEST:
            raise WeedError(
                f"{log.name} has {by_odometry:.1f} m of straight driving that both the odometry and camera {name} "
                f"measured, and {SHORTEST:g} m are needed: drive armed, with odometry, over soil that it can see"
            )
        if log.mounts.get(name) != (camera.mount and camera.mount.model_dump()):
            raise WeedError(f"{log.name} was made with another mount for camera {name}: drive or replay it again")
        values["cameras", name, "travel", "ratio"] = round(by_odometry / abs(by_camera), 4)
        values["cameras", name, "travel", "turn_deg"] = round(-math.degrees(cmath.phase(by_camera)), 2) + 0.0
    return values
