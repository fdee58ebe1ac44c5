"""A subscription that follows its publisher's QoS and type, and knows when it hears nothing."""

from __future__ import annotations

import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

from weed_ros.qos import TELLS_DETAILS, UNWATCHED_SUBSCRIPTION, matching
from weed_ros.topics import explain_silence, type_name

PATIENCE = 3.0  # s of silence before it is reported
TIMED_MESSAGES = 15


class Listener:
    """Hears the first of `sources` (topic, message type) that somebody publishes. Call `follow` regularly."""

    def __init__(
        self,
        node: Node,
        sources: Sequence[tuple[str, Any]],
        callback: Callable[[Any], None],
        *,
        depth: int = 10,
        qos: QoSProfile | None = None,
        raw: bool = False,
    ) -> None:
        self._node, self._callback, self._depth, self._fixed_qos, self._raw = node, callback, depth, qos, raw
        self._given_sources = list(sources)
        self._sources = [(node.resolve_topic_name(topic), message_type) for topic, message_type in sources]
        self._subscription: Any = None
        self._subscribed: tuple[int, QoSProfile] | None = None
        self._heard_at = time.monotonic()
        self._sequence: int | None = None
        self._transits: deque[int] = deque(maxlen=TIMED_MESSAGES)
        self.topic = self._sources[0][0]
        # Messages that newer ones displaced, or that were lost. None where ROS does not number them (Humble).
        self.missed: int | None = None
        self.follow()

    def follow(self) -> None:
        index, publishers = self._published_source()
        if self._subscribed and not publishers:
            return
        qos = self._fixed_qos or matching(publishers, self._depth)
        if self._subscribed == (index, qos):
            return
        self.close()
        self._subscribed, self._sequence = (index, qos), None
        self.topic = self._sources[index][0]
        topic, self.message_type = self._given_sources[index]
        hear = self._hear_numbered if TELLS_DETAILS else self._hear
        self._subscription = self._node.create_subscription(
            self.message_type, topic, hear, qos, raw=self._raw, event_callbacks=UNWATCHED_SUBSCRIPTION
        )

    def reopen(self) -> None:
        self._subscribed = None
        self.follow()

    def silence(self, patience: float = PATIENCE) -> str:
        """Empty while messages arrive."""
        if time.monotonic() - self._heard_at < patience:
            return ""
        return explain_silence(self._node, self.topic, [message_type for _, message_type in self._sources])

    def usual_transit(self) -> float:
        """Seconds from publishing to arrival, before any queue of ours. 0 where ROS does not tell (Humble)."""
        return statistics.median(self._transits) * 1e-9 if len(self._transits) == TIMED_MESSAGES else 0.0

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _published_source(self) -> tuple[int, list[Any]]:
        for index, (topic, message_type) in enumerate(self._sources):
            publishers = self._node.get_publishers_info_by_topic(topic)
            if fitting := [publisher for publisher in publishers if publisher.topic_type == type_name(message_type)]:
                return index, fitting
        return 0, []

    def _hear(self, message: Any) -> None:
        self._heard_at = time.monotonic()
        self._callback(message)

    def _hear_numbered(self, message: Any, info: Any) -> None:
        sequence = info.get("publication_sequence_number")
        if sequence is not None:
            gap = 0 if self._sequence is None else sequence - self._sequence - 1
            self.missed, self._sequence = (self.missed or 0) + max(gap, 0), sequence
        if info["received_timestamp"] and info["source_timestamp"]:
            self._transits.append(info["received_timestamp"] - info["source_timestamp"])
        self._hear(message)
