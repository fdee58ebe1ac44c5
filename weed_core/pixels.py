"""The pixels of sensor_msgs' Image and CompressedImage as 8-bit BGR. Messages from rclpy and from bags both serve."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from weed_core.decoding import DECODE_FLAGS, JPEG_START, check_size, decode, jpeg_reduction, stored_size
from weed_core.errors import WeedError, prefixed
from weed_core.images import Bgr

MAX_SIDE = 16384
MAX_PIXELS = 64_000_000

# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}
# Layouts with whole pixels, which can be shrunk before their colours are converted: channels and conversion.
_PLAIN = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
}
_YUV422 = {"uyvy": cv2.COLOR_YUV2BGR_UYVY, "yuyv": cv2.COLOR_YUV2BGR_YUY2}
_YUV420 = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
_ALIASES = {
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
    # Untyped channels are taken in OpenCV's order, which is how cv_bridge sends them.
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "16uc3": "bgr16",
    "16uc4": "bgra16",
}
_DEPTH = ("16uc1", "32fc1", "64fc1")


class Picture(ABC):
    """A camera's frame, converted no sooner and no larger than it is needed."""

    def __init__(self, width: int, height: int) -> None:
        with prefixed("an image"):
            check_size(width, height, MAX_SIDE, MAX_PIXELS)
        self.width, self.height = width, height

    @cached_property
    def bgr(self) -> Bgr:
        return self._convert()

    def resized(self, width: int, height: int) -> Bgr:
        return _resize(self.bgr, width, height)

    @abstractmethod
    def _convert(self) -> Any: ...


class DecodedPicture(Picture):
    def __init__(self, bgr: Bgr) -> None:
        super().__init__(bgr.shape[1], bgr.shape[0])
        self._pixels = bgr

    def _convert(self) -> Any:
        return self._pixels


def read_picture(message: Any) -> Picture:
    """Raises WeedError naming what is wrong with the message; a corrupt compressed one may do so only when decoded."""
    if hasattr(message, "format"):
        return _Compressed(message)
    encoding = _ALIASES.get(message.encoding.lower(), message.encoding.lower())
    if encoding in _DEPTH:
        raise WeedError(f"{message.encoding} is a depth image; a colour or mono camera is needed")
    if encoding in _YUV422:
        return _Yuv422(message, _YUV422[encoding])
    if encoding in _YUV420 or encoding == "nv24":
        return _TwoPlanes(message, encoding)
    if match := re.fullmatch(r"([a-z_]+)(8|16)", encoding):
        layout, depth = match[1], int(match[2]) // 8
        if layout in _PLAIN:
            return _Plain(message, depth, *_PLAIN[layout])
        if layout in _BAYER:
            return _Bayer(message, depth, layout)
    raise WeedError(f"the image encoding {message.encoding[:40]!r} is not supported")


class _Plain(Picture):
    def __init__(self, message: Any, depth: int, channels: int, conversion: int | None) -> None:
        super().__init__(message.width, message.height)
        rows = _rows(message, self.height, self.width * channels * depth)
        if depth == 2:
            dtype = ">u2" if message.is_bigendian else "<u2"
            rows = np.ndarray((self.height, self.width * channels), dtype, message.data, strides=(message.step, 2))
        self._pixels = rows.reshape(self.height, self.width, channels)
        self._conversion = conversion

    def resized(self, width: int, height: int) -> Bgr:
        return self._to_bgr(_resize(self._native(), width, height))

    def _convert(self) -> Any:
        return self._to_bgr(self._native())

    def _native(self) -> Any:
        pixels = self._pixels
        aligned = pixels.strides[0] % pixels.itemsize == 0
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=not aligned)

    def _to_bgr(self, pixels: Any) -> Any:
        pixels = _eight_bits(pixels)
        return pixels if self._conversion is None else cv2.cvtColor(pixels, self._conversion)


class _Bayer(_Plain):
    def __init__(self, message: Any, depth: int, layout: str) -> None:
        super().__init__(message, depth, 1, _BAYER[layout])
        self._pattern = layout.removeprefix("bayer_")

    def resized(self, width: int, height: int) -> Bgr:
        if self.width < 3 * width or self.height < 3 * height or (self.width | self.height) % 2:
            return _resize(self.bgr, width, height)
        # Shrunk this far, the four sites of each cell pass for one pixel, and nothing need be interpolated.
        rows = self._native().reshape(self.height, -1, 2)
        sites = [site for first in (0, 1) for site in cv2.split(_resize(rows[first::2], width, height))]
        blue, red = (sites[self._pattern.index(colour)] for colour in "br")
        green = cv2.addWeighted(sites[self._pattern.index("g")], 0.5, sites[self._pattern.rindex("g")], 0.5, 0)
        return _eight_bits(cv2.merge([blue, green, red]))


class _Yuv422(Picture):
    def __init__(self, message: Any, conversion: int) -> None:
        super().__init__(message.width, message.height)
        _need_even(message, self.width)
        self._pairs = _rows(message, self.height, self.width * 2).reshape(self.height, -1, 4)
        self._conversion = conversion

    def resized(self, width: int, height: int) -> Bgr:
        if self.width <= 2 * width:
            return super().resized(width, height)
        # Pairs of pixels shrink as four channels, into a YUV image twice as wide as wanted.
        return _resize(self._to_bgr(_resize(self._pairs, width, height)), width, height)

    def _convert(self) -> Any:
        return self._to_bgr(self._pairs)

    def _to_bgr(self, pairs: Any) -> Any:
        return cv2.cvtColor(pairs.reshape(len(pairs), -1, 2), self._conversion)


