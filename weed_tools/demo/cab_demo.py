"""The cab page on a vehicle that drives round the demo's ground while it is armed, and stands while it is not."""

from __future__ import annotations

import contextlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from weed_msgs.msg import SprayerStatus

from weed_bringup.pipeline import Pipeline, ros_arguments
from weed_bringup.supervisor import Supervisor
from weed_ros.messages import image_message, to_stamp
from weed_tools.demo.drive import FRAME_PERIOD, ROUGH_SPEED, require_running
from weed_tools.demo.strip import FRAME_WIDTH, GroundStrip
from weed_tools.replay.player import player_node

ACCELERATION = 1.5  # m/s²
ODOMETRY_PERIOD = 0.02  # s
PATIENT = dict.fromkeys(["image_timeout", "odometry_timeout", "valves_timeout"], 1.0)  # s, for a slow computer


class Vehicle:
    def __init__(self, node: Node, strip: GroundStrip) -> None:
        self._strip = strip
        self._armed, self._time, self._x, self._speed = False, time.time(), 0.0, 0.0
        self._random = np.random.default_rng(0)
        self._images = node.create_publisher(Image, "image_raw", 1)
        self._infos = node.create_publisher(CameraInfo, "camera_info", 1)
        self._odometry = node.create_publisher(Odometry, "odom", 50)
        node.create_subscription(SprayerStatus, "sprayer_status", self._on_status, 1)
        node.create_timer(ODOMETRY_PERIOD, self._move)
        node.create_timer(FRAME_PERIOD * 1e-9, self._take_frame)

    def _on_status(self, status: Any) -> None:
        self._armed = status.armed

    def _move(self) -> None:
        then, self._time = self._time, time.time()
        elapsed, before = self._time - then, self._speed
        self._speed = min(max(before + (1 if self._armed else -1) * ACCELERATION * elapsed, 0.0), ROUGH_SPEED)
        self._x += (before + self._speed) / 2 * elapsed
        message = Odometry(header=Header(stamp=to_stamp(self._time), frame_id="odom"), child_frame_id="base_link")
        message.pose.pose.position.x, message.twist.twist.linear.x = self._x, self._speed
        self._odometry.publish(message)

    def _take_frame(self) -> None:
        header = Header(stamp=to_stamp(self._time), frame_id="camera")
        self._infos.publish(CameraInfo(header=header, width=FRAME_WIDTH, height=self._strip.frame_height))
        frame = self._strip.endless_view(self._x)
        # Without a sensor's noise, a standing camera would count as frozen.
        frame[0] ^= self._random.integers(0, 2, frame[0].shape, np.uint8)
        self._images.publish(image_message(frame, header))


def serve_cab(dry_run: Pipeline, cab: str, strip: GroundStrip, out: Path, scratch: Path) -> None:
    """Until Ctrl-C. People watch it, so it runs on the real clock."""
    parameters = {node: values | {"use_sim_time": False} for node, values in dry_run.overrides.items()}
    parameters["sprayer"] |= PATIENT
    # Whoever is shown the demo does not get the machine's own token.
    parameters["cab"] |= {"token_file": str(scratch / "token"), "frames_folder": str(out.absolute() / "frames")}
    pipeline, node_log = replace(dry_run, overrides=parameters, cab=cab), out / "nodes.log"
    out.mkdir(parents=True, exist_ok=True)
    with (
        contextlib.suppress(KeyboardInterrupt),
        node_log.open("w") as output,
        Supervisor(pipeline, output) as supervisor,
        player_node(ros_arguments(pipeline, parameters)) as node,
    ):
        print("The vehicle drives once you arm it on the page. Ctrl-C ends the demo.", flush=True)
        Vehicle(node, strip)
        while True:
            require_running(supervisor, node_log)
            node.executor.spin_once(timeout_sec=0.1)
