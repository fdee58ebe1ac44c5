"""What a field does to a picture: wrong exposure and white balance, hard shadows, motion and a soft lens."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from weed_core.images import Bgr
from weed_training import photometry

GAMMA = 2.2
MAX_STOPS = 2.3
WARMTH = 0.75  # stops of red against green, and as many of blue the other way: one standard deviation
SKY_LIGHT = np.array([1.25, 1, 0.85])  # what is left in a shadow, in BGR


def lit(image: Bgr, gains: ArrayLike) -> Bgr:
    """Under light scaled by `gains`, for blue, green and red."""
    table = photometry.LEVELS[:, None, None] * np.broadcast_to(gains, 3) ** (1 / GAMMA)
    return np.asarray(cv2.LUT(image, table.clip(0, 255).round().astype(np.uint8)), np.uint8)


def shadow(image: Bgr, rng: Generator) -> Bgr:
    """A band, such as a boom's, or the edge of something larger."""
    height, width = image.shape[:2]
    centre, angle = rng.random(2) * (width, height), rng.uniform(0, math.pi)
    reach = np.array([math.cos(angle), math.sin(angle)]) * (width + height)
    shade = np.zeros((height, width), np.uint8)
    ends = [(int(x), int(y)) for x, y in (centre - reach, centre + reach)]
    cv2.line(shade, ends[0], ends[1], (255,), max(int(width * rng.uniform(0.05, 0.6)), 1))
    alpha = cv2.blur(shade, (int(rng.choice([1, 3, 11])),) * 2).astype(np.float32) / 255
    shaded = lit(image, 2 ** -rng.uniform(0.7, 2.6) * SKY_LIGHT ** rng.uniform(0, 1.5))
    return np.asarray(cv2.blendLinear(shaded, image, alpha, 1 - alpha), np.uint8)


def motion_blur(image: Bgr, rng: Generator) -> Bgr:
    length = int(rng.choice([3, 3, 5, 7]))
    return np.asarray(cv2.blur(image, (1, length) if rng.random() < 0.7 else (length, 1)), np.uint8)


def soft_focus(image: Bgr, rng: Generator) -> Bgr:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.5)), np.uint8)


def another_day(image: Bgr, harsh_share: float, rng: Generator) -> Bgr:
    """Everyday jitter, and for `harsh_share` of the pictures, light that is far off."""
    image = photometry.jitter_colour(image, rng)
    if rng.random() >= harsh_share:
        return photometry.sometimes((photometry.blur,), 0.25, image, rng)
    image = photometry.sometimes((shadow,), 0.35, image, rng)
    stops = rng.uniform(-MAX_STOPS, MAX_STOPS) * (rng.random() < 0.6)
    cast = rng.normal(0, WARMTH) * np.array([-1, 0, 1]) + rng.normal(0, 0.15, 3)
    image = lit(image, 2 ** (stops + cast * (rng.random() < 0.7)))
    return photometry.sometimes((motion_blur, motion_blur, soft_focus), 0.35, image, rng)
