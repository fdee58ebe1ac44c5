"""Encoded pictures, from a file or from a message: their size, the limits on it, and their pixels."""

from __future__ import annotations

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import cv2
import numpy as np

from weed_core.errors import WeedError

Size = tuple[int, int]

JPEG_START, JPEG_END, PNG_START = b"\xff\xd8", b"\xff\xd9", b"\x89PNG"
DAMAGED = "is truncated or corrupt"
MAX_JPEG_SEGMENTS = 1000
MAX_FILE_SIDE, MAX_FILE_PIXELS = 65_535, 250_000_000
DECODE_FLAGS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1", b"avif", b"avis")
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "JPEG2000")
_LIBJPEG_FILL = 128


def check_size(width: int, height: int, max_side: int = MAX_FILE_SIDE, max_pixels: int = MAX_FILE_PIXELS) -> None:
    """Like every error of this module, the message lacks its subject."""
    if not (min(width, height) >= 2 and max(width, height) <= max_side and width * height <= max_pixels):
        limits = f"2 to {max_side} pixels a side, {max_pixels // 10**6} million in all"
        raise WeedError(f"of {width}x{height} is outside the limits ({limits})")


def is_heif(content: bytes) -> bool:
    """HEIC or AVIF, which share MP4's container: FFmpeg would take one of their tiles for a video."""
    return content[4:8] == b"ftyp" and content[8:12] in _HEIF_BRANDS


def stored_size(content: bytes) -> Size:
    """From the header, so that the limits hold before anything is decoded. What cameras send needs no Pillow."""
    with suppress(struct.error):
        if content.startswith(PNG_START):
            width, height = struct.unpack_from(">II", content, 16)
            return width, height
        if not content.startswith(JPEG_START):
            with opened(content) as picture:
                return picture.size
        at = len(JPEG_START)
        for _ in range(MAX_JPEG_SEGMENTS):
            marker, length = struct.unpack_from(">HH", content, at)
            # Without the end marker, older OpenCV would fill in grey.
            if marker in (0xFFC0, 0xFFC1, 0xFFC2) and content.rfind(JPEG_END) > at:
                height, width = struct.unpack_from(">HH", content, at + 5)
                return width, height
            at += 1 if marker == 0xFFFF else 2 + length
    raise WeedError(DAMAGED)


def jpeg_reduction(size: Size, wanted: Size) -> int:
    """The largest factor by which a JPEG can be shrunk as it is decoded, which is faster, and still cover `wanted`."""
    most = min(size[0] // wanted[0], size[1] // wanted[1])
    return next((factor for factor in DECODE_FLAGS if factor <= most and not (size[0] | size[1]) % factor), 1)


def decode(content: bytes, flags: int) -> Any:
    """By OpenCV, with its IMREAD flags."""
    if (pixels := _decode(content, flags)) is None:
        raise WeedError(DAMAGED)
    corners = pixels[0, :8], pixels[0, -8:], pixels[-1, :8], pixels[-1, -8:]  # EXIF may turn any of them to the end
    if content.startswith(JPEG_START) and any((corner == _LIBJPEG_FILL).all() for corner in corners):
        # A frame that lost data but kept its end marker is filled up with grey. Only then does more data change it.
        body, end, rest = content.rpartition(JPEG_END)
        if (longer := _decode(body + b"\x55" * 64 + end + rest, flags)) is not None and (longer != pixels).any():
            raise WeedError(DAMAGED)
    return pixels


@contextmanager
def opened(source: bytes | io.BufferedReader) -> Iterator[Any]:
    """Pillow's image, of which only the header is read so far."""
    from PIL import Image

    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    formats = _FORMATS
    if is_heif(stream.read(12)):
        import pi_heif

        pi_heif.register_heif_opener()
        formats = ("AVIF", "HEIF")  # type: ignore[assignment]
    Image.MAX_IMAGE_PIXELS = MAX_FILE_PIXELS
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # check_size says it better
    try:
        with Image.open(stream, formats=formats) as picture:
            yield picture
    except WeedError:
        raise
    except Image.DecompressionBombError:
        raise WeedError(f"is outside the limits ({MAX_FILE_PIXELS // 10**6} million pixels)") from None
    except Image.UnidentifiedImageError:
        raise WeedError("is not a picture in colour or grey of 8 or 16 bits, or is truncated") from None
    except Exception:  # each format's decoder has errors of its own
        raise WeedError(DAMAGED) from None


def _decode(content: bytes, flags: int) -> Any:
    try:
        return cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error:
        return None
