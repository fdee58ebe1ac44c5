"""Where a simulated camera truly is, and what it sees from there. The sprayer's own geometry is not used."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from weed_sprayer.arrays import Floats, Points
from weed_sprayer.geometry.lens import Lens
from weed_tools.simulator.world import World


class Viewpoint(NamedTuple):
    """A pinhole camera at one moment. Pixels count from the image's corner."""

    lens: Lens
    nadir: complex  # on the map
    height: float  # above the furrows
    rotation: Floats  # from the optical frame to the map's

    def pixels(self, places: Points, heights: Any) -> Floats:
        """What is behind the camera comes out far off the image."""
        offset = places - self.nadir
        optical = np.stack(np.broadcast_arrays(offset.real, offset.imag, heights - self.height), -1) @ self.rotation
        scale = self.lens.k[0] / np.maximum(optical[..., 2:], 0.01)
        return np.asarray(optical[..., :2] * scale + (self.lens.width / 2, self.lens.height / 2))

    def slopes(self, shares: Floats) -> Points:
        """For these shares of the image, the way along the ground for each metre down."""
        across = (shares - 0.5) * (self.lens.width / self.lens.k[0], self.lens.height / self.lens.k[0])
        rays = across @ self.rotation[:, :2].T + self.rotation[:, 2]
        return np.asarray((rays[..., 0] + 1j * rays[..., 1]) / np.maximum(-rays[..., 2], 0.05))


class Mounting:
    def __init__(self, world: World, name: str) -> None:
        self._world, scenario, rig = world, world.scenario, world.rig
        mount = rig.cameras[name].mount
        assert mount is not None
        self.lens = scenario.lens(name)
        self.place = complex(mount.x - rig.boom.x, mount.y - rig.boom.y)  # from the boom's centre
        self._height, self._rotation = (mount.z - rig.ground.z) / (1 + scenario.height_error), mount.rotation
        random = world.random("bounce")  # all cameras are on one boom
        self._hertz, self._phase = random.uniform(*scenario.bounce_hz, 2), random.uniform(0, math.tau, 2)
        self._swing = np.array([math.radians(scenario.bounce_pitch_deg), scenario.bounce_height])

    def at(self, time: float) -> Viewpoint:
        world, s = self._world, self._world.drive.s(time)
        pitch, lift = self._swing * np.sin(math.tau * self._hertz * time + self._phase)
        yaw, pitch = world.course.heading(s), pitch + world.mount_error
        cy, sy, cp, sp = math.cos(yaw), math.sin(yaw), math.cos(pitch), math.sin(pitch)
        turn = np.array([[cy * cp, -sy, cy * sp], [sy * cp, cy, sy * sp], [-sp, 0, cp]])
        nadir = complex(world.course.position(s)) + self.place * complex(cy, sy)
        return Viewpoint(self.lens, nadir, self._height + lift, turn @ self._rotation)
