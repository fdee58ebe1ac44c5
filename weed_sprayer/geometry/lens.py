"""Pixels to rays and back, as `camera_info` describes a camera."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from weed_core.decoding import MAX_FILE_SIDE
from weed_core.errors import WeedError
from weed_sprayer.arrays import Floats

IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
LARGEST = 1e6  # of any figure of a calibration; a long lens on a fine sensor has a focal length of some 10^4 pixels
_SHORTEST_FOCAL = 0.05  # of the image's longer side; a fisheye has about 0.3
_FISHEYE_MODELS = ("equidistant", "fisheye")
_PINHOLE_MODELS = ("", "plumb_bob", "rational_polynomial")
_PRECISELY = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-4)


@dataclass(frozen=True)
class Lens:
    """`k`, `d` and `model` are those of `camera_info`; an uncalibrated camera leaves `k` zero, or a placeholder.

    `r` is for a rectified image, and turns the optical frame into that image's.
    Pixels follow OpenCV here: (0, 0) is the centre of the first pixel.
    """

    width: int
    height: int
    k: tuple[float, ...] = (0.0,) * 9
    d: tuple[float, ...] = ()
    model: str = "plumb_bob"
    r: tuple[float, ...] = IDENTITY

    def __post_init__(self) -> None:
        if not 2 <= min(self.width, self.height) <= max(self.width, self.height) <= MAX_FILE_SIDE:
            raise WeedError(f"camera_info gives an image of {self.width}×{self.height} pixels")
        if len(self.k) != 9 or not all(abs(value) <= LARGEST for value in (*self.k, *self.d, *self.r)):
            raise WeedError(f"camera_info holds a k, d or r that is not all numbers within ±{LARGEST:g}")
        if not self.calibrated:
            return
        if self.k[6] or self.k[7]:
            raise WeedError("the camera matrix is transposed: its centre belongs in the last column")
        if self.r != IDENTITY and not np.allclose(self._turn @ self._turn.T, np.eye(3), atol=0.01):
            raise WeedError("camera_info holds an r that is not a rotation")
        if not any(self.d):
            return
        if self.model not in _FISHEYE_MODELS + _PINHOLE_MODELS:
            raise WeedError(f"distortion model {self.model!r} is not plumb_bob, rational_polynomial or equidistant")
        if len(self.d) not in ((4,) if self.model in _FISHEYE_MODELS else (4, 5, 8, 12, 14)):
            raise WeedError(f"distortion model {self.model!r} does not take {len(self.d)} coefficients")

    @classmethod
    def ideal(cls, width: int, height: int, field_of_view_deg: float) -> Lens:
        focal = width / 2 / math.tan(math.radians(field_of_view_deg) / 2)
        return cls(width, height, (focal, 0.0, (width - 1) / 2, 0.0, focal, (height - 1) / 2, 0.0, 0.0, 1.0))

    @property
    def calibrated(self) -> bool:
        """Some drivers fill in a focal length of one pixel."""
        return min(self.k[0], self.k[4]) > max(_SHORTEST_FOCAL * max(self.width, self.height), 1)

    @property
    def matrix(self) -> Floats:
        return np.array(self.k, float).reshape(3, 3)

    @property
    def _turn(self) -> Floats:
        return np.array(self.r, float).reshape(3, 3)

    @property
    def _distortion(self) -> Floats:
        return np.array(self.d, float) if any(self.d) else np.zeros(4)

    def rays(self, pixels: Floats) -> Floats:
        """(N, 2) pixels to (N, 3) directions in the optical frame, with z = 1."""
        points = np.ascontiguousarray(pixels, float).reshape(-1, 1, 2)
        if self.model in _FISHEYE_MODELS:
            flat = cv2.fisheye.undistortPoints(points, self.matrix, self._distortion)
        else:
            # The default five steps leave pixels of error; OpenCV 4 takes criteria under another name.
            undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
            flat = undistort(points, self.matrix, self._distortion, R=None, P=None, criteria=_PRECISELY)
        rays: Floats = np.column_stack([flat.reshape(-1, 2), np.ones(len(points))])
        if self.r == IDENTITY:
            return rays
        turned = rays @ self._turn
        return turned / turned[:, 2:]

    def pixels(self, points: Floats) -> Floats:
        """(N, 3) points in front of the camera, in the optical frame, to (N, 2) pixels."""
        project = cv2.fisheye.projectPoints if self.model in _FISHEYE_MODELS else cv2.projectPoints
        points = np.ascontiguousarray(np.reshape(points, (-1, 3)) @ self._turn.T).reshape(-1, 1, 3)
        pixels, _ = project(points, np.zeros(3), np.zeros(3), self.matrix, self._distortion)
        return np.asarray(pixels, float).reshape(-1, 2)
