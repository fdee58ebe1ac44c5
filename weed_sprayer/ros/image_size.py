"""The size of a camera's images, from the detector or, if that does not tell it, from an image."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import RegionOfInterest

from weed_core.errors import WeedError
from weed_core.pixels import read_picture
from weed_ros.camera import image_sources
from weed_ros.listener import Listener
from weed_ros.node import ManagedNode
from weed_ros.qos import LATCHED

RESTART = 0.5  # s without frames after which the camera may have been started with another size


class ImageSize:
    """Takes only one image of each run of frames, since receiving them all would hold up planning."""

    def __init__(self, node: ManagedNode, topic: str, image_topic: str, on_size: Callable[[int, int], None]) -> None:
        self._node, self._image_topic, self._on_size = node, image_topic, on_size
        self._told = node.subscribe(
            RegionOfInterest, topic, lambda size: on_size(size.width, size.height), optional=True, qos=LATCHED
        )
        self._images: Listener | None = None
        self._frame_at = -math.inf

    def notice_frame(self) -> None:
        last, self._frame_at = self._frame_at, time.monotonic()
        if self._frame_at - last < RESTART or self._node.count_publishers(self._told.topic):
            return
        if self._images:
            self._images.reopen()
        else:
            sources = image_sources(self._node, self._image_topic)
            self._images = self._node.listen(sources, self._measure, optional=True, depth=1)

    def _measure(self, image: Any) -> None:
        assert self._images
        self._images.close()
        with contextlib.suppress(WeedError):  # another detector may read what we cannot
            picture = read_picture(image)
            if not self._node.count_publishers(self._told.topic):
                self._on_size(picture.width, picture.height)
