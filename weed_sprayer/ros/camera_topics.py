"""One camera's topics, gathered into whole frames for the sprayer."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from vision_msgs.msg import Detection2DArray
from weed_msgs import msg

from weed_core.detections import MASKS
from weed_core.errors import WeedError
from weed_core.frame_result import Familiarity, FrameResult
from weed_core.previews import PreviewClock
from weed_ros.boxes import read_boxes
from weed_ros.diagnostics import Meter
from weed_ros.ground_motion import read_ground_motion
from weed_ros.messages import frame_header, image_message, read_mask, to_nanoseconds, to_seconds
from weed_ros.node import ManagedNode
from weed_ros.qos import LATCHED
from weed_ros.topics import camera_topic
from weed_sprayer.ros.image_size import ImageSize
from weed_sprayer.session import Session

MOTION = "ground_motion"  # sent just after the boxes, and waited for like a mask
QUEUE = 4  # frames
MASK_PATIENCE = 0.02  # s; a mask is sent before its boxes, but on another topic it may arrive after them
AFTER_THE_STAMP = 12  # bytes into a serialised message that begins with a header


class CameraTopics:
    """`name` is the camera's in the rig."""

    def __init__(self, node: ManagedNode, session: Session, name: str) -> None:
        self.name = name
        self.frames, self.tracking = Meter(), Meter()
        self._node, self._session = node, session
        self._info, self._image_fault = b"", ""
        self._parts: dict[str, dict[int, Any]] = {}  # masks and motion by topic, once heard, and by stamp
        self._waiting: tuple[float, FrameResult] | None = None
        self._spray_masks = node.publisher(Image, camera_topic(session.prefixes[name], "spray_mask"), 1)
        self._previews = PreviewClock()

        def listen(message_type: Any, topic: str, hear: Callable[[Any], None], **options: Any) -> str:
            prefixed = camera_topic(session.prefixes[name], topic)

            def guarded(message: Any) -> None:
                try:
                    hear(message)
                except WeedError as error:
                    node.complain(f"{prefixed}: {error}", kind=prefixed)
                    if topic != "species":
                        session.sprayer.image_fault(name, str(error))

            node.subscribe(message_type, prefixed, guarded, **options)
            return prefixed

        info_topic = node.resolve_topic_name(listen(CameraInfo, "camera_info", self._on_info, raw=True, depth=1))
        # By convention the images that it describes lie beside it, whichever the detector reads.
        images = f"{info_topic.rpartition('/')[0]}/{'image_rect' if node.settings.rectified else 'image_raw'}"
        sizes = camera_topic(session.prefixes[name], "image_size")
        self._size = ImageSize(node, sizes, images, partial(session.on_image_size, name))
        listen(String, "image_fault", self._on_image_fault, optional=True, qos=LATCHED)
        for topic in MASKS:
            listen(Image, topic, partial(self._on_part, topic, read_mask), optional=True, depth=QUEUE)
        listen(msg.GroundMotion, MOTION, partial(self._on_part, MOTION, read_ground_motion), optional=True, depth=QUEUE)
        self.detections_topic = listen(Detection2DArray, "detections", self._on_detections, raw=True, depth=QUEUE)
        listen(msg.Familiarity, "familiarity", self._on_familiarity, optional=True, depth=QUEUE)
        listen(Detection2DArray, "species", self._on_species, raw=True, optional=True, depth=QUEUE)

    def give_up_on_late_mask(self) -> None:
        if self._waiting and time.monotonic() - self._waiting[0] > MASK_PATIENCE:
            self._deliver()

    def _on_info(self, data: bytes) -> None:
        # It comes with every frame and hardly ever changes.
        if (content := bytes(data[AFTER_THE_STAMP:])) != self._info:
            self._info = content
            self._session.on_camera_info(self.name, deserialize_message(data, CameraInfo))

    def _on_image_fault(self, fault: String) -> None:
        self._image_fault = fault.data
        if fault.data:
            self._waiting = None
            self._session.on_frame(self._node.now(), self.name, FrameResult(0, fault=fault.data))

    def _on_part(self, topic: str, read: Callable[[Any], Any], message: Any) -> None:
        parts = self._parts.setdefault(topic, {})
        parts[to_nanoseconds(message.header.stamp)] = read(message)
        if len(parts) > 2 * QUEUE:
            del parts[next(iter(parts))]
        self._deliver_if_whole()

    def _on_detections(self, data: bytes) -> None:
        self._size.notice_frame()
        self._deliver()
        self._waiting = time.monotonic(), read_boxes(data)
        self._deliver_if_whole()

    def _deliver_if_whole(self) -> None:
        if self._waiting and all(self._waiting[1].nanoseconds in parts for parts in self._parts.values()):
            self._deliver()

    def _deliver(self) -> None:
        if self._waiting is None:
            return
        (_, frame), self._waiting = self._waiting, None
        now, started = self._node.now(), time.monotonic()
        masks: dict[str, Any] = {topic: held.get(frame.nanoseconds) for topic, held in self._parts.items()}
        frame = replace(frame, ground_motion=masks.pop(MOTION, None))
        frame = replace(frame, fault=self._image_fault, detections=replace(frame.detections, **masks))
        self._session.on_frame(now, self.name, frame)
        self.frames.add(now - frame.stamp)
        self.tracking.add(time.monotonic() - started)
        watched = self._previews.due(frame.nanoseconds) and self._spray_masks.get_subscription_count()
        if watched and (mask := self._session.sprayer.outlook(self.name, frame.stamp)) is not None:
            self._spray_masks.publish(image_message(mask, frame_header(frame)))

    def _on_familiarity(self, message: Any) -> None:
        reading = Familiarity(message.strangeness, message.weight)
        self._session.sprayer.add_familiarity(self.name, to_seconds(message.header.stamp), reading)

    def _on_species(self, data: bytes) -> None:
        looks = read_boxes(data)
        found = looks.detections
        labels, scores = found.labels.tolist(), found.scores.tolist()
        self._session.sprayer.add_species(self._node.now(), self.name, looks.stamp, found.xyxy, labels, scores)
