"""A place and a direction on the ground, where a point is the complex number x + iy."""

from __future__ import annotations

import cmath
from typing import Any, NamedTuple


class Pose(NamedTuple):
    """The vehicle's frame in the odometry's."""

    position: complex
    heading: complex  # of length 1

    def to_world(self, points: Any) -> Any:
        return points * self.heading + self.position

    def to_vehicle(self, points: Any) -> Any:
        return (points - self.position) * self.heading.conjugate()

    def then(self, other: Pose) -> Pose:
        """`other`, given in this pose's frame."""
        return Pose(self.to_world(other.position), self.heading * other.heading)

    def inverse(self) -> Pose:
        return Pose(self.to_vehicle(0j), self.heading.conjugate())

    def way_to(self, other: Pose) -> tuple[complex, float]:
        """The shift, in the frame that is half way through the turn, and the turn."""
        turn = cmath.phase(other.heading / self.heading)
        return self.to_vehicle(other.position) * cmath.rect(1.0, -turn / 2), turn

    def moved(self, shift: complex, turn: float) -> Pose:
        """The reverse of `way_to`."""
        heading = cmath.rect(1.0, cmath.phase(self.heading) + turn)
        return Pose(self.to_world(shift * cmath.rect(1.0, turn / 2)), heading)


ORIGIN = Pose(0j, 1 + 0j)
