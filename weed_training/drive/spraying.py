"""One drive of the real sprayer along a strip, with perfect odometry."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from weed_core.detections import CROP, Detections
from weed_core.errors import WeedError
from weed_core.frame_result import Familiarity
from weed_core.manifest import DetectorManifest
from weed_detector import Detector
from weed_detector.familiarity import JUDGING_PERIOD
from weed_sprayer.command import PLAN_PERIOD
from weed_sprayer.detector_profile import DetectorProfile
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.records import Pulse
from weed_sprayer.safety.faults import UNFAMILIAR
from weed_sprayer.settings import Settings
from weed_sprayer.sprayer import Sprayer
from weed_training.drive.machine import CAMERA
from weed_training.drive.strip import Cells, Strip

FRAME_PERIOD = 0.05  # s
LATENCY = 0.04  # s
RUN_OUT = 0.3  # m after the boom has left the strip
START = 100.0  # s on the sprayer's clock


class Look(NamedTuple):
    time: float  # s since the start
    found: Detections
    familiarity: Familiarity | None


@dataclass(frozen=True)
class Spray:
    wet: Cells
    unfamiliar: float  # share of the drive


def _duration(strip: Strip) -> float:
    return (strip.length + strip.machine.mount.x + RUN_OUT) / strip.machine.speed


def look_along(strip: Strip, detector: Detector) -> Iterator[Look]:
    for number, time in enumerate(np.arange(0, _duration(strip), FRAME_PERIOD).tolist()):
        found = detector(strip.view(time * strip.machine.speed))
        yield Look(time, found, None if number % round(JUDGING_PERIOD / FRAME_PERIOD) else detector.familiarity())


def spray_along(strip: Strip, looks: list[Look], manifest: DetectorManifest) -> Spray:
    """With the manifest's thresholds, which may be higher than those that the looks were taken with."""
    rig, speed = strip.machine.rig, strip.machine.speed
    sprayer = Sprayer(rig, Settings(crop=manifest.crop, mode="fallow" if manifest.fallow_only else "selective"))
    sprayer.set_detector(manifest.crop, DetectorProfile.of(manifest))
    sprayer.set_lens(CAMERA, strip.lens)
    sprayer.set_valves(START, False, rig.boom.nozzles)
    if refusal := sprayer.arm(START):
        raise WeedError(f"the sprayer would not arm: {refusal}")
    pulses: list[Pulse] = []
    unfamiliar, waiting = [], looks[::-1]
    for tick, time in enumerate(np.arange(0, _duration(strip), PLAN_PERIOD).tolist()):
        now = START + time
        sprayer.set_valves(now, False, rig.boom.nozzles)
        sprayer.add_odometry(now, Odometry(now, time * speed, 0, 0, speed, 0, 0))
        while waiting and waiting[-1].time + LATENCY <= time:
            taken, found, familiarity = waiting.pop()
            passing = found.scores >= np.where(found.labels == CROP, manifest.crop_threshold, manifest.threshold)
            sprayer.add_detections(now, CAMERA, START + taken, found[passing])
            if familiarity:
                sprayer.add_familiarity(CAMERA, START + taken, familiarity)
        sprayer.plan(now)
        if tick % 5 == 4:
            pulses += sprayer.take_events().pulses
            unfamiliar.append(any(UNFAMILIAR in note for note in sprayer.status(now).notes))
    return Spray(strip.wet(pulses + sprayer.take_events().pulses), float(np.mean(unfamiliar)))
