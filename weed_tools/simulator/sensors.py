"""What the sprayer is given: odometry and detections, with their errors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from weed_core.detections import CROP, WEED, Detections
from weed_sprayer.arrays import Floats
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.motion.odometry import Odometry
from weed_tools.simulator.world import START_TIME, World

_FOCAL = 1000.0  # pixels
_SLIVER = 10  # pixels of a plant that must be in view for it to be detected


class Frame(NamedTuple):
    arrival: float
    camera: str
    stamp: float
    detections: Detections


def odometry(world: World) -> Iterator[Odometry]:
    scale = world.odometry_scale
    stamps = np.arange(START_TIME, world.drive.end_time, 1 / world.scenario.odometry_rate)
    s, speed = world.drive.s(stamps), world.drive.speed(stamps)
    position = world.course.position(s) * scale
    yaw, yaw_rate = world.course.heading(s), world.course.curvature(s) * speed
    for row in np.column_stack([stamps, position.real, position.imag, yaw, speed * scale, 0 * s, yaw_rate]):
        yield Odometry(*row.tolist())


class Camera:
    """A pinhole camera and the detector behind it."""

    def __init__(self, world: World, index: int) -> None:
        self._world, self._scenario = world, world.scenario
        scenario = world.scenario
        self.name, self.y = f"camera{index}", scenario.cameras_y[index]
        self._random = world.random(self.name)
        width, height = (
            round(side / scenario.camera_height * _FOCAL) for side in (scenario.view_width, scenario.view_length)
        )
        self._size = np.array([width, height])
        self.lens = Lens(width, height, (_FOCAL, 0, (width - 1) / 2, 0, _FOCAL, (height - 1) / 2, 0, 0, 1))
        columns, rows = scenario.mask_cells
        self._cell = float(np.sqrt(width / columns * height / rows))
        self._cell_u, self._cell_v = (
            (np.arange(columns) + 0.5) * width / columns,
            (np.arange(rows) + 0.5) * height / rows,
        )

        s, y, radius = (np.concatenate([getattr(world.crop, n), getattr(world.weeds, n)]) for n in ("s", "y", "radius"))
        order = np.argsort(s)
        self._s, self._radius, self._place = s[order], radius[order], world.course.position(s, y)[order]
        self._depth = scenario.camera_z - (scenario.ridges.height_at(y[order]) if scenario.ridges else np.zeros(len(s)))
        self._looks_like_crop = order < len(world.crop.s)
        if scenario.class_errors_stay:
            self._looks_like_crop ^= world.random("lasting errors").random(len(s)) < scenario.wrong_class

    def frames(self) -> Iterator[Frame]:
        """In order of stamp, which is not always the order of arrival."""
        scenario, random, world = self._scenario, self._random, self._world
        period = 1 / scenario.frame_rate
        stamps = np.arange(START_TIME + random.uniform(0, period), world.drive.end_time, period)
        stamps = stamps[random.random(len(stamps)) >= scenario.frames_lost]
        s = world.drive.s(stamps)
        arrivals = stamps + random.uniform(*scenario.latency, len(stamps))
        first, last = np.searchsorted(self._s, [s - 1.5, s + 2 * scenario.camera_ahead + scenario.view_length + 0.5])
        poses = zip(world.course.position(s), np.exp(-1j * world.course.heading(s)), strict=True)
        for index, (position, unturn) in enumerate(poses):
            near = slice(first[index], last[index])
            found = self._detect(near, (self._place[near] - position) * unturn - complex(scenario.camera_ahead, self.y))
            yield Frame(float(arrivals[index]), self.name, float(stamps[index]), found)

    def _detect(self, near: slice, offset: np.ndarray) -> Detections:
        scenario, random = self._scenario, self._random
        noise = random.normal(0, scenario.position_noise, (2, len(offset)))
        ahead, left, below = offset.real + noise[0], offset.imag + noise[1], self._depth[near]
        cos, sin = np.cos(self._world.mount_error), np.sin(self._world.mount_error)
        scale = _FOCAL / (below * cos - ahead * sin)
        centre = self._size / 2 - np.column_stack([left * scale, (ahead * cos + below * sin) * scale])
        radius, is_crop = self._radius[near] * scale, self._looks_like_crop[near]
        if not scenario.class_errors_stay:
            is_crop = is_crop ^ (random.random(len(offset)) < scenario.wrong_class)
        in_view = (np.abs(centre - self._size / 2) < self._size / 2 + radius[:, None] - _SLIVER).all(axis=1)
        kept = in_view & (random.random(len(offset)) >= scenario.missed)
        centre, radius, is_crop = centre[kept], radius[kept], is_crop[kept]

        for _ in range(random.poisson(scenario.false_boxes)):
            as_crop = random.random() < 0.5
            diameter = random.uniform(*(scenario.crop_diameter if as_crop else scenario.weed_diameter))
            centre = np.vstack([centre, random.random(2) * self._size])
            radius = np.append(radius, diameter / 2 * _FOCAL / scenario.camera_height)
            is_crop = np.append(is_crop, as_crop)

        xyxy = np.hstack([np.maximum(centre - radius[:, None], 0), np.minimum(centre + radius[:, None], self._size)])
        scores = random.uniform(0.5, 0.95, len(radius)).astype(np.float32)
        mask = self._mask(centre[is_crop], radius[is_crop])
        found = Detections(xyxy.astype(np.float32), scores, np.where(is_crop, CROP, WEED), mask)
        return found[np.argsort(-scores)]

    def _mask(self, centre: Floats, radius: Floats) -> np.ndarray:
        """Each cell holds the share of it that a disc covers."""
        across, down = (self._cell_u - centre[:, :1]) ** 2, (self._cell_v - centre[:, 1:]) ** 2
        inside = radius[:, None, None] - np.sqrt(across[:, None, :] + down[:, :, None])
        return ((inside.max(axis=0, initial=-np.inf) / self._cell + 0.5).clip(0, 1) * 255 + 0.5).astype(np.uint8)
