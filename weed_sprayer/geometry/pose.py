"""A place and a direction on the ground, where a point is the complex number x + iy."""

from typing import Any, NamedTuple


class Pose(NamedTuple):
    """The vehicle's frame in the odometry's."""

    position: complex
    heading: complex  # of length 1

    def to_world(self, points: Any) -> Any:
        return points * self.heading + self.position

    def to_vehicle(self, points: Any) -> Any:
        return (points - self.position) * self.heading.conjugate()
