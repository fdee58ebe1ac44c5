"""The truth: the course, the drive along it and the plants.

A place is (s, y): metres along the course of the boom's centre, and to the left of it.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from weed_sprayer.arrays import Floats
from weed_tools.simulator.scenario import Scenario

START_TIME = 1000.0
_TURN_LENGTH = 6.25  # m; turns go left and right alternately
_TICK = 0.002  # s


class Course:
    def __init__(self, scenario: Scenario) -> None:
        step = 0.01
        self._s = np.arange(-15, scenario.length + 15, step)
        lap, share = np.divmod(self._s * scenario.turn_share / _TURN_LENGTH, 1)
        turning = np.abs(share - 0.5) < scenario.turn_share / 2
        self._curvature = np.where(turning, np.where(lap % 2, -1.0, 1.0) / scenario.turn_radius, 0.0)
        turns = self._curvature * step
        self._heading = np.cumsum(turns) - turns
        self._heading -= self._heading.mean()  # the course as a whole runs along x
        steps = step * np.exp(1j * (self._heading + turns / 2))
        self._position = np.cumsum(steps) - steps

    def heading(self, s: Any) -> Any:
        return np.interp(s, self._s, self._heading)

    def curvature(self, s: Any) -> Any:
        return self._curvature[np.searchsorted(self._s, s, "right") - 1]

    def position(self, s: Any, y: Any = 0.0) -> Any:
        """On the map, as x + iy."""
        return np.interp(s, self._s, self._position) + 1j * y * np.exp(1j * self.heading(s))

    def arc(self, s: Any, y: Any) -> Any:
        """True length along the line that runs at `y` beside the course."""
        return s - y * self.heading(s)

    def s_of(self, arc: Any, y: Any) -> Any:
        return np.interp(arc, self._s - y * self._heading, self._s)


class Drive:
    """Holds each of six speeds in turn, in a random order, from a run-up before the field to just past its end."""

    def __init__(self, scenario: Scenario, random: np.random.Generator) -> None:
        start, end = -(scenario.camera_ahead + scenario.view_length + 0.5), scenario.length + 0.5
        levels = np.linspace(*scenario.speed, 6)
        times, speeds, covered = [START_TIME], [float(random.choice(levels))], start

        def leg(speed: float, hold: float) -> float:
            change = max(abs(speed - speeds[-1]) / scenario.acceleration, _TICK)
            distance = (speed + speeds[-1]) / 2 * change + speed * hold
            times.extend([times[-1] + change, times[-1] + change + hold])
            speeds.extend([speed, speed])
            return distance

        for speed in itertools.chain.from_iterable(random.permutation(levels) for _ in itertools.count()):
            covered += leg(speed, random.uniform(2, 6) / speed)
            if covered > end:
                break
            if scenario.driving != "forward":
                covered += leg(0.0, 1.0)
            if scenario.driving == "reversing":
                covered += leg(-0.5, random.uniform(0.1, 3)) + leg(0.0, 0.5)

        time = np.arange(START_TIME, times[-1], _TICK)
        speed = np.interp(time, times, speeds)
        s = start + (np.cumsum(speed) - (speed + speed[0]) / 2) * _TICK
        count = int(np.argmax(s >= end)) or len(s)
        self._time, self._speed, self._s = time[:count], speed[:count], s[:count]
        self.end_time = float(self._time[-1])
        self._furthest = np.maximum.accumulate(self._s)
        self._reversals = self._time[1:][(self._speed[1:] < 0) & (self._speed[:-1] >= 0)]

    def s(self, time: Any) -> Any:
        return np.interp(time, self._time, self._s)

    def speed(self, time: Any) -> Any:
        return np.interp(time, self._time, self._speed)

    def speed_at(self, s: Any) -> Any:
        """When the boom first got there."""
        return self._speed[np.minimum(np.searchsorted(self._furthest, s), len(self._s) - 1)]

    def pass_number(self, time: Any) -> Any:
        return np.searchsorted(self._reversals, time)


@dataclass(frozen=True)
class Plants:
    """Discs, in order of s."""

    s: Floats
    y: Floats
    radius: Floats

    @classmethod
    def sown(cls, s: Floats, y: Floats, diameter: tuple[float, float], random: np.random.Generator) -> Plants:
        order = np.argsort(s)
        return cls(s[order], y[order], random.uniform(*diameter, len(s)) / 2)

    def __getitem__(self, rows: Any) -> Plants:
        return Plants(self.s[rows], self.y[rows], self.radius[rows])


class World:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.scenario, self.seed = scenario, seed
        self.rig = scenario.rig()
        along, across = self.rig.boom.pattern_radii
        self.pattern_stretch = along / across
        angles = np.linspace(0, 2 * np.pi, 129)
        self.pattern_rim = along * np.cos(angles) + 1j * across * np.sin(angles)
        self.course = course = Course(scenario)
        self.drive = Drive(scenario, self.random("drive"))
        self.nozzle_y = (scenario.nozzles / 2 - 0.5 - np.arange(scenario.nozzles)) * scenario.nozzle_pitch
        # Four seeds in a row hold every pairing of the systematic errors' directions, which may add up or cancel.
        self.odometry_scale = 1 + (-1) ** seed * scenario.odometry_error
        self.mount_error = np.radians((-1) ** (seed // 2) * scenario.mount_error_deg)

        random = self.random("plants")
        crop_s, crop_y = [np.empty(0)], [np.empty(0)]
        for y in scenario.crop_rows:
            first = course.arc(0.0, y) + random.uniform(0, scenario.crop_spacing)
            crop_s.append(course.s_of(np.arange(first, course.arc(scenario.length, y), scenario.crop_spacing), y))
            crop_y.append(np.full(len(crop_s[-1]), y))
        self.crop = Plants.sown(np.concatenate(crop_s), np.concatenate(crop_y), scenario.crop_diameter, random)
        count = random.poisson(scenario.weeds_per_m2 * scenario.length * 2 * scenario.half_width)
        weed_s, weed_y = random.uniform(0, scenario.length, count), random.uniform(-1, 1, count) * scenario.half_width
        self.weeds = Plants.sown(weed_s, weed_y, scenario.weed_diameter, random)
        self.keep_out = self._with_parallax(self.crop)

    def random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose.encode()])

    def under_boom(self, plants: Plants) -> Plants:
        """Those that are scored."""
        scenario = self.scenario
        return plants[
            (np.abs(plants.y) <= scenario.nozzles * scenario.nozzle_pitch / 2) & (plants.s >= scenario.settling)
        ]

    def _with_parallax(self, crop: Plants) -> Plants:
        """Each plant, and where the nearest camera sees its upper parts from the middle half of its view."""
        scenario, rig = self.scenario, self.rig
        if not scenario.crop_height:
            return crop
        mounts = [(camera.mount, scenario.lens(name)) for name, camera in rig.cameras.items() if camera.mount]
        cameras = [(at.y - rig.boom.y, at.z - rig.ground.top, lens.height / lens.k[0]) for at, lens in mounts]
        beside, height, spread = np.array(cameras)[np.abs(crop.y[:, None] - scenario.cameras_y).argmin(axis=1)].T
        discs = [(crop.s, crop.y, crop.radius)]
        for share, side in itertools.product((0.25, 0.5, 0.75, 1), (-1, 1)):
            swell = 1 / (1 - share * scenario.crop_height / height)
            ahead = side * height * spread / 4 * (swell - 1)
            discs.append((crop.s + ahead, beside + (crop.y - beside) * swell, crop.radius * swell))
        return Plants(*np.concatenate(discs, axis=1))
