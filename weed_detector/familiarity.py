"""How unlike its training a frame is: by its plants' features, the colour of their light, and its focus.

Each is measured on the plants, or is the same on any soil, so that new soil alone is not strange.
"""

from __future__ import annotations

import io
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.detections import Detections
from weed_core.frame_result import Familiarity
from weed_core.images import Bgr

Floats = NDArray[np.float32]

FAMILIAR = "familiar.npz"
JUDGING_PERIOD = 0.1  # s; the sprayer judges over metres, so it needs no reading of every frame
STRAY_CELLS, FULL_CELLS = 1.5, 7.5  # feature cells full of leaf below which a frame says nothing, and says all
MOST_CAST = 0.66  # in the logarithm of red over blue; about a stop more of one and a stop less of the other
SOIL_CAST_PER_LEAF_CAST = 2.5


class Appearance(NamedTuple):
    """Of one frame. A warmth is the logarithm of red over blue."""

    features: Floats  # the mean over its plants
    leaf_warmth: float
    soil_warmth: float
    sharpness: float
    weight: float  # from 0 to 1, by how much plant there is to judge


def appearance(small: Bgr, found: Detections, size: tuple[int, int], features: Floats) -> Appearance | None:
    """None without plants. `small` is what the network saw, and `found` is in a frame of `size`."""
    rows, columns, _ = features.shape
    leaf = _leaves(found, size, (4 * rows, 4 * columns))
    cover = cv2.resize(leaf, (columns, rows), interpolation=cv2.INTER_AREA).ravel() / np.float32(255)
    if (cells := float(cover.sum())) <= STRAY_CELLS:
        return None
    colours = cv2.resize(small, leaf.shape[::-1], interpolation=cv2.INTER_NEAREST)
    leaf_warmth, soil_warmth = (_warmth(cv2.mean(colours, mask)) for mask in (leaf, cv2.bitwise_not(leaf)))
    weight = min((cells - STRAY_CELLS) / (FULL_CELLS - STRAY_CELLS), 1.0)
    mean = np.asarray(cover @ features.reshape(len(cover), -1) / cells, np.float32)
    return Appearance(mean, leaf_warmth, soil_warmth, _sharpness(small), weight)


def _leaves(found: Detections, size: tuple[int, int], shape: tuple[int, int]) -> NDArray[np.uint8]:
    """Boxes stand in for masks."""
    leaf = np.zeros(shape, np.uint8)
    for mask in found.masks.values():
        cv2.add(leaf, cv2.resize(mask, shape[::-1]), leaf)
    if not found.masks:
        for left, top, right, bottom in (found.xyxy / (size * 2) * (shape[::-1] * 2)).round().astype(int).tolist():
            leaf[top:bottom, left:right] = 255
    return np.asarray(cv2.threshold(leaf, 127, 255, cv2.THRESH_BINARY)[1], np.uint8)


def _warmth(colour: cv2.typing.Scalar) -> float:
    blue, _, red, _ = np.add(colour, 1)
    return float(np.log(red / blue))


def _sharpness(small: Bgr) -> float:
    """Curvature over one pixel against that over three, in the sharper direction, since motion blurs only one.

    It is 1 for fine grain, 0.58 for a clean edge, and falls towards 0.11 with blur.
    """
    ratios = []
    for lines in (small[::8, :, 1], small[:, ::8, 1].T):
        grey = lines.astype(np.float32)
        fine, coarse = (np.linalg.norm(grey[:, : -2 * n] - 2 * grey[:, n:-n] + grey[:, 2 * n :]) for n in (1, 3))
        ratios.append(float(fine / (coarse + 1)))
    return max(ratios)


class Familiar(NamedTuple):
    """What a model's own ground looks like to it."""

    features: Floats
    whitening: Floats  # scaled so that features at the limit lie at a distance of 1
    leaf_warmth: float
    soil_warmth: float
    least_sharpness: float

    @classmethod
    def read(cls, content: bytes) -> Familiar:
        with np.load(io.BytesIO(content)) as arrays:
            return cls(*(arrays[name][()] for name in cls._fields))

    def content(self) -> bytes:
        np.savez(file := io.BytesIO(), **self._asdict())
        return file.getvalue()

    def distance(self, seen: Appearance) -> float:
        return float(np.square((seen.features - self.features) @ self.whitening).sum())

    def judge(self, seen: Appearance | None) -> Familiarity:
        if seen is None:
            return Familiarity(1.0, 0.0)
        leaves, soil = seen.leaf_warmth - self.leaf_warmth, seen.soil_warmth - self.soil_warmth
        # Swapped channels change green leaves little. The soil shows it, and is believed as far as the leaves agree.
        cast = max(abs(leaves), min(abs(soil), SOIL_CAST_PER_LEAF_CAST * abs(leaves)) * (leaves * soil > 0))
        blur = self.least_sharpness / max(seen.sharpness, 1e-3)
        return Familiarity(float(max(self.distance(seen), (cast / MOST_CAST) ** 2, blur**2)), seen.weight)
