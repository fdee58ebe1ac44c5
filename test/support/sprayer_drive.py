"""Drives a Sprayer over a few exact plants, with a perfect detector and its own geometry."""

import cmath
from typing import NamedTuple

import numpy as np

from weed_core.detections import Detections
from weed_core.ground_motion import GroundMotion
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import Rig, load_rig
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.settings import Settings
from weed_sprayer.sprayer import Sprayer

LENS = Lens(1100, 600, (1000, 0, 549.5, 0, 1000, 299.5, 0, 0, 1))  # a pixel is a millimetre, from 1 m
TICK = 0.02
NO_STOPS = {"estop_topics": ["none"], "inhibit_topics": ["none"]}
EXAMPLE = load_rig().model_dump()


def rig_with(**changes):
    """The example rig as a user's own. A dict changes some keys of its section; `cameras` is replaced."""
    merged = {
        key: {**EXAMPLE[key], **value} if isinstance(value, dict) and key != "cameras" else value
        for key, value in changes.items()
    }
    return Rig.model_validate({**EXAMPLE, "example": False, **merged})


class Disc(NamedTuple):
    x: float
    y: float
    radius: float = 0.03
    label: str = "weed"
    species: str = ""
    score: float = 0.9
    in_mask: int = 255
    height: float = 0.0


class Frame(NamedTuple):
    stamp: float
    detections: Detections
    ground_motion: GroundMotion | None = None


def rows_of_crop(length):
    """Crop plants with a weed between each two, and a row of weeds beside them, so that any slip of the aim shows."""
    crop = [Disc(x, 0, 0.04, "crop") for x in np.arange(0.7, length, 0.3)]
    return crop, [Disc(plant.x + dx, y, 0.02) for plant in crop for dx, y in ((0.15, 0), (0, 0.1), (0, -0.1))]


