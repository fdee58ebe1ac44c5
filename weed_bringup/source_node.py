"""Publishes a USB camera, a stream, a video or a folder of pictures, for people with no camera driver."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from pydantic import Field
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from weed_bringup.calibration_file import read_calibration
from weed_core.errors import WeedError
from weed_core.images import Bgr, picture_files, read_image
from weed_core.video import USUAL_RATE, Video
from weed_ros.diagnostics import Health, Meter
from weed_ros.messages import image_message
from weed_ros.node import ManagedNode
from weed_ros.parameters import NodeSettings
from weed_ros.process import run_nodes

RETRY_DELAY = 1.0  # s
STREAM_TIMEOUT_MS = 3000


class SourceSettings(NodeSettings):
    source: str = Field(default="", description="A camera's number or /dev path, a stream's URL, a video or pictures")
    rate: float = Field(default=0.0, ge=0, le=1000, description="Frames a second. 0: the source's own, or 30 (Hz)")
    width: int = Field(default=0, ge=0, le=16384, description="Width to ask of a USB camera. 0: its default (px)")
    height: int = Field(default=0, ge=0, le=16384, description="Height to ask of a USB camera. 0: its default (px)")
    loop: bool = Field(default=True, description="Start a video or a folder again at its end")
    frame_id: str = Field(default="camera", description="The camera's optical frame")
    calibration: str = Field(default="", description="A camera_calibration YAML file. Empty: uncalibrated")


SETTINGS = SourceSettings


class SourceNode(ManagedNode[SourceSettings]):
    """Reads on a thread of its own, since a camera may block."""

    def __init__(self) -> None:
        super().__init__("source", SourceSettings)

    def configure(self) -> None:
        source, calibration = self.settings.source, self.settings.calibration
        if not source:
            raise WeedError("set the parameter 'source' to a camera's number, a stream's URL, a video or pictures")
        self._calibration = read_calibration(Path(calibration).expanduser()).camera_info() if calibration else None
        self._live = source.isdigit() or source.startswith("/dev/") or "://" in source
        first = next(self._frames())
        if self._calibration and first.shape[:2] != (self._calibration.height, self._calibration.width):
            raise WeedError(f"{calibration} is for another size than the frames' {first.shape[1]}x{first.shape[0]}")

    def activate(self) -> None:
        self._images = self.publisher(Image, "image_raw", 1)
        self._infos = self.publisher(CameraInfo, "camera_info", 1)
        self._sent, self._problem, self._stop = Meter(), "", threading.Event()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def deactivate(self) -> None:
        self._stop.set()
        self._thread.join(2 * STREAM_TIMEOUT_MS / 1000)

    def health(self) -> Health:
        if self._problem:
            self.complain(self._problem)
        values = {"rate (Hz)": self._sent.rate(), "frames": self._sent.count}
        return Health(dict(values), errors=[self._problem] if self._problem else [])

    def _read(self) -> None:
        while not self._stop.is_set():
            try:
                for bgr in self._frames():
                    if self._stop.is_set():
                        return
                    self._publish(bgr)
                if not self.settings.loop:
                    self._problem = f"{self.settings.source} has ended"
                    return
            except WeedError as error:
                self._problem = f"{error}; trying again"
                self._stop.wait(RETRY_DELAY)

    def _publish(self, bgr: Bgr) -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self.settings.frame_id)
        info = self._calibration or CameraInfo(height=bgr.shape[0], width=bgr.shape[1])
        info.header = header
        self._infos.publish(info)
        self._images.publish(image_message(bgr, header))
        self._sent.add(0.0)
        self._problem = ""

    def _frames(self) -> Iterator[Bgr]:
        return self._live_frames() if self._live else self._paced_frames()

    def _paced_frames(self) -> Iterator[Bgr]:
        path = Path(self.settings.source).expanduser()
        pictures = picture_files(path)
        video = None if pictures else Video(path)
        frames = (frame.bgr for frame in video) if video else map(read_image, pictures.values())
        period = 1 / (self.settings.rate or (video.rate if video else USUAL_RATE))
        due = time.monotonic()
        for bgr in frames:
            yield bgr
            due = max(due + period, time.monotonic())
            self._stop.wait(due - time.monotonic())

    def _live_frames(self) -> Iterator[Bgr]:
        settings, source = self.settings, self.settings.source
        if "://" in source:
            timeouts = [
                cv2.CAP_PROP_OPEN_TIMEOUT_MSEC,
                STREAM_TIMEOUT_MS,
                cv2.CAP_PROP_READ_TIMEOUT_MSEC,
                STREAM_TIMEOUT_MS,
            ]
            capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, timeouts)
            source = source.rpartition("@")[2]  # keep a password out of the log
        else:
            capture = cv2.VideoCapture(f"/dev/video{source}" if source.isdigit() else source, cv2.CAP_V4L2)
            wishes = {
                cv2.CAP_PROP_FRAME_WIDTH: settings.width,
                cv2.CAP_PROP_FRAME_HEIGHT: settings.height,
                cv2.CAP_PROP_FPS: settings.rate,
                cv2.CAP_PROP_BUFFERSIZE: 2,  # frames that queue in the driver would be stamped late
            }
            for name, value in wishes.items():
                if value:
                    capture.set(name, value)
        try:
            while (read := capture.read())[0]:
                yield np.asarray(read[1], np.uint8)
        finally:
            capture.release()
        raise WeedError(f"no frames come from camera {source}")


def main() -> None:
    run_nodes(SourceNode, images=True)


if __name__ == "__main__":
    main()
