"""Drawn stubble. Few label sets show coarse, bleached straw, which has the shape of grass."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.random import Generator

from weed_training.detector.canvas import Scene, log_uniform

BLEACHED, GOLDEN = np.array([225, 228, 228]), np.array([125, 180, 205])
SHADE = (20, 20, 24)


def strew_straw(scene: Scene, rng: Generator) -> None:
    """Pale the soil and scatter sunlit stalks on it, beneath the plants."""
    height, width = scene.pixels.shape[:2]
    saturation, contrast = rng.uniform(0.25, 1), rng.uniform(1, 1.35)
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    ground = cv2.transform(scene.pixels, np.column_stack([mixing, np.full(3, 110 * (1 - contrast))]))
    thickness, tint, sun = log_uniform(1.5, 7, rng), rng.random() ** 2, rng.normal(0, 1, 2)
    for _ in range(rng.integers(2, 9)):
        centre, heading, spread = rng.random(2) * (width, height), rng.uniform(0, math.pi), rng.uniform(0.1, 1.2)
        for _ in range(int(log_uniform(2, 30, rng))):
            across = max(round(thickness * rng.uniform(0.4, 1.3)), 1)
            angle, middle = rng.normal(heading, spread), rng.normal(centre, 7 * thickness)
            half = np.array([math.cos(angle), math.sin(angle)]) * thickness * log_uniform(3, 20, rng)
            colour = (BLEACHED + (GOLDEN - BLEACHED) * tint) * rng.uniform(0.45, 1.1) + rng.normal(0, 4, 3)
            strokes = [
                (sun * across, SHADE, across),
                (0, 0.7 * colour, across),
                (-0.2 * sun * across, colour, -(-across // 2)),
            ]
            for shift, paint, pen in strokes:
                start, end = ((int(x), int(y)) for x, y in (middle - half + shift, middle + half + shift))
                cv2.line(ground, start, end, np.asarray(paint, float).tolist(), pen, cv2.LINE_AA)
    plants = cv2.blur(cv2.dilate(scene.masks.max(axis=0), np.ones((3, 3), np.uint8)), (3, 3)).astype(np.float32) / 255
    scene.pixels[:] = cv2.blendLinear(scene.pixels, ground, plants, 1 - plants)
