"""A replay's results as a bag, on the live pipeline's topics."""

from __future__ import annotations

import importlib
import re
from pathlib import Path
from typing import Any

from rclpy.serialization import serialize_message
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from std_msgs.msg import Header

from weed_core.errors import WeedError
from weed_ros.boxes import write_detections
from weed_ros.ground_motion import ground_motion_message
from weed_ros.messages import frame_header, image_message, to_stamp
from weed_ros.topics import camera_topic, type_name
from weed_sprayer.command import Command
from weed_sprayer.records import Events, Status
from weed_sprayer.ros.outputs import command_message, plant_map_message, status_message
from weed_sprayer.session import Session
from weed_tools.replay.perceiver import Sighting

NAMESPACE = "/replay"  # so that `ros2 bag play` on a robot commands no valve
DETECTIONS = "vision_msgs/msg/Detection2DArray"
HUMBLES_VERSION = 8  # of the metadata; Humble cannot read version 9


class ResultBag:
    def __init__(self, path: Path) -> None:
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        for package in ("vision_msgs", "weed_msgs"):
            self._types.register(_definitions(package))
        self._writer = Writer(path, version=HUMBLES_VERSION, storage_plugin=StoragePlugin.MCAP)  # type: ignore[arg-type]
        self._connections: dict[str, Any] = {}

    def __enter__(self) -> ResultBag:
        self._writer.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def add_frame(self, now: float, frame: Sighting) -> None:
        if frame.problem:
            return
        result = frame.result
        source = result.nanoseconds, result.frame_id
        for name, mask in result.detections.masks.items():
            self._write(camera_topic(frame.camera, name), now, image_message(mask, frame_header(result)))
        self._write(camera_topic(frame.camera, "detections"), now, write_detections(*source, result.detections))
        if result.ground_motion:
            motion = ground_motion_message(result.ground_motion, frame_header(result))
            self._write(camera_topic(frame.camera, "ground_motion"), now, motion)
        if frame.species is not None:
            self._write(camera_topic(frame.camera, "species"), now, write_detections(*source, frame.species))

    def add_plan(self, session: Session, command: Command, events: Events) -> None:
        self._write("spray_command", command.stamp, command_message(command, session.rig.boom.nozzles))
        if events.plants:
            header = Header(stamp=to_stamp(command.stamp), frame_id=session.odometry_frame)
            self._write("plant_map", command.stamp, plant_map_message(header, events.plants))

    def add_status(self, session: Session, now: float, status: Status) -> None:
        header = Header(stamp=to_stamp(now), frame_id=session.odometry_frame)
        self._write("sprayer_status", now, status_message(header, status, session.sprayer.settings))

    def _write(self, topic: str, now: float, message: Any) -> None:
        boxes = isinstance(message, bytes)
        if topic not in self._connections:
            kind = DETECTIONS if boxes else type_name(type(message))
            self._connections[topic] = self._writer.add_connection(f"{NAMESPACE}/{topic}", kind, typestore=self._types)
        self._writer.write(self._connections[topic], round(now * 1e9), message if boxes else serialize_message(message))


def _definitions(package: str) -> dict[str, Any]:
    """From the .msg files that are installed with a package's code."""
    code = Path(str(importlib.import_module(f"{package}.msg").__file__))
    folder = next((found for parent in code.parents if (found := parent / "share" / package / "msg").is_dir()), None)
    if folder is None:
        raise WeedError(f"cannot write a bag: the .msg files of {package} are not installed beside {code}")
    types: dict[str, Any] = {}
    for file in folder.glob("*.msg"):
        types |= get_types_from_msg(re.sub("#.*", "", file.read_text("utf-8")), f"{package}/msg/{file.stem}")
    return types
