"""The valves' delay, from where test sprays landed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weed_core.errors import WeedError
from weed_sprayer.geometry.rig import Rig

MIN_SPEED_SPREAD = 0.5  # m/s; closer speeds cannot tell a delay from a misplaced boom
MAX_OFFSET = 0.5  # m
MAX_MISFIT = 0.01  # m


class Pass(NamedTuple):
    speed: float  # m/s
    offset: float  # m from the target's centre to the wet patch's, positive in the direction of travel


def corrections(rig: Rig, passes: Sequence[Pass]) -> dict[tuple[str, ...], float]:
    """New values for the rig that sprayed these passes. An offset that grows with speed is delay, the rest is place."""
    for speed, offset in passes:
        if not rig.speed.min <= speed <= rig.speed.max:
            raise WeedError(f"this rig sprays from {rig.speed.min:g} to {rig.speed.max:g} m/s, not at {speed:g}")
        if not abs(offset) <= MAX_OFFSET:
            raise WeedError(f"an offset of {offset:g} m is more than {MAX_OFFSET:g} m: give it in metres")
    speeds, offsets = np.array(passes, float).T
    finds_place = np.ptp(speeds) >= MIN_SPEED_SPREAD - 1e-9
    causes = np.column_stack([speeds, np.ones(len(speeds))] if finds_place else [speeds])
    sizes = np.linalg.lstsq(causes, offsets, rcond=None)[0]
    misfit = np.abs(causes @ sizes - offsets).max()
    if misfit > MAX_MISFIT:
        raise WeedError(
            f"the passes disagree by {misfit * 1000:.0f} mm: check their signs, the odometry and the stamps"
        )

    late, timing = float(sizes[0]), rig.timing
    # The valves' delays stop at zero, and the flight gives up the rest.
    for_valves = max(late, -min(timing.open_delay, timing.close_delay))
    flight_time = timing.flight_time + late - for_valves
    if flight_time < -0.0005:
        raise WeedError(
            f"the spray is {-late * 1000:.0f} ms early, which is more than all the rig's delays: check the sign of "
            "the offset, the camera's mount and its stamps, or add a pass at another speed"
        )
    values = {
        ("timing", "open_delay"): timing.open_delay + for_valves,
        ("timing", "close_delay"): timing.close_delay + for_valves,
    }
    if late != for_valves:
        values["timing", "flight_time"] = max(flight_time, 0.0)
    if finds_place:
        values["boom", "x"] = rig.boom.x + float(sizes[1])
    return {key: round(value, 4) + 0.0 for key, value in values.items()}
