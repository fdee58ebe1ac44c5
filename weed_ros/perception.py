"""What the detector and the classifier have in common: parameters, their guard, and announcing the model."""

from __future__ import annotations

import os
from typing import Literal

from pydantic import Field
from rclpy.serialization import deserialize_message
from vision_msgs.msg import LabelInfo, VisionClass
from weed_msgs.msg import ModelInfo, SprayerStatus

from weed_core.manifest import Manifest
from weed_core.tightening import Safer, refuse_loosening
from weed_ros.node import ManagedNode
from weed_ros.parameters import NodeSettings
from weed_ros.qos import LATCHED
from weed_ros.topics import Cameras


class PerceptionSettings(NodeSettings):
    cameras: Cameras = Field(default=[])
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="auto takes CUDA where it works")
    threads: int = Field(default=0, ge=0, le=256, description="CPU threads of the engine. 0: half the cores")
    stamp_offset: float = Field(
        default=0.0,
        ge=-10,
        le=10,
        description="Added to each image's stamp; negative for a driver that stamps after the exposure",
        json_schema_extra={"unit": "s", "live": True},
    )

    @property
    def engine_threads(self) -> int:
        """An engine on every core would wait for whichever the sprayer or the camera's driver has taken."""
        return self.threads or max(len(os.sched_getaffinity(0)) // 2, 1)


class ArmedGuard:
    """Refuses a change of a node's parameters that is not `safer`, while a sprayer is armed."""

    def __init__(self, node: ManagedNode, safer: Safer) -> None:
        self._node, self._safer, self._status = node, safer, b""
        self._listener = node.subscribe(SprayerStatus, "sprayer_status", self._hear, optional=True, raw=True, depth=1)

    def check(self, settings: NodeSettings, old: dict | None = None, new: dict | None = None) -> None:
        """`old` and `new` are the values in effect, where those are not the parameters'."""
        heard = self._status and self._node.count_publishers(self._listener.topic)
        if heard and deserialize_message(self._status, SprayerStatus).armed:
            refuse_loosening(dict(self._node.settings) | (old or {}), dict(settings) | (new or {}), self._safer)

    def _hear(self, status: bytes) -> None:
        self._status = status


class Announcer:
    """Latches a node's ModelInfo and LabelInfo."""

    def __init__(self, node: ManagedNode, role: str, manifest: Manifest, **details: object) -> None:
        self._node, self._classes = node, list(manifest.classes)
        info = ModelInfo(crop=manifest.crop, classes=self._classes, crop_classes=list(manifest.crop_classes), **details)
        info.checksum = manifest.checksum
        info.header.stamp = node.get_clock().now().to_msg()
        node.publisher(ModelInfo, f"{role}_info", LATCHED).publish(info)
        self._labels = node.publisher(LabelInfo, f"{role}_labels", LATCHED)

    def announce_threshold(self, threshold: float) -> None:
        classes = [VisionClass(class_id=index, class_name=name) for index, name in enumerate(self._classes)]
        labels = LabelInfo(class_map=classes, threshold=float(threshold))
        labels.header.stamp = self._node.get_clock().now().to_msg()
        self._labels.publish(labels)
