"""The standard messages that a bag may hold for us. Their wire form is the same from Humble on."""

from __future__ import annotations

import struct
from typing import Any

from weed_core.errors import WeedError
from weed_tools.bags.bag import Message, typestore

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
ODOMETRY = "nav_msgs/msg/Odometry"
TWIST = "geometry_msgs/msg/TwistStamped"
FIX = "sensor_msgs/msg/NavSatFix"
TRANSFORMS = "tf2_msgs/msg/TFMessage"


def decode(message: Message) -> Any:
    """An object with the fields of the ROS message."""
    from rosbags.serde import SerdeError

    try:
        return typestore().deserialize_cdr(message.data, message.topic.type)
    except (SerdeError, struct.error, ValueError, IndexError, AssertionError):
        raise WeedError(f"a message on {message.topic.name} is corrupt") from None
