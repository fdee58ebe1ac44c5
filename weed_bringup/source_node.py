"""Publishes a USB camera, a stream, a video or a folder of pictures, for people with no camera driver."""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, wait
from pathlib import Path

from pydantic import Field
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from weed_bringup.calibration_file import read_calibration
from weed_bringup.live_camera import STREAM_TIMEOUT_MS, Change, Taken, device_frames, stream_frames
from weed_bringup.source_kinds import is_device, is_stream
from weed_core.errors import WeedError
from weed_core.image_health import USUAL_LAG
from weed_core.images import Bgr, picture_files, read_image
from weed_core.pixels import DecodedPicture
from weed_core.video import USUAL_RATE, Video
from weed_ros.camera import OwnCamera
from weed_ros.diagnostics import Health, Meter
from weed_ros.messages import image_message, to_nanoseconds, to_stamp
from weed_ros.node import ManagedNode
from weed_ros.parameters import NodeSettings
from weed_ros.perception import ArmedGuard
from weed_ros.process import run_nodes
from weed_ros.topics import camera_topic

RETRY_DELAY = 1.0  # s
INFO_PERIOD = 0.25


class SourceSettings(NodeSettings):
    LIVE = frozenset({"exposure", "gain", "white_balance"})

    source: str = Field(default="", description="A camera's number or /dev path, a stream's URL, a video or pictures")
    rate: float = Field(default=0.0, ge=0, le=1000, description="Frames a second. 0: the source's own, or 30 (Hz)")
    width: int = Field(default=0, ge=0, le=16384, description="Width to ask of a USB camera. 0: its default (px)")
    height: int = Field(default=0, ge=0, le=16384, description="Height to ask of a USB camera. 0: its default (px)")
    exposure: float | None = Field(default=None, ge=1e-4, le=1, description="Of a USB camera. Unset: as it is (s)")
    gain: int | None = Field(default=None, ge=0, description="Of a USB camera, in its driver's steps. Unset: as it is")
    white_balance: int | None = Field(
        default=None, ge=1000, le=15000, description="Colour temperature for a USB camera. Unset: as it is (K)"
    )
    loop: bool = Field(default=True, description="Start a video or a folder again at its end")
    frame_id: str = Field(default="{camera}", description="The optical frame. {camera} is the camera's name, or camera")
    calibration: str = Field(
        default="", description="A lens's YAML file, from ROS or OpenCV; it may hold {camera} too. Empty: uncalibrated"
    )


def _shared_parameters() -> list[Parameter]:
    """Those given for the node `source`, which hold for the node of every camera."""
    node = Node("source", automatically_declare_parameters_from_overrides=True, start_parameter_services=False)
    try:
        return list(node.get_parameters_by_prefix("").values())
    finally:
        node.destroy_node()


