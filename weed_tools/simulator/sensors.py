"""What the sprayer is given: odometry, detections and the ground's motion, with their errors."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from weed_core.detections import CROP, WEED, Detections
from weed_core.ground_motion import GroundMotion
from weed_detector.ground_motion import GroundFollower
from weed_sprayer.arrays import Floats
from weed_sprayer.motion.odometry import Odometry
from weed_tools.simulator.optics import Mounting, Viewpoint
from weed_tools.simulator.rendering import Renderer
from weed_tools.simulator.world import START_TIME, World

_SLIVER = 10  # pixels of a plant that must be in view for it to be detected
_RIM = np.exp(1j * np.linspace(0, math.tau, 32, endpoint=False))
_FINE = 0.002  # s between the moments over which the wheels' travel is summed
_SLIP_WAVELENGTH = (4.0, 12.0)  # m
_FURTHEST = 3.5  # m from under the camera


class Frame(NamedTuple):
    arrival: float
    camera: str
    stamp: float
    detections: Detections
    ground_motion: GroundMotion | None = None


def odometry(world: World) -> Iterator[Odometry]:
    scenario, course, random = world.scenario, world.course, world.random("odometry")
    if scenario.motion == "camera":
        return
    times = np.arange(START_TIME, world.drive.end_time + _FINE, _FINE)
    s, speed = world.drive.s(times), world.drive.speed(times)
    wave = np.sin(math.tau * s / random.uniform(*_SLIP_WAVELENGTH) + random.uniform(0, math.tau))
    slip = np.interp(wave, (-1, 1), scenario.slip) + scenario.slip_in_acceleration * np.gradient(speed, _FINE)
    scale = world.odometry_scale * (1 + slip)
    # The boom's centre follows the course.
    origin = -complex(world.rig.boom.x, world.rig.boom.y)
    yaw, yaw_rate = course.heading(s), course.curvature(s) * speed
    true = course.position(s) + origin * np.exp(1j * yaw)
    position = true[0] + np.cumsum(np.diff(true, prepend=true[0]) * scale)
    velocity = (speed + 1j * yaw_rate * origin) * scale

    stamps = np.arange(START_TIME, world.drive.end_time, 1 / scenario.odometry_rate)
    columns = [position.real, position.imag, yaw + math.radians(scenario.heading_error_deg)]
    columns += [velocity.real, velocity.imag, yaw_rate]
    rows = np.column_stack([stamps, *(np.interp(stamps, times, column) for column in columns)])
    rows[:, 1:3] += random.normal(0, scenario.pose_noise, (len(rows), 2))
    rows[:, 4:] *= {"whole": (1, 1, 1), "speed": (1, 0, 0), "none": (0, 0, 0)}[scenario.twist]
    yield from (Odometry(*row) for row in rows.tolist())


class Camera:
    """A pinhole camera and the detector behind it."""

    def __init__(self, world: World, index: int) -> None:
        self._world, self._scenario = world, world.scenario
        scenario = world.scenario
        self.name = list(world.rig.cameras)[index]
        self._mounting, self._random = Mounting(world, self.name), world.random(self.name)
        self.lens, self.y = self._mounting.lens, self._mounting.place.imag
        self._size = np.array([self.lens.width, self.lens.height])
        columns, rows = scenario.mask_cells
        self._cell = float(np.sqrt(self._size.prod() / columns / rows))
        self._cell_u, self._cell_v = (
            (np.arange(n) + 0.5) * side / n for n, side in zip((columns, rows), self._size, strict=True)
        )
        self._render = Renderer(world, self.name) if scenario.rendered else None
        self._follow = GroundFollower()

        s, y, radius = (np.concatenate([getattr(world.crop, n), getattr(world.weeds, n)]) for n in ("s", "y", "radius"))
        order = np.argsort(s)
        self._s, self._radius, self._place = s[order], radius[order], world.course.position(s, y)[order]
        self._is_crop = order < len(world.crop.s)
        self._height = scenario.crop_height * self._is_crop
        if scenario.ridges:
            self._height = self._height + scenario.ridges.height_at(y[order] + world.rig.boom.y)
        self._looks_like_crop = self._is_crop.copy()
        if scenario.class_errors_stay:
            self._looks_like_crop ^= world.random("lasting errors").random(len(s)) < scenario.wrong_class

    def frames(self) -> Iterator[Frame]:
        """In order of stamp. Unless the ground is rendered, that is not always the order of arrival."""
        scenario, random, world = self._scenario, self._random, self._world
        period = 1 / scenario.frame_rate
        times = np.arange(START_TIME + random.uniform(0, period), world.drive.end_time, period)
        times = times[random.random(len(times)) >= scenario.frames_lost]
        stamps = times + scenario.stamp_lag
        arrivals = np.maximum(stamps, times) + random.uniform(*scenario.latency, len(times))
        if self._render:
            arrivals = np.maximum.accumulate(arrivals)
        middle = world.drive.s(times) + self._mounting.place.real
        first, last = np.searchsorted(self._s, [middle - self._reach(), middle + self._reach()])
        for index, (time, stamp) in enumerate(zip(times.tolist(), stamps.tolist(), strict=True)):
            near, seen_from = slice(first[index], last[index]), self._mounting.at(time)
            boxes = self._boxes(seen_from, near)
            found, motion = self._detect(seen_from, boxes, self._looks_like_crop[near]), None
            if self._render:
                shown, is_crop = self._in_view(boxes), self._is_crop[near]
                picture = self._render(seen_from, time, boxes[shown & is_crop], boxes[shown & ~is_crop])
                motion = self._follow(picture, stamp, found.crop_mask)
            yield Frame(float(arrivals[index]), self.name, stamp, found, motion)

    def _reach(self) -> float:
        """Along the course, either way, with room for turns and large plants."""
        seen_from = self._mounting.at(START_TIME)
        corners = seen_from.slopes(np.array([[0, 0], [0, 1], [1, 0], [1, 1]])) * seen_from.height
        return min(float(np.abs(corners).max()), _FURTHEST) + 0.6 + abs(self._mounting.place) / 3

    def _boxes(self, seen_from: Viewpoint, near: slice) -> Floats:
        rims = seen_from.pixels(self._place[near, None] + self._radius[near, None] * _RIM, self._height[near, None])
        return np.hstack([rims.min(axis=1), rims.max(axis=1)])

    def _in_view(self, boxes: Floats) -> np.ndarray:
        return np.asarray(((boxes[:, 2:] > _SLIVER) & (boxes[:, :2] < self._size - _SLIVER)).all(axis=1))

    def _detect(self, seen_from: Viewpoint, boxes: Floats, is_crop: np.ndarray) -> Detections:
        scenario, random = self._scenario, self._random
        pixels_a_metre = self.lens.k[0] / (seen_from.height - (scenario.ridges.height if scenario.ridges else 0))
        boxes = boxes + np.tile(random.normal(0, scenario.position_noise * pixels_a_metre, (len(boxes), 2)), 2)
        if not scenario.class_errors_stay:
            is_crop = is_crop ^ (random.random(len(boxes)) < scenario.wrong_class)
        kept = self._in_view(boxes) & (random.random(len(boxes)) >= scenario.missed)
        boxes, is_crop = boxes[kept], is_crop[kept]

        for _ in range(random.poisson(scenario.false_boxes)):
            as_crop = random.random() < 0.5
            radius = (
                random.uniform(*(scenario.crop_diameter if as_crop else scenario.weed_diameter)) / 2 * pixels_a_metre
            )
            centre = random.random(2) * self._size
            boxes, is_crop = np.vstack([boxes, [*(centre - radius), *(centre + radius)]]), np.append(is_crop, as_crop)

        xyxy = boxes.clip(0, np.tile(self._size, 2)).astype(np.float32)
        scores = random.uniform(0.5, 0.95, len(boxes)).astype(np.float32)
        return Detections(xyxy, scores, np.where(is_crop, CROP, WEED), self._mask(boxes[is_crop]))[np.argsort(-scores)]

    def _mask(self, boxes: Floats) -> np.ndarray:
        """Each cell holds the share of it that a box's ellipse covers."""
        centre, radii = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
        across = ((self._cell_u - centre[:, :1]) / radii[:, :1]) ** 2
        down = ((self._cell_v - centre[:, 1:]) / radii[:, 1:]) ** 2
        inside = radii.mean(axis=1)[:, None, None] * (1 - np.sqrt(across[:, None, :] + down[:, :, None]))
        return ((inside.max(axis=0, initial=-np.inf) / self._cell + 0.5).clip(0, 1) * 255 + 0.5).astype(np.uint8)
