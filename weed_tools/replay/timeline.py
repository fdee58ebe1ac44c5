"""What the pipeline is to hear, and when."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from nav_msgs.msg import Odometry

from weed_ros.messages import stamp_from_nanoseconds

IMAGE, CAMERA_INFO, ODOM, FIX, TF_STATIC = "image_raw", "camera_info", "odom", "fix", "/tf_static"
VEHICLE_FRAME = "base_link"
ODOMETRY_PERIOD = 20_000_000  # ns
LONGEST_PAUSE = 2_000_000_000  # ns; the rest of a longer silence is skipped


class Arrival(NamedTuple):
    time: int  # ns
    topic: str  # one of the names above
    camera: str  # the prefix of its topics
    message: Any  # a ROS message, or a bag's


def at_steady_speed(arrivals: Iterable[Arrival], speed: float, start: float = 0.0) -> Iterator[Arrival]:
    """The same arrivals among the odometry of a straight drive along x, which is at `start` at the first arrival."""
    origin = due = None
    for arrival in arrivals:
        if origin is None or due is None or not -2 * ODOMETRY_PERIOD <= arrival.time - due <= LONGEST_PAUSE:
            origin = arrival.time if origin is None else origin
            due = arrival.time - 4 * ODOMETRY_PERIOD  # a frame arrives some time after it was taken
        while due <= arrival.time:
            message = Odometry(child_frame_id=VEHICLE_FRAME)
            message.header.stamp, message.header.frame_id = stamp_from_nanoseconds(due), "odom"
            message.pose.pose.position.x = start + speed * (due - origin) * 1e-9
            message.twist.twist.linear.x = float(speed)
            if due > 0:
                yield Arrival(due, ODOM, "", message)
            due += ODOMETRY_PERIOD
        yield arrival
