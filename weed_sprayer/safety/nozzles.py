"""Which nozzles may not open, for how fast each moves or for what lies ahead of it."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from weed_sprayer.geometry.rig import Rig
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.safety.camera_stream import CameraStream
from weed_sprayer.safety.faults import Alarm, Fault

_STILL = 0.05  # m/s


def standstill_alarms(rig: Rig, motion: Odometry | None) -> list[Alarm]:
    ends = (complex(rig.boom.x, rig.boom.y + side * rig.boom.width / 2) for side in (-1, 1))
    return [] if motion and all(abs(motion.velocity_of(end)) <= _STILL for end in ends) else [Fault.NOT_STILL()]


def speed_alarms(rig: Rig, motion: Odometry, max_dose: float | None) -> list[Alarm]:
    """In a turn, the inner nozzles would overdose and the outer ones underdose."""
    if not rig.speed.min <= motion.vx <= rig.speed.max:
        return [Fault.SPEED(f"{rig.speed.min:g} to {rig.speed.max:g}")]
    forward = motion.vx - motion.yaw_rate * rig.boom.nozzle_y
    outside = (forward < rig.speed.min) | (forward > rig.speed.max)
    alarms = [Fault.TURN(nozzles=outside)] if outside.any() else []
    # The dose falls as the speed rises, so that the dose at 1 m/s over the limit is the least speed.
    if max_dose and (too_slow := forward < (least := rig.boom.dose(1.0) / max_dose)).any():
        alarms.append(Fault.OVERDOSE(f"{least:.2f}", too_slow))
    return alarms


def coverage_alarms(streams: Collection[CameraStream]) -> list[Alarm]:
    unwatched = ~np.any([stream.nozzles for stream in streams], axis=0)
    return [Fault.UNWATCHED(np.count_nonzero(unwatched), unwatched)] if unwatched.any() else []
