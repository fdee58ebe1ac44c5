"""The frames of whatever a user names: a picture, a folder, a video or a bag."""

from __future__ import annotations

import itertools
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from weed_core.errors import WeedError
from weed_core.images import Bgr, Frame, Size, picture_files, read_image, read_reduced, read_video
from weed_tools.bags import bag_frames, is_bag

DECODERS = 2
WHOLE_FRAMES_AHEAD = 2
# Enough to keep the decoders busy while the engine compiles: 64 MB at soy's input size.
SMALL_FRAMES_AHEAD = 200

Item = TypeVar("Item")


class Shrunk(NamedTuple):
    """A frame as a network takes it. `size` is the frame's own."""

    name: str | None
    number: int
    size: Size
    small: Bgr
    whole: Bgr | None


class Source:
    """Decodes ahead of its reader. An unreadable picture among others is named, counted and passed over."""

    def __init__(self, path: Path, topic: str | None = None) -> None:
        self._path, self._topic, self._is_bag = path, topic, is_bag(path)
        self.pictures = {} if self._is_bag else picture_files(path)
        self.unreadable = 0

    def frames(self, most_pictures: int | None = None) -> Iterator[Frame]:
        """Whole frames. Of a folder, `most_pictures` are spread evenly; a video's length is known only at its end."""
        if not self.pictures:
            return bag_frames(self._path, self._topic) if self._is_bag else read_video(self._path)
        return self._read_pictures(
            lambda name, number, path: Frame(name, number, read_image(path)), WHOLE_FRAMES_AHEAD, most_pictures
        )

    def shrunk(self, size_for: Callable[[int, int], Size], keep_whole: bool) -> Iterator[Shrunk]:
        def shrink(frame: Frame, factor: int = 1) -> Shrunk:
            size = frame.bgr.shape[1] * factor, frame.bgr.shape[0] * factor
            small = np.asarray(cv2.resize(frame.bgr, size_for(*size)), np.uint8)
            return Shrunk(frame.name, frame.number, size, small, frame.bgr if keep_whole else None)

        def read(name: str, number: int, path: Path) -> Shrunk:
            bgr, factor = read_reduced(path, size_for)
            shrunk = shrink(Frame(name, number, bgr), factor)
            return shrunk._replace(whole=read_image(path)) if keep_whole and factor > 1 else shrunk

        depth = WHOLE_FRAMES_AHEAD if keep_whole else SMALL_FRAMES_AHEAD
        if self.pictures:
            return self._read_pictures(read, depth)
        frames = map(shrink, self.frames())
        reads = _ahead(itertools.repeat(partial(next, frames, None)), 1, depth)
        return iter(lambda: next(reads).result(), None)

    def require_all_read(self) -> None:
        if self.unreadable:
            raise WeedError(f"{self.unreadable} of {len(self.pictures)} pictures could not be read")

    def _read_pictures(
        self, read: Callable[[str, int, Path], Item], depth: int, most: int | None = None
    ) -> Iterator[Item]:
        files = list(self.pictures.items())
        if most:
            files = [files[index] for index in np.unique(np.linspace(0, len(files) - 1, most).round().astype(int))]
        jobs = (partial(read, name, number, path) for number, (name, path) in enumerate(files))
        for reading in _ahead(jobs, DECODERS, depth):
            try:
                yield reading.result()
            except WeedError as error:
                if len(self.pictures) == 1:
                    raise
                self.unreadable += 1
                print(f"skipped: {error}", file=sys.stderr)


def _ahead(jobs: Iterator[Callable[[], Item]], threads: int, depth: int) -> Iterator[Future[Item]]:
    pool = ThreadPoolExecutor(threads)
    try:
        started = deque(map(pool.submit, itertools.islice(jobs, depth)))
        while started:
            started.extend(map(pool.submit, itertools.islice(jobs, 1)))
            yield started.popleft()
    finally:
        pool.shutdown(cancel_futures=True)
