"""The frames of a video file."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from weed_core.decoding import check_size
from weed_core.errors import WeedError
from weed_core.images import Bgr, Frame, naming

USUAL_RATE = 30.0  # Hz, for a video that states none
_TEXT = cv2.VideoWriter.fourcc(*"ansi")  # FFmpeg plays a text file as a terminal would show it


class Video:
    """Its frames are upright, as a player shows them. `warn` hears, after the last, if some are missing."""

    def __init__(self, path: Path, warn: Callable[[str], None] = lambda _: None) -> None:
        self.path, self._warn = path, warn
        capture = self._open()
        rate = capture.get(cv2.CAP_PROP_FPS)
        self.rate = rate if 0 < rate <= 1000 else USUAL_RATE
        self.size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        self._announced = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        capture.release()
        with naming(path):
            check_size(*self.size)

    def __iter__(self) -> Iterator[Frame]:
        return (Frame(None, number, bgr) for number, (_, bgr) in enumerate(self.timed()))

    def timed(self) -> Iterator[tuple[float, Bgr]]:
        """With each frame's own time in seconds, since a phone's rate varies and a recorder drops frames."""
        capture, count, seconds = self._open(), 0, -1 / self.rate
        try:
            while (read := capture.read())[0]:
                stated = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                count, seconds = count + 1, stated if stated > seconds else seconds + 1 / self.rate
                yield seconds, np.asarray(read[1], np.uint8)
        finally:
            capture.release()
        if not count:
            raise self._undecodable()
        # Some containers only estimate their count, from their length and a rate that may vary.
        if max(count, seconds * self.rate + 1) < 0.98 * self._announced - 2:
            self._warn(f"{self.path} is truncated or damaged: {count} of its {self._announced} frames could be read")

    def count(self) -> int:
        """Its frames, as the container says, which may be an estimate. A bare stream says nothing, and is read."""
        return self._announced if self._announced > 0 else sum(1 for _ in self.timed())

    def at(self, numbers: Sequence[int], exact: bool) -> Iterator[Frame]:
        """Those that there are. Unless `exact` it seeks, and may land beside a frame if the rate varies."""
        seeks = not exact and self._announced > 0
        capture, position = self._open(), 0
        try:
            for number in numbers if seeks else sorted(numbers):
                if seeks and not 0 <= number - position < self.rate:
                    capture.set(cv2.CAP_PROP_POS_FRAMES, position := number)
                while position <= number and capture.grab():
                    position += 1
                if position > number and (read := capture.retrieve())[0]:
                    yield Frame(None, number, np.asarray(read[1], np.uint8))
        finally:
            capture.release()

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        if not capture.isOpened() or capture.get(cv2.CAP_PROP_FOURCC) == _TEXT:
            raise self._undecodable()
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        return capture

    def _undecodable(self) -> WeedError:
        return WeedError(f"{self.path} is neither a picture nor a video that can be decoded")
