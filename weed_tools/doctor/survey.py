"""Listens to the pipeline's inputs for a moment. It publishes nothing to them."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo
from tf2_msgs.msg import TFMessage
from weed_msgs.msg import ValveStatus

from weed_ros.camera import image_sources
from weed_ros.listener import Listener
from weed_ros.topics import camera_topic, explain_silence
from weed_sprayer.readings import StaticFrames
from weed_sprayer.ros.odometry_topics import odometry_sources
from weed_tools.doctor.setup import Setup

DISCOVERY = 1.0  # s to listen at least, for topics that need not exist


class Sample:
    """The first few messages on a topic, and the ROS time at which each came."""

    def __init__(self, node: Node, sources: list[tuple[str, Any]], wanted: int) -> None:
        self.messages: list[Any] = []
        self.arrivals: list[float] = []
        self._node, self._wanted, self._types = node, wanted, [message_type for _, message_type in sources]
        self.listener = Listener(node, sources, self._hear, depth=wanted)

    @property
    def complete(self) -> bool:
        return len(self.messages) >= self._wanted

    @property
    def topic(self) -> str:
        return self.listener.topic

    def silence(self) -> str:
        return explain_silence(self._node, self.topic, self._types)

    def _hear(self, message: Any) -> None:
        now = self._node.get_clock().now().nanoseconds * 1e-9
        if now and not self.complete:
            self.messages.append(message)
            self.arrivals.append(now)


class Survey:
    def __init__(self, node: Node, setup: Setup) -> None:
        self.node = node
        self.images = {
            name: Sample(node, image_sources(node, camera_topic(prefix, "image_raw")), 5)
            for name, prefix in setup.prefixes.items()
        }
        self.infos = {
            name: Sample(node, [(camera_topic(prefix, "camera_info"), CameraInfo)], 1)
            for name, prefix in setup.prefixes.items()
        }
        self.odometry = Sample(node, sources, 10) if (sources := odometry_sources(setup.sprayer.motion)) else None
        self.valves = Sample(node, [("valve_status", ValveStatus)], 1)
        self.frames = StaticFrames()
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", self.frames.add, latched)

    def listen(self, executor: SingleThreadedExecutor, seconds: float) -> None:
        samples = [*self.images.values(), *self.infos.values(), *filter(None, [self.odometry]), self.valves]
        started = time.monotonic()
        while (elapsed := time.monotonic() - started) < seconds:
            for sample in samples:
                sample.listener.follow()
            waiting = [sample for sample in samples if not sample.complete]
            valves_absent = not self.node.count_publishers(self.valves.topic)
            if elapsed > DISCOVERY and waiting == [self.valves] * valves_absent:
                return
            for _ in samples:
                executor.spin_once(timeout_sec=0.01)


@contextmanager
def survey(setup: Setup, seconds: float) -> Iterator[Survey]:
    """Returns sooner when everything has been heard."""
    context = rclpy.Context()
    arguments = ["--ros-args", *setup.ros_arguments]
    rclpy.init(args=arguments, context=context, signal_handler_options=SignalHandlerOptions.NO)
    sim_time = [Parameter("use_sim_time", value=setup.use_sim_time)]
    node = Node(f"doctor_{os.getpid()}", context=context, parameter_overrides=sim_time)
    executor = SingleThreadedExecutor(context=context)
    try:
        executor.add_node(node)
        heard = Survey(node, setup)
        heard.listen(executor, seconds)
        yield heard
    finally:
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()
