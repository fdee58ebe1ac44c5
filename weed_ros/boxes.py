"""vision_msgs/Detection2DArray straight between arrays and its wire form, CDR.

rclpy builds a dozen Python objects for each box, which in a weedy frame costs more than the network.
Publish the bytes as they are, and subscribe with `raw=True`.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weed_core.detections import MAX_BOXES, Detections
from weed_core.errors import WeedError
from weed_core.frame_result import FrameResult

_LITTLE_ENDIAN_CDR = b"\x00\x01\x00\x00"  # alignment counts from the end of these four bytes
_IDENTITY_POSE = struct.pack("<43d", *[0.0] * 6, 1.0, *[0.0] * 36)  # position, orientation, covariance
_DOUBLE = struct.Struct("<d")
_BOX_AND_EMPTY_ID = struct.Struct("<5dI4x")

# Class ids with their scores, best first.
Hypotheses = Sequence[tuple[str, float]]


def write_detections(nanoseconds: int, frame_id: str, detections: Detections) -> bytes:
    pairs = zip(detections.labels.tolist(), detections.scores.tolist(), strict=True)
    return write_boxes(nanoseconds, frame_id, detections.xyxy, [[pair] for pair in pairs])


def write_boxes(nanoseconds: int, frame_id: str, xyxy: NDArray, hypotheses: Sequence[Hypotheses]) -> bytes:
    header = struct.pack("<iI", *divmod(nanoseconds, 10**9)) + _string(frame_id)
    body = bytearray(header + len(xyxy).to_bytes(4, "little"))
    class_ids: dict[str, bytes] = {}
    for (left, top, right, bottom), results in zip(xyxy.tolist(), hypotheses, strict=True):
        body += header
        body += len(results).to_bytes(4, "little")
        for class_id, score in results:
            body += class_ids.get(class_id) or class_ids.setdefault(class_id, _string(class_id))
            body += bytes(-len(body) % 8)
            body += _DOUBLE.pack(score)
            body += _IDENTITY_POSE
        body += bytes(-len(body) % 8)
        body += _BOX_AND_EMPTY_ID.pack((left + right) / 2, (top + bottom) / 2, 0.0, right - left, bottom - top, 1)
    return _LITTLE_ENDIAN_CDR + body


def read_boxes(data: bytes) -> FrameResult:
    """Each box has its best hypothesis. Raises WeedError for a message that is broken or holds more than MAX_BOXES."""
    try:
        return _read(bytes(data))
    except (struct.error, IndexError, UnicodeDecodeError):
        raise WeedError("a detections message is cut short or corrupt") from None


def _read(data: bytes) -> FrameResult:
    order = "<" if data[1] & 1 else ">"
    body = data[4:]
    number, double, box = (struct.Struct(order + layout).unpack_from for layout in ("I", "d", "5dI"))
    sec, nanosec, length = struct.unpack_from(order + "iII", body)
    frame_id = body[12 : 11 + length].decode()
    at = (12 + length + 3) & ~3
    (count,) = number(body, at)
    if count > MAX_BOXES:
        raise WeedError(f"a detections message holds {count} boxes; the limit is {MAX_BOXES}")
    at += 4

    rows: list[Any] = []
    labels = []
    for _ in range(count):
        at = (at + 12 + number(body, at + 8)[0] + 3) & ~3  # past the box's own header
        (results,) = number(body, at)
        at += 4
        best_id, best_score = b"", -1.0
        for _ in range(results):
            end = at + 4 + number(body, at)[0]
            score_at = (end + 7) & ~7
            (score,) = double(body, score_at)
            if score > best_score:
                best_id, best_score = body[at + 4 : end - 1], score
            at = score_at + 8 + len(_IDENTITY_POSE)
        at = (at + 7) & ~7
        *values, id_length = box(body, at)
        at = (at + 44 + id_length + 3) & ~3
        rows.append((*values, max(best_score, 0.0)))
        labels.append(best_id.decode())

    table = np.array(rows, np.float64).reshape(-1, 6)
    if not (np.abs(table) < 1e9).all():
        raise WeedError("a detections message holds a box or score that is not a finite number")
    # A rotated box becomes the upright one around it.
    cos, sin, size = np.abs(np.cos(table[:, 2:3])), np.abs(np.sin(table[:, 2:3])), np.abs(table[:, 3:5])
    half = (cos * size + sin * size[:, ::-1]) / 2
    xyxy = np.hstack([table[:, :2] - half, table[:, :2] + half]).astype(np.float32)
    detections = Detections(xyxy, table[:, 5].astype(np.float32), np.array(labels, np.str_))
    return FrameResult(sec * 10**9 + nanosec, frame_id, detections=detections)


def _string(text: str) -> bytes:
    """With its length, its terminator and padding to four bytes."""
    encoded = text.encode() + b"\0"
    return len(encoded).to_bytes(4, "little") + encoded + bytes(-len(encoded) % 4)
