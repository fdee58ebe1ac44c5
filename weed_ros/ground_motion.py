"""weed_msgs/GroundMotion to and from arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from std_msgs.msg import Header
from weed_msgs import msg

from weed_core.errors import WeedError
from weed_core.ground_motion import GroundMotion
from weed_ros.messages import fill_bytes, to_seconds, to_stamp


def ground_motion_message(motion: GroundMotion, header: Header) -> msg.GroundMotion:
    message = msg.GroundMotion(header=header, since=to_stamp(motion.since), error=motion.error, doubt=motion.doubt)
    fill_bytes(message.soil, motion.soil)
    fill_bytes(message.crop, motion.crop)
    return message


def read_ground_motion(message: Any) -> GroundMotion:
    if len(message.soil) % 4 or len(message.crop) % 4:
        raise WeedError("each point of the ground's motion must be four numbers")
    soil, crop = (np.array(points, np.float32).reshape(-1, 4) for points in (message.soil, message.crop))
    return GroundMotion(to_seconds(message.since), soil, crop, message.error, message.doubt[:100])
