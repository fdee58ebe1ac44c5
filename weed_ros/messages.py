"""Stamps and images to and from plain values."""

from __future__ import annotations

from array import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from numpy.typing import NDArray
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from weed_core.errors import WeedError
from weed_core.frame_result import FrameResult


def to_seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def to_nanoseconds(stamp: Any) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def to_stamp(seconds: float) -> Time:
    whole = int(seconds // 1)
    return stamp_from_nanoseconds(whole * 10**9 + round((seconds - whole) * 1e9))


def stamp_from_nanoseconds(nanoseconds: int) -> Time:
    sec, nanosec = divmod(nanoseconds, 10**9)
    return Time(sec=sec, nanosec=nanosec)


def frame_header(frame: FrameResult) -> Header:
    return Header(stamp=stamp_from_nanoseconds(frame.nanoseconds), frame_id=frame.frame_id)


def image_message(pixels: NDArray[np.uint8], header: Header, encoding: str = "") -> Image:
    """The encoding is bgr8 or mono8 unless one is named."""
    height, width = pixels.shape[:2]
    message = Image(header=header, height=height, width=width, step=pixels[0].nbytes)
    message.encoding = encoding or ("mono8" if pixels.ndim == 2 else "bgr8")
    fill_bytes(message.data, pixels)
    return message


def fill_bytes(data: array, source: NDArray) -> None:
    """Assigning to a message's `data` would go through it byte by byte."""
    data.frombytes(np.ascontiguousarray(source).reshape(-1).view(np.uint8).data)


def read_mask(message: Image) -> NDArray[np.uint8]:
    height, width, step = message.height, message.width, message.step
    if message.encoding not in ("mono8", "8UC1") or not 0 < width <= step or not 0 < height * step <= len(message.data):
        raise WeedError(f"a mask must be a whole mono8 image, not {len(message.data)} bytes of {message.encoding}")
    return np.frombuffer(message.data, np.uint8, height * step).reshape(height, step)[:, :width]
