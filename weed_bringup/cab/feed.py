"""One camera's newest messages, kept as they came until somebody draws them."""

from __future__ import annotations

import struct
import time
from functools import partial
from typing import Any, NamedTuple

from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, RegionOfInterest
from vision_msgs.msg import Detection2DArray

from weed_bringup.cab.demand import OnDemand
from weed_core.detections import MASKS
from weed_core.pixels import Picture, read_picture
from weed_ros.camera import image_sources
from weed_ros.listener import Listener
from weed_ros.node import ManagedNode
from weed_ros.qos import LATCHED
from weed_ros.topics import camera_topic

RESULTS = {"detections": Detection2DArray, "spray_mask": Image, **dict.fromkeys(MASKS, Image)}
_PICTURES_KEPT, _RESULTS_KEPT = 8, 32
_PATIENCE = 0.3  # s for which a picture waits for its results
_OLDEST = 0.6  # s


class Arrived(NamedTuple):
    time: float  # on the monotonic clock
    stamp: int
    message_type: Any
    data: bytes

    def picture(self) -> Picture:
        return read_picture(deserialize_message(self.data, self.message_type))


class Scene(NamedTuple):
    image: Arrived
    results: dict[str, bytes]  # by topic, those of this very frame
    width: int  # of the frames that the boxes are from; 0 if the detector does not say


class Feed:
    """The node's thread replaces what it holds and never changes it, so that other threads may read it.

    `scenes` takes the detector's small previews. Only `whole`, or another detector, makes a camera send its frames
    a second time.
    """

    def __init__(self, node: ManagedNode, camera: str) -> None:
        self.camera, self._node = camera, node
        self.scenes, self.whole = self.demands = (
            OnDemand(self._subscribe_to_scenes, self._forget_scenes),
            OnDemand(self._subscribe_to_whole, lambda: setattr(self, "_whole", ())),
        )
        self._whole: tuple[Arrived, ...] = ()
        self._pictures: tuple[Arrived, ...] = ()  # the newest first
        self._results: dict[str, dict[int, bytes]] = {}  # by topic and stamp
        self._forget_scenes()

    @property
    def image_topic(self) -> str:
        return camera_topic(self.camera, "image_raw")

    def newest_whole(self) -> Arrived | None:
        self.whole.want()
        return next((each for each in self._whole if time.monotonic() - each.time < _OLDEST), None)

    def newest_scene(self) -> Scene | None:
        self.scenes.want()
        now, results = time.monotonic(), self._results
        recent = [each for each in self._pictures if now - each.time < _OLDEST]
        image = next((each for each in recent if each.stamp in results["spray_mask"]), None)
        if image is None or now - image.time > 1.5 * _PATIENCE:
            waited = [each for each in recent if now - each.time > _PATIENCE] or recent[_PICTURES_KEPT - 1 :]
            image = next((each for each in waited if each.stamp in results["detections"]), next(iter(waited), image))
        if image is None:
            return None
        own = {topic: held[image.stamp] for topic, held in results.items() if image.stamp in held}
        return Scene(image, own, self._width)

    def _subscribe_to_scenes(self) -> list[Listener]:
        def listen(topic: str, message_type: Any, hear: Any) -> Listener:
            sources = [(camera_topic(self.camera, topic), message_type)]
            return Listener(self._node, sources, hear, raw=True, qos=qos_profile_sensor_data)

        preview = camera_topic(self.camera, "preview"), Image
        size = camera_topic(self.camera, "image_size"), RegionOfInterest
        return [
            self._listen_to_images(
                [preview, *image_sources(self._node, self.image_topic)], "_pictures", _PICTURES_KEPT
            ),
            Listener(self._node, [size], lambda region: setattr(self, "_width", region.width), qos=LATCHED),
            *(listen(topic, message_type, partial(self._on_result, topic)) for topic, message_type in RESULTS.items()),
        ]

    def _subscribe_to_whole(self) -> list[Listener]:
        return [self._listen_to_images(image_sources(self._node, self.image_topic), "_whole", 1)]

    def _listen_to_images(self, sources: list[tuple[str, Any]], shelf: str, kept: int) -> Listener:
        def hear(data: bytes) -> None:
            arrived = Arrived(time.monotonic(), _stamp(data), listener.message_type, data)
            setattr(self, shelf, (arrived, *getattr(self, shelf))[:kept])

        listener = Listener(self._node, sources, hear, raw=True, depth=1)
        return listener

    def _on_result(self, topic: str, data: bytes) -> None:
        held = dict([*self._results[topic].items()][-_RESULTS_KEPT:]) | {_stamp(data): data}
        self._results = self._results | {topic: held}

    def _forget_scenes(self) -> None:
        self._pictures, self._results, self._width = (), {topic: {} for topic in RESULTS}, 0


def _stamp(data: bytes) -> int:
    """Of a serialised message that begins with a header."""
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
    return seconds * 10**9 + nanoseconds
