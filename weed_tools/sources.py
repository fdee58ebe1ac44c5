"""The frames of whatever a user names: a picture, a folder, a video or a bag."""

from __future__ import annotations

import itertools
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from weed_core.errors import WeedError
from weed_core.image_health import NO_COLOUR, FrameWatch
from weed_core.images import Bgr, Frame, Size, picture_files, read_image, read_reduced
from weed_core.video import Video
from weed_tools.bags import bag_frames, is_bag
from weed_tools.bags.frames import count_frames, print_warning

DECODERS = 2
WHOLE_FRAMES_AHEAD = 2
# Enough to keep the decoders busy while the engine compiles: 64 MB at soy's input size.
SMALL_FRAMES_AHEAD = 200

Item = TypeVar("Item")
Named = TypeVar("Named", Frame, "Shrunk")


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
        self.pictures = {} if self._is_bag else picture_files(path, print_warning)
        self.unreadable = 0

    def frames(self, most_pictures: int | None = None) -> Iterator[Frame]:
        """Whole frames. Of a folder, `most_pictures` are spread evenly; a video's length is known only at its end."""
        frames = self._footage() if not self.pictures else self.at(_evenly(len(self.pictures), most_pictures))
        return self._watched(frames, lambda frame: frame.bgr)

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
            return self._watched(self._read_pictures(read, depth), lambda shrunk: shrunk.small)
        frames = map(shrink, self._footage())
        reads = _ahead(itertools.repeat(partial(next, frames, None)), 1, depth)
        return self._watched(iter(lambda: next(reads).result(), None), lambda shrunk: shrunk.small)

    def count(self) -> int:
        """Of a video it may be an estimate."""
        if self.pictures:
            return len(self.pictures)
        return count_frames(self._path, self._topic) if self._is_bag else Video(self._path).count()

    def at(self, numbers: Sequence[int], exact: bool = True) -> Iterator[Frame]:
        """Those of these frames that can be read, in this order where that costs nothing. For `exact`, see `Video`."""
        if self.pictures:
            return self._read_pictures(_whole_frame, WHOLE_FRAMES_AHEAD, numbers)
        if self._is_bag:
            return bag_frames(self._path, self._topic, only=set(numbers))
        return Video(self._path).at(numbers, exact)

    def require_all_read(self) -> None:
        if self.unreadable:
            raise WeedError(f"{self.unreadable} of {len(self.pictures)} pictures could not be read")

    def _footage(self) -> Iterator[Frame]:
        return bag_frames(self._path, self._topic) if self._is_bag else iter(Video(self._path, print_warning))

    def _watched(self, frames: Iterator[Named], pixels: Callable[[Named], Bgr]) -> Iterator[Named]:
        """Says at the end what the detector node would have said of such frames."""
        watch, counts, total = FrameWatch(), Counter[str](), 0
        first: dict[str, str] = {}
        for frame in frames:
            total += 1
            fault = watch.fault(pixels(frame), stamp=1.0, now=1.0)
            if fault == "frozen" and self.pictures:  # a copy of a picture is no fault of a camera
                fault = ""
            if doubt := f"are {fault}" if fault else f"have {NO_COLOUR}" * watch.grey:
                counts[doubt] += 1
                first.setdefault(doubt, frame.name or f"frame {frame.number}")
            yield frame
        for doubt, count in counts.items():
            print_warning(f"{count} of {total} frames {doubt}; the first is {first[doubt]}")

    def _read_pictures(
        self, read: Callable[[str, int, Path], Item], depth: int, numbers: Sequence[int] | None = None
    ) -> Iterator[Item]:
        files = list(self.pictures.items())
        wanted = range(len(files)) if numbers is None else numbers
        jobs = (partial(read, files[number][0], number, files[number][1]) for number in wanted)
        for reading in _ahead(jobs, DECODERS, depth):
            try:
                yield reading.result()
            except WeedError as error:
                if len(self.pictures) == 1:
                    raise
                self.unreadable += 1
                print(f"skipped: {error}", file=sys.stderr)


def _whole_frame(name: str, number: int, path: Path) -> Frame:
    return Frame(name, number, read_image(path))


def _evenly(count: int, most: int | None) -> list[int]:
    return list(np.unique(np.linspace(0, count - 1, most or count).round().astype(int)).tolist())


def _ahead(jobs: Iterator[Callable[[], Item]], threads: int, depth: int) -> Iterator[Future[Item]]:
    pool = ThreadPoolExecutor(threads)
    try:
        started = deque(map(pool.submit, itertools.islice(jobs, depth)))
        while started:
            started.extend(map(pool.submit, itertools.islice(jobs, 1)))
            yield started.popleft()
    finally:
        pool.shutdown(cancel_futures=True)
