"""The inputs on which both sides are timed."""

import sys
from pathlib import Path
from typing import NamedTuple

import cv2

sys.path.append(str(Path(__file__).resolve().parents[2] / "test/support"))

FULL_HD = (1920, 1080)
SIZES = [(640, 480), (1280, 720), FULL_HD, (3840, 2160)]
ENCODINGS = ["rgb8", "yuv422_yuy2", "bayer_rggb8", "jpeg"]
PLANT_COUNTS = [0, 100, 300]
JPEG_QUALITY = 90
DISTINCT_FRAMES = 8


class Side(NamedTuple):
    name: str
    python: str
    model: str

    @property
    def is_ours(self):
        return self.python == sys.executable


class Case(NamedTuple):
    content: str
    paths: list[str]
    size: tuple[int, int] = FULL_HD
    encoding: str = "rgb8"

    def __str__(self):
        return f"{self.size[0]}×{self.size[1]}, {self.content}"

    def frames(self):
        return [cv2.resize(cv2.imread(path), self.size) for path in self.paths]

    def messages(self):
        from camera_frames import encode

        return [encode(frame, self.encoding, jpeg_quality=JPEG_QUALITY) for frame in self.frames()]


def write_uncompressed(path, frames, size):
    """Playing it costs a copy and a conversion from YUV, as reading a camera does."""
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"I420"), 30, tuple(size))
    for frame in frames:
        video.write(frame)
    video.release()
    return path


def crowded_cases(source, folder):
    from crowded import crowded_frames

    for plants in PLANT_COUNTS:
        paths = [str(folder / f"{plants} plants {number}.bmp") for number in range(DISTINCT_FRAMES)]
        for path, frame in zip(paths, crowded_frames(source, plants, *FULL_HD, DISTINCT_FRAMES), strict=True):
            cv2.imwrite(path, frame)
        yield Case(f"{plants} plants", paths)
