"""How far a camera is off its mount at one moment, and what that does to the ground that it shows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from weed_sprayer.arrays import Floats, Points


class Bounce(NamedTuple):
    forward: float = 0.0  # rad by which it looks further ahead
    left: float = 0.0  # rad
    lift: float = 0.0  # m

    def homography(self, nadir: complex, height: float) -> Floats:
        """From where the mount alone would place a point to where it is. `nadir` is the ground under the camera."""
        x, y, raised = nadir.real, nadir.imag, height + self.lift
        to_ray = np.array([[1 / height, 0, -x / height], [0, 1 / height, -y / height], [0, 0, 1]])
        turn = np.array([[1, 0, self.forward], [0, 1, self.left], [-self.forward, -self.left, 1]])
        return np.array([[raised, 0, x], [0, raised, y], [0, 0, 1]]) @ turn @ to_ray

    def correct(self, points: Points, nadir: complex, height: float) -> Points:
        """The same, applied to points."""
        slope, tilt = (points - nadir) / height, complex(self.forward, self.left)
        return np.asarray(nadir + (height + self.lift) * (slope + tilt) / (1 - (slope * tilt.conjugate()).real))
