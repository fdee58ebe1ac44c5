"""Which crop the running detectors were trained for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from weed_msgs.msg import ModelInfo

from weed_sprayer.detector_profile import DetectorProfile, most_cautious
from weed_sprayer.ros.senders import ANYONE, Senders

PROFILE = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DOUBTS = 3  # reviews in a row; a detector's topics are not all discovered, or lost, at the same moment


class DetectorAnnouncements:
    """An announcement must not vouch for the detector that replaced its sender, or for one that runs beside it."""

    def __init__(
        self, node: Node, detections_topics: Sequence[str], on_crop: Callable[[str, DetectorProfile], None]
    ) -> None:
        self._node, self._on_crop = node, on_crop
        self._topics = [node.resolve_topic_name(topic) for topic in detections_topics]
        self._crops: dict[bytes, tuple[str, DetectorProfile]] = {}
        self._doubts = 0
        self._senders = Senders(node, ModelInfo, "detector_info", PROFILE, self._hear)

    def review(self) -> None:
        """Call regularly. With no detector at all the last crop stands, so that a restart only pauses."""
        present = self._senders.present()
        unannounced = any(self._node.count_publishers(topic) > len(present) for topic in self._topics)
        self._doubts = self._doubts + 1 if unannounced else 0
        self._tell(present)

    def close(self) -> None:
        self._senders.close()

    def _hear(self, info: ModelInfo, sender: bytes) -> None:
        self._crops[sender] = info.crop, DetectorProfile.of(info)
        self._tell({*self._senders.present(), sender})

    def _tell(self, present: Collection[bytes]) -> None:
        running = {sender: crop for sender, crop in self._crops.items() if sender == ANYONE or sender in present}
        self._crops = running or self._crops
        crops = sorted({crop for crop, _ in self._crops.values()})
        profile = most_cautious(profile for _, profile in self._crops.values())
        self._on_crop("" if self._doubts >= DOUBTS or "" in crops else " and ".join(crops), profile)
