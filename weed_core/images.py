"""Frames from picture files, folders and videos."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.errors import WeedError

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})
ANNOTATED = ".boxes.jpg"  # ends the name of a picture that we drew on, which is no input to a later run
MAX_FILE_BYTES = 1 << 30
JPEG_START = b"\xff\xd8"
MAX_JPEG_SEGMENTS = 1000
DECODE_FLAGS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}

Bgr = NDArray[np.uint8]
Size = tuple[int, int]


class Frame(NamedTuple):
    """`name` is the file's path within the source, or None in a video; `number` counts from 0."""

    name: str | None
    number: int
    bgr: Bgr


def natural_order(path: Path) -> list[int | str]:
    """A sort key that puts frame_2 before frame_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", str(path)))]


def visible_files(folder: Path) -> list[Path]:
    """Every file below a folder, less hidden ones and what macOS adds to archives."""
    files = (path for path in folder.rglob("*") if path.is_file())
    shown = (p for p in files if not any(part.startswith((".", "__MACOSX")) for part in p.relative_to(folder).parts))
    return sorted(shown, key=natural_order)


def find_images(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.suffix.lower() in IMAGE_SUFFIXES]


def jpeg_size(content: bytes) -> tuple[int, int] | None:
    """Width and height from the header; None without the end marker, since older OpenCV would fill in grey."""
    at = len(JPEG_START)
    with suppress(struct.error):
        for _ in range(MAX_JPEG_SEGMENTS):
            marker, length = struct.unpack_from(">HH", content, at)
            if marker in (0xFFC0, 0xFFC1, 0xFFC2) and content.rfind(b"\xff\xd9") > at:
                height, width = struct.unpack_from(">HH", content, at + 5)
                return width, height
            at += 1 if marker == 0xFFFF else 2 + length
    return None


def jpeg_reduction(size: Size, wanted: Size) -> int:
    """The largest factor by which a JPEG can be shrunk as it is decoded, which is faster, and still cover `wanted`."""
    most = min(size[0] // wanted[0], size[1] // wanted[1])
    return next((factor for factor in DECODE_FLAGS if factor <= most and not (size[0] | size[1]) % factor), 1)


def read_image(path: Path, upright: bool = True) -> Bgr:
    """The picture as a viewer shows it: 8-bit BGR, turned upright by its EXIF tag."""
    return read_reduced(path, lambda width, height: (width, height), upright)[0]


def read_reduced(path: Path, size_for: Callable[[int, int], Size], upright: bool = True) -> tuple[Bgr, int]:
    """The picture, made smaller by the factor that comes with it, but no smaller than `size_for` its size."""
    factor = 1
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise WeedError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB for one picture")
        content = path.read_bytes()
        size = jpeg_size(content) if (is_jpeg := content.startswith(JPEG_START)) else None
        if size and all(size):
            factor = jpeg_reduction(size, size_for(*size))
        flags = DECODE_FLAGS[factor] | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
        bgr = None if is_jpeg and not size else cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except OSError as error:
        raise WeedError(f"cannot read {path}: {error.strerror}") from error
    except cv2.error:
        bgr = None
    if bgr is None:
        raise WeedError(f"{path} is not a picture, or is truncated or too large to decode")
    return np.asarray(bgr, np.uint8), factor


def picture_files(source: Path) -> dict[str, Path]:
    """The pictures that a file or folder names, by their path within it; empty for any other file."""
    if not source.exists():
        raise WeedError(f"{source} does not exist")
    if not source.is_dir():
        return {source.name: source} if source.suffix.lower() in IMAGE_SUFFIXES else {}
    found = find_images(source)
    if not (paths := [path for path in found if not path.name.endswith(ANNOTATED)] or found):
        raise WeedError(f"{source} holds no pictures ({', '.join(sorted(IMAGE_SUFFIXES))})")
    return {path.relative_to(source).as_posix(): path for path in paths}


def read_video(path: Path) -> Iterator[Frame]:
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        number = 0
        while (read := video.read())[0]:
            yield Frame(None, number, np.asarray(read[1], np.uint8))
            number += 1
        if not number:
            raise WeedError(f"{path} is neither a picture nor a video that can be decoded")
    finally:
        video.release()


def read_frames(source: str | Path) -> Iterator[Frame]:
    """Every frame of a picture, a folder of pictures or a video, in order."""
    if pictures := picture_files(Path(source)):
        return (Frame(name, number, read_image(path)) for number, (name, path) in enumerate(pictures.items()))
    return read_video(Path(source))


def require_bgr(image: object) -> None:
    if not isinstance(image, np.ndarray):
        raise WeedError(f"a frame must be a NumPy array of BGR pixels, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise WeedError(f"a frame must be uint8 BGR of shape (height, width, 3), not {image.dtype} {image.shape}")