class _TwoPlanes(Picture):
    """Rows of Y, then interleaved chroma: at half the size each way in NV12 and NV21, at full size in NV24."""

    def __init__(self, message: Any, encoding: str) -> None:
        super().__init__(message.width, message.height)
        width, height = self.width, self.height
        self._conversion = _YUV420.get(encoding)
        if self._conversion is None:
            rows = _rows(message, 3 * height, width, padding=True)
            self._chroma = rows[height:].reshape(height, -1)[:, : 2 * width].reshape(height, width, 2)
        else:
            _need_even(message, width | height)
            rows = _rows(message, height * 3 // 2, width)
            self._chroma = rows[height:].reshape(height // 2, width // 2, 2)
        self._luma = rows[:height, :width]

    def resized(self, width: int, height: int) -> Bgr:
        if self.width < 4 * width:
            return super().resized(width, height)
        return self._to_bgr(_resize(self._luma, width, height), _resize(self._chroma, width, height))

    def _convert(self) -> Any:
        return self._to_bgr(self._luma, self._chroma)

    def _to_bgr(self, luma: Any, chroma: Any) -> Any:
        conversion = self._conversion or cv2.COLOR_YUV2BGR_NV12
        if chroma.shape[:2] != luma.shape:
            return cv2.cvtColorTwoPlane(luma, chroma, conversion)
        # OpenCV has no video-range conversion for full-size chroma, but it has for pairs that share theirs.
        first, second = chroma[..., 0], chroma[..., 1]
        u, v = (second, first) if conversion == cv2.COLOR_YUV2BGR_NV21 else (first, second)
        doubled = cv2.cvtColor(cv2.merge([luma, u, luma, v]).reshape(len(luma), -1, 2), cv2.COLOR_YUV2BGR_YUY2)
        return cv2.resize(doubled, luma.shape[::-1], interpolation=cv2.INTER_NEAREST)


class _Compressed(Picture):
    """The format reads "jpeg", or as image_transport writes it: "rgb8; jpeg compressed bgr8".

    It converts colour to BGR for JPEG and PNG, but hands TIFF its channels as they come. In ROS 2 it turns all else
    grey for JPEG, a Bayer mosaic too, and says "mono8"; otherwise a mosaic is stored as it is.
    """

    def __init__(self, message: Any) -> None:
        self._name = f"a compressed image of format {message.format[:60]!r}"
        source, _, stored = (part.strip() for part in message.format.lower().partition(";"))
        if source in _DEPTH or "compresseddepth" in stored:
            raise WeedError(f"{message.format[:40]!r} is a depth image; a colour or mono camera is needed")
        self._data = bytes(message.data)
        super().__init__(*self._checked(stored_size))
        layout = _ALIASES.get(source, source)
        self._had_colour = bool(stored) and layout.startswith(("bgr", "rgb", "bayer", "nv", *_YUV422))
        self._mosaic = None if "mono" in stored else _BAYER.get(layout.rstrip("0123456789"))
        self._swapped = "compressed rgb" in stored or (stored == "tiff compressed" and layout.startswith("rgb"))

    def resized(self, width: int, height: int) -> Bgr:
        factor = jpeg_reduction((self.width, self.height), (width, height))
        if factor == 1 or self._mosaic is not None or not self._data.startswith(JPEG_START):
            return super().resized(width, height)
        # Less IMREAD_COLOR, so that grey stays recognisable. camera_info describes the sensor, whatever EXIF says.
        flags = DECODE_FLAGS[factor] & ~cv2.IMREAD_COLOR | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
        return _resize(self._to_bgr(self._checked(decode, flags)), width, height)

    def _convert(self) -> Any:
        return self._to_bgr(self._checked(decode, cv2.IMREAD_UNCHANGED))

    def _to_bgr(self, pixels: Any) -> Any:
        if pixels.dtype.kind != "u":
            raise WeedError(f"{self._name} holds measurements, not colours of 8 or 16 bits")
        pixels = _eight_bits(pixels)
        if pixels.ndim == 3 and self._swapped:
            return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        if pixels.ndim == 3:
            return pixels if pixels.shape[2] == 3 else cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)
        if self._mosaic is None and self._had_colour:
            raise WeedError(f"{self._name} is grey: the transport dropped its colour; use the raw topic, or send rgb8")
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if self._mosaic is None else self._mosaic)

    def _checked(self, read: Callable[..., Any], *options: int) -> Any:
        with prefixed(self._name):
            return read(self._data, *options)


def _rows(message: Any, count: int, row_bytes: int, padding: bool = False) -> Any:
    data, step = np.frombuffer(message.data, np.uint8), message.step
    shape = f"{message.width}x{message.height} {message.encoding}"
    if step < row_bytes:
        raise WeedError(f"a {shape} image needs a step of {row_bytes} bytes, not {step}")
    if len(data) < count * step:
        raise WeedError(f"a {shape} image is truncated: it has {len(data)} of {count * step} bytes")
    rows = data[: count * step].reshape(count, step)
    return rows if padding else rows[:, :row_bytes]


def _need_even(message: Any, side: int) -> None:
    if side % 2:
        raise WeedError(f"a {message.encoding} image cannot be {message.width}x{message.height}: its size must be even")


def _eight_bits(pixels: Any) -> Any:
    return cv2.convertScaleAbs(pixels, alpha=255 / 65535) if pixels.itemsize == 2 else pixels


def _resize(pixels: Any, width: int, height: int) -> Any:
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)
