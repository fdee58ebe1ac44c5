"""Where the vehicle's motion is heard."""

from typing import Any

from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry


def odometry_sources(motion: str) -> list[tuple[str, Any]]:
    """Topics and their types, for the setting `motion`. The first that is published is heard."""
    twists = [("twist", TwistStamped), ("odom", TwistStamped), ("odom", Odometry)]
    return {"odometry": [("odom", Odometry)], "twist": twists, "camera": []}[motion]
