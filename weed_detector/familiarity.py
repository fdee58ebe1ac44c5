"""How unlike its training a frame is: the distance of its plants' features from those that the model learnt."""

from __future__ import annotations

import io
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.detections import Detections
from weed_core.frame_result import Familiarity

Features = NDArray[np.float32]

FAMILIAR = "familiar.npz"
JUDGING_PERIOD = 0.1  # s; the sprayer judges over metres, so it needs no reading of every frame
FULL_WEIGHT = 6.0  # cells full of leaf at which a frame counts whole


def plant_cover(found: Detections, size: tuple[int, int], shape: tuple[int, ...]) -> Features:
    """The share of each feature cell that is leaf. Boxes, in a frame of `size`, stand in for masks."""
    if masks := found.masks.values():
        leaf = (sum(mask.astype(np.uint16) for mask in masks) > 127).astype(np.float32)  # type: ignore[union-attr]
    else:
        leaf = np.zeros((4 * shape[0], 4 * shape[1]), np.float32)
        for left, top, right, bottom in (found.xyxy / (size * 2) * (leaf.shape[::-1] * 2)).round().astype(int).tolist():
            leaf[top:bottom, left:right] = 0.5
    return np.asarray(cv2.resize(leaf, (shape[1], shape[0]), interpolation=cv2.INTER_AREA), np.float32)


class Familiar(NamedTuple):
    mean: Features
    whitening: Features

    @classmethod
    def read(cls, content: bytes) -> Familiar:
        with np.load(io.BytesIO(content)) as arrays:
            return cls(*(arrays[name] for name in cls._fields))

    def content(self) -> bytes:
        np.savez(file := io.BytesIO(), **self._asdict())
        return file.getvalue()

    def judge(self, features: Features, cover: Features) -> Familiarity:
        """`features` are (rows, columns, channels)."""
        planted = cover > 0
        if not planted.any():
            return Familiarity(1.0, 0.0)
        distances = np.square((features[planted] - self.mean) @ self.whitening).sum(axis=1)
        return Familiarity(
            float(np.average(distances, weights=cover[planted])), min(float(cover.sum()) / FULL_WEIGHT, 1)
        )
