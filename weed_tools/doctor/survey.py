"""Listens to the pipeline's inputs for a moment. It publishes nothing to them."""

from __future__ import annotations

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from tf2_msgs.msg import TFMessage
from weed_msgs.msg import ValveStatus

from weed_ros.camera import image_sources
from weed_ros.qos import EVERY_LATCHED
from weed_ros.topics import camera_topic
from weed_sprayer.readings import StaticFrames
from weed_sprayer.ros.odometry_topics import odometry_sources
from weed_tools.doctor.setup import Setup
from weed_tools.listening import Sample, gather

DISCOVERY = 1.0  # s to listen at least, for topics that need not exist


class TopicSurvey:
    def __init__(self, node: Node, setup: Setup) -> None:
        self.node = node
        self.images = {
            name: Sample(node, image_sources(node, camera_topic(prefix, "image_raw")), 5)
            for name, prefix in setup.prefixes.items()
        }
        self.infos = {
            name: Sample(node, [(camera_topic(prefix, "camera_info"), CameraInfo)])
            for name, prefix in setup.prefixes.items()
        }
        self.odometry = Sample(node, sources, 10) if (sources := odometry_sources(setup.sprayer.motion)) else None
        self.valves = Sample(node, [("valve_status", ValveStatus)])
        self.frames = StaticFrames()
        node.create_subscription(TFMessage, "/tf_static", self.frames.add, EVERY_LATCHED)

    def listen(self, seconds: float) -> None:
        """Returns sooner when everything has been heard."""
        samples = [*self.images.values(), *self.infos.values(), *filter(None, [self.odometry]), self.valves]
        gather(self.node, samples, seconds, self._has_heard_all)

    def _has_heard_all(self, elapsed: float, waiting: list[Sample]) -> bool:
        valves_absent = not self.node.count_publishers(self.valves.topic)
        return elapsed > DISCOVERY and waiting == [self.valves] * valves_absent
