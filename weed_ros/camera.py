"""A node's input from one camera."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from weed_core.errors import WeedError
from weed_core.pixels import Picture, read_picture
from weed_core.stamps import shifted
from weed_ros.environment import TRANSPORT_ADVICE
from weed_ros.messages import to_nanoseconds
from weed_ros.node import ManagedNode
from weed_ros.topics import camera_topic

OnFrame = Callable[[Picture, int, str], None]  # the picture, its stamp in nanoseconds, and its frame_id

# The fast profile takes about a millisecond for each megabyte, and the default one ten.
SLOW_TRANSIT, SLOW_TRANSIT_PER_BYTE = 0.005, 3e-9  # s


def image_sources(node: Any, topic: str) -> list[tuple[str, Any]]:
    """Where a camera's images may be, the cheapest first."""
    return [(topic, Image), (topic, CompressedImage), (f"{node.resolve_topic_name(topic)}/compressed", CompressedImage)]


class OwnCamera:
    """A camera that this process reads itself. Its newest frame goes to `on_frame`, on the thread of `node`."""

    def __init__(self, node: ManagedNode, source: str) -> None:
        self.source, self.missed = source, 0
        self.on_frame: OnFrame | None = None
        self._newest: deque[tuple[Picture, int, str]] = deque(maxlen=1)
        self._node, self._hand_over_due = node, False

    def offer(self, picture: Picture, nanoseconds: int, frame_id: str) -> None:
        """From any thread."""
        self.missed += len(self._newest)
        self._newest.append((picture, nanoseconds, frame_id))
        # One task at a time: under overload they would pile up, and rclpy runs them all before any timer or message.
        if not self._hand_over_due and (executor := self._node.executor):
            self._hand_over_due = True
            executor.create_task(self._hand_over)

    def _hand_over(self) -> None:
        self._hand_over_due = False
        if self._newest:
            frame = self._newest.pop()
            if self.on_frame:
                self.on_frame(*frame)


class CameraInput:
    """Hands the newest frame of the camera's topic, or of `own`, to `on_frame`, with `stamp_offset` added.

    A frame that cannot be read, also if `on_frame` finds that out, is reported and counted.
    """

    def __init__(
        self,
        node: ManagedNode,
        camera: str,
        on_frame: OnFrame,
        on_unreadable: Callable[[], None] = lambda: None,
        own: OwnCamera | None = None,
    ) -> None:
        self._node, self._on_frame, self._on_unreadable = node, on_frame, on_unreadable
        self.unreadable = 0
        self.problem = ""
        self._last_stamp = self._shortest_interval = self._gaps = self._bytes = 0
        self._topic, self._own = camera_topic(camera, "image_raw"), own
        if own:
            own.on_frame = lambda picture, *header: self._take(lambda: picture, *header)
            node.until_deactivated(lambda: setattr(own, "on_frame", None))
        else:
            # A queue of one: a deeper one would build up lag while the rate looked fine.
            self._listener = node.listen(image_sources(node, self._topic), self._on_image, depth=1)

    @property
    def topic(self) -> str:
        return self._node.resolve_topic_name(self._topic) if self._own else self._listener.topic

    @property
    def skipped(self) -> int:
        """Exact where ROS numbers its messages. On Humble, judged from gaps in the stamps."""
        missed = (self._own or self._listener).missed
        return self._gaps if missed is None else missed

    def slow_transport(self) -> str:
        """Empty unless the images take far longer on their way than they need to."""
        transit = 0.0 if self._own else self._listener.usual_transit()
        if self._bytes < 2**19 or transit < SLOW_TRANSIT + SLOW_TRANSIT_PER_BYTE * self._bytes:
            return ""
        return f"{self.topic}: images take {1000 * transit:.0f} ms from the driver to here; {TRANSPORT_ADVICE}"

    def _on_image(self, message: Any) -> None:
        stamp, self._bytes = to_nanoseconds(message.header.stamp), len(message.data)
        self._count_gap(stamp)
        self._take(lambda: read_picture(message), stamp, message.header.frame_id)

    def _take(self, picture: Callable[[], Picture], stamp: int, frame_id: str) -> None:
        try:
            self._on_frame(picture(), shifted(stamp, self._node.settings.stamp_offset), frame_id)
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
