"""One camera's topics, gathered into whole frames for the sprayer."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from vision_msgs.msg import Detection2DArray

from weed_core.errors import WeedError
from weed_ros.boxes import BoxesMessage, read_boxes
from weed_ros.diagnostics import Meter
from weed_ros.messages import read_mask, to_nanoseconds
from weed_ros.node import ManagedNode
from weed_ros.qos import LATCHED
from weed_ros.topics import camera_topic
from weed_sprayer.readings import read_lens
from weed_sprayer.sprayer import Sprayer

QUEUE = 4  # frames
MASK_PATIENCE = 0.02  # s; a mask is sent before its boxes, but on another topic it may arrive after them
AFTER_THE_STAMP = 12  # bytes into a serialised message that begins with a header


class CameraTopics:
    """`name` is the camera's in the rig, and `prefix` that of its topics."""

    def __init__(self, node: ManagedNode, sprayer: Sprayer, name: str, prefix: str, rectified: bool) -> None:
        self.name = name
        self.optical_frame = ""
        self.frames, self.tracking = Meter(), Meter()
        self._node, self._sprayer, self._rectified = node, sprayer, rectified
        self._info = b""
        self._info_fault = self._image_fault = ""
        self._masks: dict[int, NDArray[np.uint8]] = {}
        self._waiting: tuple[float, BoxesMessage] | None = None

        def listen(message_type: Any, topic: str, hear: Callable[[Any], None], **options: Any) -> str:
            def guarded(message: Any) -> None:
                try:
                    hear(message)
                except WeedError as error:
                    node.complain(f"{camera_topic(prefix, topic)}: {error}", kind=f"{name}/{topic}")
                    if topic != "species":
                        sprayer.image_fault(name, str(error))

            node.subscribe(message_type, camera_topic(prefix, topic), guarded, **options)
            return camera_topic(prefix, topic)

        listen(CameraInfo, "camera_info", self._on_info, raw=True, depth=1)
        listen(String, "image_fault", self._on_image_fault, optional=True, qos=LATCHED)
        listen(Image, "crop_mask", self._on_mask, optional=True, depth=QUEUE)
        self.detections_topic = listen(Detection2DArray, "detections", self._on_detections, raw=True, depth=QUEUE)
        listen(Detection2DArray, "species", self._on_species, raw=True, optional=True, depth=QUEUE)

    def give_up_on_late_mask(self) -> None:
        if self._waiting and time.monotonic() - self._waiting[0] > MASK_PATIENCE:
            self._deliver()

    def _on_info(self, data: bytes) -> None:
        # It comes with every frame and hardly ever changes.
        if (content := bytes(data[AFTER_THE_STAMP:])) == self._info:
            return
        self._info, self._info_fault = content, ""
        info = deserialize_message(data, CameraInfo)
        self.optical_frame = info.header.frame_id
        try:
            self._sprayer.set_lens(self.name, read_lens(info, self._rectified))
        except WeedError as error:
            self._info_fault = str(error)
            raise

    def _on_image_fault(self, fault: String) -> None:
        self._image_fault = fault.data and f"image fault: {fault.data}"
        if fault.data:
            self._waiting = None
            self._sprayer.image_fault(self.name, self._image_fault)

    def _on_mask(self, mask: Image) -> None:
        stamp = to_nanoseconds(mask.header.stamp)
        self._masks[stamp] = read_mask(mask)
        if len(self._masks) > 2 * QUEUE:
            del self._masks[next(iter(self._masks))]
        if self._waiting and self._waiting[1].nanoseconds == stamp:
            self._deliver()

    def _on_detections(self, data: bytes) -> None:
        self._deliver()
        boxes = read_boxes(data)
        self._waiting = time.monotonic(), boxes
        if not self._masks or boxes.nanoseconds in self._masks:
            self._deliver()

    def _deliver(self) -> None:
        if self._waiting is None:
            return
        (_, boxes), self._waiting = self._waiting, None
        if fault := self._info_fault or self._image_fault:
            self._sprayer.image_fault(self.name, fault)
            return
        now, started = self._node.now(), time.monotonic()
        detections = replace(boxes.detections, crop_mask=self._masks.get(boxes.nanoseconds))
        self._sprayer.add_detections(now, self.name, boxes.stamp, detections)
        self.frames.add(now - boxes.stamp)
        self.tracking.add(time.monotonic() - started)

    def _on_species(self, data: bytes) -> None:
        boxes = read_boxes(data)
        if not self._info_fault and not self._image_fault:
            found = boxes.detections
            labels, scores = found.labels.tolist(), found.scores.tolist()
            self._sprayer.add_species(self._node.now(), self.name, boxes.stamp, found.xyxy, labels, scores)
