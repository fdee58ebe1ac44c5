"""Which crop the running detectors were trained for."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from rclpy.node import Node
from weed_msgs.msg import ModelInfo

from weed_ros.qos import EVERY_LATCHED, TELLS_DETAILS, UNWATCHED_SUBSCRIPTION
from weed_sprayer.detector_profile import DetectorProfile, most_cautious
from weed_sprayer.session import Session

ANYONE = b""  # the sender, where ROS does not say (Jazzy and earlier)
DOUBTS = 3  # reviews in a row; a detector's topics are not all discovered, or lost, at the same moment


class DetectorAnnouncements:
    """An announcement must not vouch for the detector that replaced its sender, or for one that runs beside it."""

    def __init__(self, node: Node, detections_topics: Sequence[str], session: Session) -> None:
        self._node, self._session = node, session
        self._topics = [node.resolve_topic_name(topic) for topic in detections_topics]
        self._crops: dict[bytes, tuple[str, DetectorProfile]] = {}
        self._doubts = 0
        hear = self._hear if TELLS_DETAILS else lambda info: self._hear(info, {})
        self._subscription = node.create_subscription(
            ModelInfo, "detector_info", hear, EVERY_LATCHED, event_callbacks=UNWATCHED_SUBSCRIPTION
        )

    def review(self) -> None:
        """Call regularly. With no detector at all the last crop stands, so that a restart only pauses."""
        present = self._present()
        unannounced = any(self._node.count_publishers(topic) > len(present) for topic in self._topics)
        self._doubts = self._doubts + 1 if unannounced else 0
        self._tell(present)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _present(self) -> set[bytes]:
        """A publisher that was killed stays until DDS gives up on it."""
        publishers = self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        return {bytes(publisher.endpoint_gid) for publisher in publishers}

    def _hear(self, info: ModelInfo, details: Any) -> None:
        self._session.on_announcement("detector", info)
        sender = (details.get("publisher_gid") or {}).get("data", ANYONE)
        self._crops[sender] = info.crop, DetectorProfile.of(info, info.model)
        self._tell({*self._present(), sender})

    def _tell(self, present: Collection[bytes]) -> None:
        running = {sender: crop for sender, crop in self._crops.items() if sender == ANYONE or sender in present}
        self._crops = running or self._crops
        crops = sorted({crop for crop, _ in self._crops.values()})
        profile = most_cautious(profile for _, profile in self._crops.values())
        if self._doubts >= DOUBTS:
            crops, profile = [""], profile._replace(name="", checksum="")
        self._session.sprayer.set_detector("" if "" in crops else " and ".join(crops), profile)
