"""A drive over crop, on a bend and at a changing speed, during which one input goes wrong."""

import cmath
import math
import os
import random
from dataclasses import replace

import numpy as np
import pytest
from sprayer_drive import TICK, Disc, Drive

from weed_core.detections import MASKS
from weed_core.ground_motion import GroundMotion

# As docs/safety.md states it: no spray lands on crop further than this past the fault's start.
REACH, REACH_TIME = 0.15, 0.25  # m, and s of travel
SEEDS = range(int(os.environ.get("FAULT_SEEDS", "4")))
LENGTH = 2.6  # m


def frozen(*fields):
    def start(dice):
        held = {}
        return lambda message: [message._replace(**{f: held.setdefault(f, getattr(message, f)) for f in fields})]

    return start


def stuck(dice):
    """The same message again and again, stamp and all."""
    held = []
    return lambda message: held.append(message) or held[:1]


def stale(dice):
    queue, delay = [], dice.choice([2, 5, 7, 9, 15, 30])
    return lambda message: queue.append(message) or ([queue.pop(0)] if len(queue) > delay else [])


def repeated(dice):
    return lambda message: [message] * dice.choice([1, 1, 1, 2, 3])


def out_of_order(dice):
    queue, depth = [], dice.randint(1, 6)

    def shuffle(message):
        queue.insert(dice.randint(0, len(queue)), message)
        return [queue.pop(0)] if len(queue) > depth else []

    return shuffle


def dropped(dice):
    share = dice.choice([0.3, 0.7, 0.9, 1.0])
    return lambda message: [] if dice.random() < share else [message]


def mask(name, fault):
    """One mask goes wrong, and the rest of its frame does not. One that is late is lost, since stamps match them."""

    def start(dice):
        tamper = fault(dice)

        def change(frame):
            arrived = tamper(getattr(frame.detections, name)) or [None]
            return [frame._replace(detections=replace(frame.detections, **{name: arrived[0]}))]

        return change

    return start


FAULTS = {
    "pose frozen": ("odometry", frozen("x", "y", "yaw")),
    "position frozen": ("odometry", frozen("x", "y")),
    "heading frozen": ("odometry", frozen("yaw")),
    "twist frozen": ("odometry", frozen("vx", "yaw_rate")),
    "odometry frozen": ("odometry", frozen("x", "y", "yaw", "vx", "yaw_rate")),
    "odometry stamp frozen": ("odometry", frozen("stamp")),
    "detections frozen": ("camera", frozen("detections")),
    "camera stamp frozen": ("camera", frozen("stamp")),
    **{f"{name} {kind.__name__}": ("camera", mask(name, kind)) for name in MASKS for kind in (stuck, dropped)},
    "weed_mask of an earlier frame": ("camera", mask("weed_mask", stale)),
    **{
        f"{source} {kind.__name__}": (source, kind)
        for source in ("odometry", "camera")
        for kind in (stuck, stale, repeated, out_of_order, dropped)
    },
}


def changed_motion(change):
    """`change` takes the dice, and this frame's motion and the first such."""

    def start(dice):
        held = []
        return lambda frame: (
            held.append(frame.ground_motion) or [frame._replace(ground_motion=change(dice, held[-1], held[0]))]
        )

    return "camera", start


