"""Subscriptions that know who sent each message, for topics on which one publisher must not overrule another."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

from weed_ros.qos import UNWATCHED_SUBSCRIPTION

ANYONE = b""  # the sender, where ROS does not say (Jazzy and earlier)


class Senders:
    """Calls back with each message and its sender, once for every profile that hears it."""

    def __init__(
        self, node: Node, message_type: Any, topic: str, qos: QoSProfile, callback: Callable[[Any, bytes], None]
    ) -> None:
        self._node, self._type, self._topic, self._callback = node, message_type, topic, callback
        self._subscriptions: list[Subscription] = []
        self.listen(qos)

    def listen(self, qos: QoSProfile) -> None:
        """With this profile too, unless it is in use."""
        if any(subscription.qos_profile == qos for subscription in self._subscriptions):
            return
        hear = self._hear if hasattr(Subscription, "CallbackType") else lambda message: self._callback(message, ANYONE)
        self._subscriptions.append(
            self._node.create_subscription(self._type, self._topic, hear, qos, event_callbacks=UNWATCHED_SUBSCRIPTION)
        )

    def present(self) -> dict[bytes, Any]:
        """What ROS knows of each publisher. One that was killed stays until DDS gives up on it."""
        publishers = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(self._topic))
        return {bytes(publisher.endpoint_gid): publisher for publisher in publishers}

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _hear(self, message: Any, info: Any) -> None:
        self._callback(message, (info.get("publisher_gid") or {}).get("data", ANYONE))
