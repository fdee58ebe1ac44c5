"""One drive's frames, cut down to a few dozen that are sharp and unlike, in memory that does not grow with it."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weed_core.errors import WeedError
from weed_core.image_health import BLACK_LEVEL
from weed_core.images import Bgr, Frame, read_image
from weed_tools.sources import Source
from weed_training.labels.likeness import NEAR_DUPLICATE, signature
from weed_training.teaching.lesson import Lesson, Still, still_id

STILLS = 60  # of a drive
CANDIDATES = 4  # neighbouring frames, of which the sharpest is kept
MOST_PIXELS = 1920 * 1080
JPEG_QUALITY = 95
GLANCE = (480, 270)  # px at which frames are compared


class Shot(NamedTuple):
    still: Still
    jpeg: bytes


def shot_of(frame: Frame) -> Shot:
    bgr = frame.bgr
    if (scale := math.sqrt(MOST_PIXELS / bgr[..., 0].size)) < 1:
        bgr = np.asarray(cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
    name = frame.name and _printable(frame.name)
    return Shot(Still(id=still_id(jpeg), name=name, number=frame.number, width=bgr.shape[1], height=bgr.shape[0]), jpeg)


class Footage:
    """`key` tells this drive from any other, wherever it is moved. Pictures below the `ignored` folder are ours."""

    def __init__(self, path: Path, topic: str | None, ignored: Path) -> None:
        self.path, self.source = path, Source(path, topic)
        if pictures := self.source.pictures:
            root, ours = path.resolve(), ignored.resolve()
            if not root.is_relative_to(ours):
                pictures = {name: file for name, file in pictures.items() if not (root / name).is_relative_to(ours)}
            self.source.pictures = pictures
            if not pictures:
                raise WeedError(f"{path} holds no pictures")
        self.count = self.source.count()
        files = list(pictures.values()) or (sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path])
        digest = hashlib.sha256(repr([topic, [(file.name, file.stat().st_size) for file in files]]).encode())
        # Raw recordings of one length have one size.
        with max(files, key=lambda file: file.stat().st_size).open("rb") as largest:
            digest.update(largest.read(1 << 22))
        self.key = digest.hexdigest()[:16]

    def shots(self) -> Iterator[Shot]:
        """The sharpest from the start of each stretch. Where it can seek, even the first few span the drive."""
        edges = np.linspace(0, self.count, min(STILLS, self.count) + 1).round().astype(int).tolist()
        stretches = [range(start, min(end, start + CANDIDATES)) for start, end in pairwise(edges)]
        golden = sorted(range(len(stretches)), key=lambda index: (index - len(stretches) // 2) * 0.618034 % 1)
        stretch_of = {number: index for index in golden for number in stretches[index]}
        kept: list[np.ndarray] = []
        for _, frames in groupby(self.source.at(list(stretch_of), exact=False), lambda frame: stretch_of[frame.number]):
            best = max(frames, key=lambda frame: _sharpness(frame.bgr))
            mark = signature(best.bgr)
            if best.bgr[::8, ::8].mean() >= BLACK_LEVEL and all(mark @ other <= NEAR_DUPLICATE for other in kept):
                kept.append(mark)
                yield shot_of(best)
        if not kept:
            raise WeedError(f"{self.path} has no frame that can be read and is not black")

    def store(self, lesson: Lesson, shot: Shot) -> None:
        lesson.add_still(self.key, _printable(str(self.path.resolve())), *shot)

    def store_all(self, lesson: Lesson) -> Iterator[Still]:
        """Yields each as it is stored, and none of a drive that the lesson has whole."""
        if self.key not in lesson.contents.drives or not lesson.contents.drives[self.key].complete:
            for shot in self.shots():
                self.store(lesson, shot)
                yield shot.still
            lesson.complete_drive(self.key)


def handful(lesson: Lesson, stills: Sequence[Still], chosen: Sequence[str], count: int) -> list[str]:
    """`chosen`, and then the frames that best stand for all others in colour and layout. Blurred ones come last."""
    glances = (cv2.resize(read_image(lesson.path(still.id)), GLANCE, interpolation=cv2.INTER_AREA) for still in stills)
    sharpness, looks = map(np.array, zip(*((_sharpness(glance), _look(glance)) for glance in glances), strict=True))
    distances = np.linalg.norm(looks[:, None] - looks, axis=2)
    ids = [still.id for still in stills]
    picks = [ids.index(frame) for frame in chosen]
    while len(picks) < min(count, len(ids)):
        nearest = distances[picks].min(0, initial=distances.max())
        gains = (nearest - distances).clip(0).sum(1) * (sharpness / (np.median(sharpness) + 1e-6)).clip(0, 1) ** 2
        gains[picks] = -1
        picks.append(int(gains.argmax()))
    return [ids[pick] for pick in picks]


def _sharpness(bgr: np.ndarray) -> float:
    """In the more blurred direction, since motion blurs only one."""
    grey = cv2.resize(bgr[..., 1], GLANCE, interpolation=cv2.INTER_AREA)
    return min(float(cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1).std()) for order in ((2, 0), (0, 2)))


def _look(glance: Bgr | np.ndarray) -> np.ndarray:
    colours = cv2.calcHist(
        [cv2.cvtColor(glance, cv2.COLOR_BGR2HSV)], [0, 1, 2], None, [12, 4, 4], [0, 180, 0, 256, 0, 256]
    )
    return np.concatenate([np.sqrt(colours.ravel() / colours.sum()), 0.2 * signature(glance)])


def _printable(name: str) -> str:
    """A file's name need not be UTF-8, as JSON must."""
    return name.encode(errors="replace").decode()