GROUND_FAULTS = {
    "motion frozen": ("camera", frozen("ground_motion")),
    "motion's points frozen": changed_motion(lambda dice, motion, first: replace(motion, soil=first.soil)),
    "motion dropped": changed_motion(lambda dice, motion, first: None),
    "motion often dropped": changed_motion(lambda dice, motion, first: dice.choice([None, motion])),
    "motion unsure": changed_motion(lambda dice, motion, first: GroundMotion(motion.since, doubt="blurred")),
    "motion at rest": changed_motion(lambda dice, motion, first: replace(motion, soil=np.tile(motion.soil[:, :2], 2))),
    "motion garbled": changed_motion(
        lambda dice, motion, first: replace(motion, soil=np.hstack([motion.soil[:, :2], motion.soil[::-1, 2:]]))
    ),
}
# The source of motion, where the cameras follow the ground too, and what may go wrong with it.
CASES = [("", fault) for fault in FAULTS]
CASES += [(motion, fault) for motion in ("odometry", "camera") for fault in GROUND_FAULTS]
CASES += [("camera", fault) for fault in FAULTS if FAULTS[fault][0] == "camera" and "mask" not in fault]
CASES += [("twist", fault) for fault in FAULTS if fault.startswith(("odometry", "twist"))]
CASES += [("odometry", fault) for fault in ("pose frozen", "heading frozen", "odometry frozen", "odometry dropped")]
# Those with a source take every other seed, to save time.
RUNS = [(*case, seed) for number, case in enumerate(CASES) for seed in SEEDS if not case[0] or (number + seed) % 2]


def course(dice, leaves):
    """The speed and yaw rate of each tick, and a row of crop with weeds between and beside its plants.

    With `leaves`, weeds touch the crop, and half of the plants have no box, so that the masks alone keep it dry.
    """
    speed, curvature, acceleration = dice.uniform(0.6, 3), dice.uniform(-0.1, 0.1), dice.uniform(-0.5, 0.5)
    ticks, travelled = [], 0.0
    while travelled < LENGTH:
        speed = min(max(speed + acceleration * TICK, 0.4), 3.4)
        ticks.append((speed, speed * curvature))
        travelled += speed * TICK

    def plant(along, beside, *rest):
        heading = cmath.rect(1, curvature * along)
        place = (heading - 1) / (1j * curvature) + 1j * beside * heading
        return Disc(place.real, place.imag, *rest, score=0 if leaves and dice.random() < 0.5 else 0.9)

    places = [along + dice.uniform(-0.02, 0.02) for along in np.arange(0.7, LENGTH + 1, 0.3)]
    side, radius = (0.085, 0.045) if leaves else (0.1, 0.02)
    weeds = [
        plant(along + dx, y, radius if y else 0.06) for along in places for dx, y in ((0.15, 0), (0, side), (0, -side))
    ]
    return ticks, [plant(along, 0, 0.04, "crop") for along in places], weeds


@pytest.mark.parametrize(("motion", "fault", "seed"), RUNS)
def test_spray_stays_off_the_crop_or_the_valves_close_with_a_reason(motion, fault, seed):
    dice = random.Random(f"{fault} {seed}")
    leaves = seed % 4 >= 2 or "weed_mask" in fault
    ticks, crop, weeds = course(dice, leaves)
    drive = Drive(crop + weeds, weed_mask=leaves, follows=bool(motion), motion=motion or "odometry")
    source, start = (FAULTS | GROUND_FAULTS)[fault]
    onset, lasting = dice.uniform(0.9, 1.2), dice.choice([0.1, 0.3, 0.5]) if seed % 2 else math.inf
    began, explained = None, False
    for speed, yaw_rate in ticks:
        # At the worst moment: while a nozzle over the crop's row is open.
        if began is None and drive.position.real >= onset and 12 in drive.command.open_nozzles(drive.now):
            assert drive.sweeps and not any(map(drive.wets, crop))
            began, limit = drive.now, drive.position.real + REACH + REACH_TIME * speed
            drive.tampering[source] = start(dice)
        elif began and drive.now - began > lasting:
            drive.tampering.clear()
        command = drive.tick(speed, yaw_rate)
        for change in drive.sprayer.take_events().changes:
            assert change.state == "spraying" or (change.reasons and not command.windows)
            explained |= began is not None and change.state != "spraying" and drive.position.real <= limit
    assert began
    if any(map(drive.wets, crop)):
        assert explained
        drive.sweeps = [sweep for sweep in drive.sweeps if sweep[2].real > limit]
        assert not any(map(drive.wets, crop))
