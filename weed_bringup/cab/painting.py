"""A camera's frame as the page shows it."""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from weed_bringup.cab.feed import Arrived, Scene
from weed_core.detections import CROP, WEED
from weed_core.images import Bgr
from weed_core.previews import preview
from weed_ros.boxes import read_boxes
from weed_ros.messages import read_mask

# As the stylesheet has them.
COLOURS = {CROP: (233, 180, 86), WEED: (0, 159, 230), "spray": (167, 121, 204), "other": (255, 255, 255)}
TINT = 0.35  # more would hide the weed
_LEAST_SHOWN = 0.3  # of a mask whose model names no threshold
_CLOSE_UP = (640, 360)


class Painted(NamedTuple):
    jpeg: bytes
    facts: dict[str, Any]


def paint_scene(scene: Scene, model: Any) -> Painted:
    """Leaves are outlined where there is a mask, and boxed where there is none. Spray is a tint with a white rim."""
    picture, results = scene.image.picture(), scene.results
    canvas = preview(picture).copy()
    if "spray_mask" in results:
        wet = _area(results["spray_mask"], canvas, 0.5)
        tinted = cv2.addWeighted(canvas, 1 - TINT, np.full_like(canvas, COLOURS["spray"]), TINT, 0)
        cv2.copyTo(tinted, wet, canvas)
        _outline(canvas, wet, COLOURS["other"], 2)
    for label in (CROP, WEED):
        if mask := results.get(f"{label}_mask"):
            threshold = getattr(model, f"{label}_mask_threshold", 0) or _LEAST_SHOWN
            _outline(canvas, _area(mask, canvas, threshold), COLOURS[label], 2)
    if "detections" in results:
        scale = canvas.shape[1] / (scene.width or picture.width)
        found = read_boxes(results["detections"]).detections
        for box, label in zip((found.xyxy * scale).clip(-9, 9999).astype(int).tolist(), found.labels, strict=True):
            if f"{label}_mask" not in results:
                known = label in (CROP, WEED)
                cv2.rectangle(canvas, box[:2], box[2:], COLOURS[label if known else "other"], 2)
                if not known:
                    cv2.putText(
                        canvas, label[:20], (box[0], box[1] - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.5, COLOURS["other"]
                    )
    return Painted(_jpeg(canvas, 75), {"detected": "detections" in results})


def paint_close_up(image: Arrived) -> Painted:
    """The frame's middle, pixel for pixel. Sharpness is held against the brightness, so exposure hardly moves it."""
    picture = image.picture()
    left, top = max(picture.width - _CLOSE_UP[0], 0) // 2, max(picture.height - _CLOSE_UP[1], 0) // 2
    middle = picture.bgr[top : top + _CLOSE_UP[1], left : left + _CLOSE_UP[0]]
    # The blur keeps a sensor's noise from passing for detail.
    grey = cv2.GaussianBlur(cv2.cvtColor(middle, cv2.COLOR_BGR2GRAY).astype(np.float32), (0, 0), 1.0)
    sample = picture.bgr[::4, ::4]
    facts = {
        "sharpness": 1000 * float(cv2.Laplacian(grey, cv2.CV_32F).std()) / max(float(grey.mean()), 16),
        "brightness": float(sample.mean()) / 255,
        "clipped": float((sample.max(axis=2) >= 250).mean()),
    }
    return Painted(_jpeg(middle, 88), facts)


def _area(data: bytes, canvas: Bgr, threshold: float) -> Any:
    mask = cv2.resize(read_mask(deserialize_message(data, Image)), canvas.shape[1::-1])
    return cv2.threshold(mask, 255 * threshold, 255, cv2.THRESH_BINARY)[1]


def _outline(canvas: Bgr, area: Any, colour: tuple[int, int, int], thickness: int) -> None:
    cv2.drawContours(canvas, cv2.findContours(area, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, colour, thickness)


def _jpeg(bgr: Bgr, quality: int) -> bytes:
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