class SourceNode(ManagedNode[SourceSettings]):
    """Reads on a thread of its own, since a camera may block. Beside a detector, it hands the frames to `own`."""

    def __init__(self, camera: str = "", own: OwnCamera | None = None) -> None:
        overrides = _shared_parameters() if camera else []
        overrides += [Parameter("source", value=own.source)] if own else []
        super().__init__(f"source_{camera}" if camera else "source", SourceSettings, parameter_overrides=overrides)
        self._camera, self._own = camera, own
        self._changes: deque[Change] = deque()
        self._described_at = -math.inf

    def configure(self) -> None:
        name = self._camera or "camera"
        self._frame_id = self.settings.frame_id.replace("{camera}", name)
        source, calibration = self.settings.source, self.settings.calibration.replace("{camera}", name)
        if not source:
            raise WeedError("set the parameter 'source' to a camera's number, a stream's URL, a video or pictures")
        self._calibration = read_calibration(Path(calibration).expanduser()).camera_info() if calibration else None
        _check_controls(self.settings)
        _, first = next(self._frames())
        if self._calibration and first.shape[:2] != (self._calibration.height, self._calibration.width):
            raise WeedError(f"{calibration} is for another size than the frames' {first.shape[1]}x{first.shape[0]}")

    def activate(self) -> None:
        self._guard = ArmedGuard(self, {})
        self._images = self.publisher(Image, camera_topic(self._camera, "image_raw"), 1)
        self._infos = self.publisher(CameraInfo, camera_topic(self._camera, "camera_info"), 1)
        self._sent, self._problem, self._stop = Meter(), "", threading.Event()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def deactivate(self) -> None:
        self._stop.set()
        self._thread.join(2 * STREAM_TIMEOUT_MS / 1000)

    def apply(self, settings: SourceSettings) -> None:
        _check_controls(settings)
        if self.active and is_device(settings.source):
            self._guard.check(settings)
            self._changes.append((settings, done := Future[None]()))
            if not wait([done], RETRY_DELAY).done and done.cancel():
                raise WeedError(f"no frames come from camera {settings.source}")
            done.result()

    def health(self) -> Health:
        if self._problem:
            self.complain(self._problem)
        values = {"rate (Hz)": self._sent.rate(), "frames": self._sent.count}
        return Health(dict(values), errors=[self._problem] if self._problem else [])

    def _read(self) -> None:
        while not self._stop.is_set():
            try:
                for taken, bgr in self._frames():
                    if self._stop.is_set():
                        return
                    self._publish(taken, bgr)
                if not self.settings.loop:
                    self._problem = f"{self.settings.source} has ended"
                    return
            except WeedError as error:
                self._problem = f"{error}; trying again"
                self._stop.wait(RETRY_DELAY)

    def _publish(self, taken: float, bgr: Bgr) -> None:
        stamp = max(self.now() - (time.monotonic() - taken), 0.0)
        header = Header(stamp=to_stamp(stamp), frame_id=self._frame_id)
        watched = self._images.get_subscription_count()
        # Without images there is nothing to pair it with, and each message costs two processes a wake.
        if watched or taken - self._described_at > INFO_PERIOD:
            info = self._calibration or CameraInfo(height=bgr.shape[0], width=bgr.shape[1])
            info.header, self._described_at = header, taken
            self._infos.publish(info)
        if self._own:
            self._own.offer(DecodedPicture(bgr), to_nanoseconds(header.stamp), self._frame_id)
        if watched:
            self._images.publish(image_message(bgr, header))
        self._sent.add(0.0)
        self._problem = ""

    def _frames(self) -> Iterator[Taken]:
        source = self.settings.source
        if is_device(source):
            return device_frames(
                self.settings, lambda how: self.get_logger().info(f"frames are stamped by {how}"), self._changes
            )
        return stream_frames(source) if is_stream(source) else self._played_frames(Path(source).expanduser())

    def _played_frames(self, path: Path) -> Iterator[Taken]:
        """Each is timed when it is due, so that the time of decoding is not taken for uneven motion."""
        rate, start = self.settings.rate, time.monotonic()
        if pictures := picture_files(path):
            timed: Iterator[Taken] = ((n / USUAL_RATE, read_image(file)) for n, file in enumerate(pictures.values()))
        else:
            timed = Video(path).timed()
        for number, (seconds, bgr) in enumerate(timed):
            due = start + (number / rate if rate else seconds)
            if (late := time.monotonic() - due) > USUAL_LAG:  # a computer that cannot keep up plays more slowly
                start, due = start + late, due + late
            if number:
                self._stop.wait(due - time.monotonic())
            yield due, bgr
        self._stop.wait(1 / (rate or USUAL_RATE))


def _check_controls(settings: SourceSettings) -> None:
    for name in sorted(settings.LIVE):
        if getattr(settings, name) is not None and not is_device(settings.source):
            raise WeedError(f"'{name}' can be set on a USB camera only")


def main() -> None:
    run_nodes(SourceNode, images=True)


if __name__ == "__main__":
    main()
