"""Pasting an outlined plant into a training picture."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.random import Generator

from weed_training.detector.canvas import DOUBTFUL, Scene, fill, log_uniform, outlines, turn, warp
from weed_training.detector.fields import Field
from weed_training.image_cache import ImageCache

RIM = 3  # px
MOST_HIDDEN = 0.35  # of another plant's box


def paste_plant(scene: Scene, label: int, donor: Field, host: Field, cache: ImageCache, rng: Generator) -> None:
    """One of the donor's plants, in about the host's colours. Nothing is pasted where it would hide another plant."""
    if not (plants := donor.donors[label]):
        return
    # The larger of two, since most weeds are seedlings and the mistakes that cost are made on grown ones.
    image, plant = max(
        (plants[n] for n in rng.integers(len(plants), size=2)), key=lambda p: p[1].xyxy[2] - p[1].xyxy[0]
    )
    linear = turn(rng.uniform(0, math.tau), rng) * donor.deployed_scale(image) * log_uniform(0.55, 1.5, rng)
    points = np.concatenate(plant.polygons) @ linear.T
    width, height = (int(side) + 2 * RIM for side in np.ptp(points, axis=0))
    room = (scene.pixels.shape[1] - width, scene.pixels.shape[0] - height)
    if min(room) <= 0:
        return
    left, top = rng.integers(room)
    box = np.array([left + RIM, top + RIM, left + width - RIM, top + height - RIM], float)
    others = np.reshape(scene.boxes, (-1, 5))[:, 1:]
    hidden = (np.minimum(others[:, 2:], box[2:]) - np.maximum(others[:, :2], box[:2])).clip(0).prod(1)
    window = np.s_[top : top + height, left : left + width]
    if (hidden > MOST_HIDDEN * (others[:, 2:] - others[:, :2]).prod(1)).any() or scene.masks[label][window].mean() > 10:
        return
    matrix = np.column_stack([linear, RIM - points.min(0)])
    shape = np.zeros((height, width), np.uint8)
    fill(shape, outlines(plant, matrix))
    alpha = cv2.blur(shape, (3, 3)).astype(np.float32) / 255
    gains = (host.leaf_colour / donor.leaf_colour) ** rng.uniform(0.5, 1) * rng.uniform(0.85, 1.15)
    patch = cv2.transform(warp(cache[image.path], matrix, width, height), np.diag(gains * rng.uniform(0.95, 1.05, 3)))
    scene.pixels[window] = cv2.blendLinear(patch, scene.pixels[window], alpha, 1 - alpha)
    for other in (1 - label, DOUBTFUL):
        scene.masks[other][window] &= ~shape
    scene.masks[label][window] |= shape
    scene.boxes.append((label, *box))
