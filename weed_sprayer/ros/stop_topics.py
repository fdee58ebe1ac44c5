"""Feeds the stop inputs from their std_msgs/Bool topics."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from std_msgs.msg import Bool

from weed_ros.qos import UNWATCHED_SUBSCRIPTION, matching
from weed_sprayer.safety.stops import StopInputs, Switch

QUEUE = 10
HEARS_ANYONE = QoSProfile(depth=QUEUE, reliability=ReliabilityPolicy.BEST_EFFORT)
HOLD = 0.1  # s for which a true stands, so that a late copy of the false before it changes nothing


class StopTopics:
    """`clock` is the one on which `stops` is asked. `on_change` is called when a switch turns on or off."""

    def __init__(
        self, node: Node, stops: StopInputs, clock: Callable[[], float], on_change: Callable[[], None] = lambda: None
    ) -> None:
        self._node = node
        self._topics = [_StopTopic(node, switch, clock, on_change) for switch in stops.switches.values()]

    def review(self) -> None:
        """Call at about 10 Hz."""
        for topic in self._topics:
            topic.review()

    def close(self) -> None:
        for topic in self._topics:
            for subscription in topic.subscriptions:
                self._node.destroy_subscription(subscription)


class _StopTopic:
    def __init__(self, node: Node, switch: Switch, clock: Callable[[], float], on_change: Callable[[], None]) -> None:
        self._node, self._switch, self._clock, self._on_change = node, switch, clock, on_change
        self._name = node.resolve_topic_name(switch.topic)
        self._last_true, self._releasing = -math.inf, False
        self.subscriptions: list[Subscription] = []
        self._listen(HEARS_ANYONE)

    def review(self) -> None:
        switch, present = self._switch, self._node.get_publishers_info_by_topic(self._name)
        switch.publishers = len(present)
        # Subscriptions are only ever added: exchanging one could lose the single message that says stop.
        for publisher in present:
            self._listen(matching([publisher], QUEUE))
        self._releasing &= switch.publishers <= 1
        if self._releasing and time.monotonic() - self._last_true > HOLD:
            switch.on = self._releasing = False
            self._on_change()

    def _listen(self, qos: QoSProfile) -> None:
        if all(subscription.qos_profile != qos for subscription in self.subscriptions):
            self.subscriptions.append(
                self._node.create_subscription(
                    Bool, self._switch.topic, self._hear, qos, event_callbacks=UNWATCHED_SUBSCRIPTION
                )
            )

    def _hear(self, message: Bool) -> None:
        switch, was_on = self._switch, self._switch.on
        switch.hear(self._clock(), was_on or message.data)
        if message.data:
            self._last_true = time.monotonic()
        # ROS does not always say who sent a message, so on a shared topic a false may not be the holder's.
        # The count is taken now, since a publisher that sends one message may be gone by the next review.
        self._releasing = was_on and not message.data and self._node.count_publishers(self._name) <= 1
        if switch.on != was_on:
            self._on_change()
