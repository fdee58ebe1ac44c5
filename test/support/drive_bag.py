"""Bags of a drive over the generated field."""

import functools
import math

from camera_frames import encode
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CameraInfo, NavSatFix, NavSatStatus

from weed_ros.messages import stamp_from_nanoseconds
from weed_ros.topics import type_name
from weed_tools.bags.messages import typestore
from weed_tools.demo.field import GeneratedField

START = 1_750_000_000 * 10**9
MS = 10**6
SPEED = 1.5
LEAD = 0.8  # m from the example rig's boom to its camera
FIRST_X = -0.4  # of the camera


@functools.cache
def field():
    return GeneratedField(length=3.0, seed=1)


def stamped(message, nanoseconds, frame_id):
    message.header.stamp, message.header.frame_id = stamp_from_nanoseconds(nanoseconds), frame_id
    return message


def drive(seconds=3.0, start=START, encoding="jpeg", camera="/cam", odometry=True, info=True, fixes=False):
    """Rows of the topic, the time of recording and the message. Images are recorded 30 ms late, as they are."""
    for elapsed in range(0, round(seconds * 1000), 10):
        now, travelled = start + elapsed * MS, SPEED * elapsed / 1000
        if odometry and elapsed % 20 == 0:
            message = stamped(Odometry(child_frame_id="base_link"), now, "odom")
            message.pose.pose.position.x, message.twist.twist.linear.x = FIRST_X - LEAD + travelled, SPEED
            yield "/wheels/odom", now + MS, message
        if fixes and elapsed % 200 == 0:  # heading due north
            latitude = -29.7 + math.degrees(travelled / 6_351_100)
            yield (
                "/gnss/fix",
                now + MS,
                stamped(NavSatFix(status=NavSatStatus(status=0), latitude=latitude, longitude=-53.7), now, "gnss"),
            )
        if elapsed % 50 == 0:
            if info:
                yield f"{camera}/camera_info", now + MS, stamped(CameraInfo(width=864, height=486), now, "camera")
            image = encode(field().strip.view((FIRST_X + travelled + 1) % 5.5 - 1), encoding)
            topic = f"{camera}/image_raw" + "/compressed" * hasattr(image, "format")
            yield topic, now + 30 * MS, stamped(image, now, "camera")


def write_ros1_bag(path, rows, compression="none"):
    noetic, connections = get_typestore(Stores.ROS1_NOETIC), {}
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 1 << 17
    if compression != "none":
        writer.set_compression(writer.CompressionFormat[compression.upper()])
    with writer:
        for topic, recorded, message in rows:
            kind = type_name(type(message))
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=noetic)
            writer.write(connections[topic], recorded, typestore().cdr_to_ros1(serialize_message(message), kind))
    return path


def write_bag(path, rows, storage="mcap", compression="none"):
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
    writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, recorded, message in rows:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, type_name(type(message)), typestore=typestore())
            writer.write(
                connections[topic], recorded, message if isinstance(message, bytes) else serialize_message(message)
            )
    return path