class Drive:
    def __init__(self, plants=(), rig=None, mask=True, weed_mask=False, follows=False, **settings):
        """With `follows`, the cameras also measure the ground's motion."""
        self.follows, self._shown_from, self._random = follows, {}, np.random.default_rng(0)
        self.rig = rig or rig_with()
        self.plants, self.mask, self.weed_mask = list(plants), mask, weed_mask
        self.sprayer = Sprayer(self.rig, Settings(**{"crop": "soy", **settings}))
        self.now, self.position, self.yaw = 100.0, 0j, 0.0
        self.silent = set()  # of "odometry", "valves", "heartbeat" and the cameras' names
        self.tampering = {}  # by "odometry" or camera: from a true message to those that arrive
        self.sweeps = []  # (nozzle, start, end): where the spray truly landed
        self.openings = []  # [nozzle, open_at, close_at]
        self.sprayer.set_detector("soy")
        for camera in self.rig.cameras:
            self.sprayer.set_lens(camera, LENS)
        self.sprayer.set_valves(self.now, False, self.rig.boom.nozzles)
        self.refusal = self.sprayer.arm(self.now)

    def go(self, distance, speed=1.0, yaw_rate=0.0):
        for _ in range(round(abs(distance / speed) / TICK)):
            self.tick(speed, yaw_rate)
        return self

    def wait(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.tick(0.0)
        return self

    def tick(self, speed=1.0, yaw_rate=0.0):
        sprayer, now = self.sprayer, self.now
        if "valves" not in self.silent:
            sprayer.set_valves(now, False, self.rig.boom.nozzles)
        if "heartbeat" not in self.silent:
            sprayer.heartbeat(now)
        if "odometry" not in self.silent:
            truth = Odometry(now, self.position.real, self.position.imag, self.yaw, speed, 0, yaw_rate)
            self.deliver("odometry", truth, lambda odometry: sprayer.add_odometry(now, odometry))
        for camera in self.rig.cameras:
            if camera not in self.silent:
                self.show(camera)
        self.command = sprayer.plan(now)
        self._play(speed, yaw_rate)
        self.position, self.yaw = self._pose_after(TICK, speed, yaw_rate)
        self.now += TICK
        return self.command

    def deliver(self, source, message, hear):
        for arrived in self.tampering.get(source, lambda message: [message])(message):
            hear(arrived)

    def show(self, camera):
        mount = self.rig.cameras[camera].mount
        boxes, shown, masks = [], [], {label: np.zeros((60, 110), np.uint8) for label in ("crop", "weed")}
        for plant in self.plants:
            offset = (complex(plant.x, plant.y) - self.position) * cmath.rect(1, -self.yaw) - complex(mount.x, mount.y)
            scale = 1000 / (1 - plant.height)
            u, v, radius = 550 - scale * offset.imag, 300 - scale * offset.real, scale * plant.radius
            box = [max(u - radius, 0), max(v - radius, 0), min(u + radius, 1100), min(v + radius, 600)]
            if box[2] > box[0] + 1 and box[3] > box[1] + 1:
                boxes.append(box)
                shown.append(plant)
                if plant.label in masks and plant.in_mask:
                    leaf = np.hypot(np.arange(5, 1100, 10) - u, np.arange(5, 600, 10)[:, None] - v) < radius
                    masks[plant.label][leaf] = plant.in_mask
        xyxy = np.array(boxes, np.float32).reshape(-1, 4)
        scores, labels = np.array([p.score for p in shown], np.float32), np.array([p.label for p in shown], str)
        frame = Frame(
            self.now,
            Detections(
                xyxy, scores, labels, masks["crop"] if self.mask else None, masks["weed"] if self.weed_mask else None
            )[scores > 0],
            self.follow_ground(camera, max((plant.height for plant in shown), default=0)) if self.follows else None,
        )
        self.deliver(camera, frame, lambda frame: self.sprayer.add_detections(self.now, camera, *frame))
        if looked := [index for index, plant in enumerate(shown) if plant.species]:
            species = [shown[index].species for index in looked]
            self.sprayer.add_species(self.now, camera, self.now, xyxy[looked], species, [0.9] * len(looked))

    def follow_ground(self, camera, crop_height):
        """Points of the soil, and of leaves so high, with a tenth of a millimetre of noise."""
        mount, heading = self.rig.cameras[camera].mount, cmath.rect(1, self.yaw)
        nadir = self.position + heading * complex(mount.x, mount.y)
        since, was_at, was_heading = self._shown_from.get(camera, (0.0, nadir, heading))
        self._shown_from[camera] = self.now, nadir, heading

        def matches(count, depth):
            offsets = self._random.uniform(-0.2, 0.2, count) + 1j * self._random.uniform(-0.45, 0.45, count)
            pairs = np.column_stack([(nadir + heading * offsets * depth - was_at) / was_heading / depth, offsets])
            shares = 0.5 - np.stack([pairs.imag / 1.1, pairs.real / 0.6], -1).reshape(-1, 4)
            return (shares + self._random.normal(0, 1e-4, shares.shape)).clip(0, 1).astype(np.float32)

        return GroundMotion(since, matches(40, 1), matches(8 * bool(crop_height), 1 - crop_height), 1e-4)

    def clearance(self, x, y):
        """From a point to the nearest spray; negative where it is wet."""
        nearest = np.inf
        for _, start, end in self.sweeps:
            offset, sweep = complex(x, y) - start, end - start
            share = min(max((offset / sweep).real, 0), 1) if sweep else 0
            nearest = min(nearest, abs(offset - share * sweep))
        return nearest - self.rig.boom.pattern_width / 2

    def hits(self, plant):
        return self.clearance(plant.x, plant.y) <= 0

    def wets(self, plant):
        return self.clearance(plant.x, plant.y) < plant.radius

    def status(self):
        return self.sprayer.status(self.now)

    def fates(self):
        self.sprayer.finish(self.now)
        return [(plant.state, plant.reason) for plant in self.sprayer.take_events().plants]

    def _pose_after(self, time, speed, yaw_rate):
        step = speed * (cmath.exp(1j * yaw_rate * time) - 1) / (1j * yaw_rate) if abs(yaw_rate) > 1e-6 else speed * time
        return self.position + step * cmath.rect(1, self.yaw), self.yaw + yaw_rate * time

    def _play(self, speed, yaw_rate):
        boom, timing = self.rig.boom, self.rig.timing
        for nozzle, open_at, close_at in self.command.windows:
            start, end = max(open_at, self.now), min(close_at, self.now + TICK)
            if start >= end:
                continue
            going_on = [opening for opening in self.openings if opening[0] == nozzle and opening[2] == start]
            if going_on:
                going_on[0][2] = end
            else:
                self.openings.append([nozzle, start, end])
            place = complex(boom.x, boom.nozzle_y[nozzle])
            flows_from = (going_on[0][1] if going_on else start) + timing.open_lead
            times = (max(start + timing.close_lead, flows_from) if going_on else flows_from, end + timing.close_lead)
            if times[1] <= times[0]:
                continue
            poses = (self._pose_after(time - self.now, speed, yaw_rate) for time in times)
            self.sweeps.append((nozzle, *(position + place * cmath.rect(1, yaw) for position, yaw in poses)))
