"""A node's input from one camera."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from weed_core.errors import WeedError
from weed_core.pixels import Picture, read_picture
from weed_core.stamps import shifted
from weed_ros.messages import to_nanoseconds
from weed_ros.node import ManagedNode
from weed_ros.topics import camera_topic


def image_sources(node: Any, topic: str) -> list[tuple[str, Any]]:
    """Where a camera's images may be, the cheapest first."""
    return [(topic, Image), (topic, CompressedImage), (f"{node.resolve_topic_name(topic)}/compressed", CompressedImage)]


class CameraInput:
    """Hands the newest frame to `on_frame(picture, nanoseconds, frame_id)`, with `stamp_offset` added.

    A frame that cannot be read, also if `on_frame` finds that out, is reported and counted.
    """

    def __init__(
        self,
        node: ManagedNode,
        camera: str,
        on_frame: Callable[[Picture, int, str], None],
        on_unreadable: Callable[[], None] = lambda: None,
    ) -> None:
        self._node, self._on_frame, self._on_unreadable = node, on_frame, on_unreadable
        self.unreadable = 0
        self.problem = ""
        self._last_stamp = self._shortest_interval = self._gaps = 0
        # A queue of one: a deeper one would build up lag while the rate looked fine.
        self._listener = node.listen(image_sources(node, camera_topic(camera, "image_raw")), self._on_image, depth=1)

    @property
    def topic(self) -> str:
        return self._listener.topic

    @property
    def skipped(self) -> int:
        """Exact where ROS numbers its messages. On Humble, judged from gaps in the stamps."""
        return self._gaps if self._listener.missed is None else self._listener.missed

    def _on_image(self, message: Any) -> None:
        stamp = to_nanoseconds(message.header.stamp)
        self._count_gap(stamp)
        try:
            self._on_frame(
                read_picture(message), shifted(stamp, self._node.settings.stamp_offset), message.header.frame_id
            )
            self.problem = ""
        except WeedError as error:
            self.unreadable += 1
            self.problem = f"{self.topic}: {error}"
            self._node.complain(f"{self.problem}; such frames are skipped", kind=self.problem.partition(": it has")[0])
            self._on_unreadable()

    def _count_gap(self, stamp: int) -> None:
        interval, self._last_stamp = stamp - self._last_stamp, stamp
        if 10**6 < interval < 10**9:
            # It creeps up, so that one early stamp does not count against every later frame.
            self._shortest_interval = min(interval, int(self._shortest_interval * 1.01) or interval)
            self._gaps += round(interval / self._shortest_interval) - 1
