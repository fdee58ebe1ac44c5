"""A user's pictures, laid end to end as ground to drive over."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from weed_core.errors import WeedError
from weed_core.images import Bgr
from weed_tools.demo.strip import FRAME_WIDTH, HEADLAND, GroundStrip
from weed_tools.sources import Source

HEIGHTS = (288, 1152)  # pixels; a picture of a more extreme shape gets borders


class Pictures:
    """At most `limit` of a source's pictures, spread evenly over it. The first one's shape is the camera's."""

    def __init__(self, source: Path, limit: int) -> None:
        frames = Source(source)
        self.offered = len(frames.pictures)
        self.names: list[str] = []
        fitted: list[Bgr] = []
        stride = 1
        for frame in frames.frames(limit):
            self.offered += frame.name is None
            if frame.number % stride:
                continue
            height = len(fitted[0]) if fitted else _camera_height(frame.bgr)
            self.names.append(frame.name or f"frame {frame.number}")
            fitted.append(_fit(frame.bgr, height))
            if len(fitted) > limit:  # a video's length is known only at its end
                self.names, fitted, stride = self.names[::2], fitted[::2], 2 * stride
        if not fitted:
            raise WeedError(f"none of the pictures in {source} can be read")
        # A flat grey would be taken for a frozen camera, or one without colour.
        noise = np.random.default_rng(0).integers(112, 128, (HEADLAND, FRAME_WIDTH, 1), np.uint8)
        headland = noise + np.array([0, 4, 8], np.uint8)
        self.strip = GroundStrip(np.vstack([headland, *fitted[::-1], headland]), len(fitted[0]))


def _camera_height(bgr: Bgr) -> int:
    return int(np.clip(round(FRAME_WIDTH * bgr.shape[0] / bgr.shape[1]), *HEIGHTS))


def _fit(bgr: Bgr, height: int) -> Bgr:
    scale = min(FRAME_WIDTH / bgr.shape[1], (height + 0.5) / bgr.shape[0])
    columns, rows = max(round(bgr.shape[1] * scale), 1), min(max(round(bgr.shape[0] * scale), 1), height)
    frame = np.full((height, FRAME_WIDTH, 3), 120, np.uint8)
    top, left = (height - rows) // 2, (FRAME_WIDTH - columns) // 2
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    frame[top : top + rows, left : left + columns] = cv2.resize(bgr, (columns, rows), interpolation=interpolation)
    return frame
