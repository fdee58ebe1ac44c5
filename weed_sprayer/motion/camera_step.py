"""From the points that two frames share to how the camera moved between them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from weed_core.ground_motion import GroundMotion
from weed_sprayer.arrays import Floats
from weed_sprayer.geometry.bounce import Bounce
from weed_sprayer.geometry.view import View

_FEWEST_POINTS = 8
_LEAST_NOISE = 5e-5  # of the camera's height, in one point
_MOST_NOISE = 0.005  # of the view's width
_SHORTEST_FOR_CROP = 0.015  # m; a shorter step shows too little parallax
# Standard deviations before the points are seen. Only the soil's shape is held in: its slope and its curvature.
_PRIOR = np.array([10, 10, 1, 0.05, 0.05, 0.1, 0.05, 0.05, 0.15, 0.15, 0.15])


class CameraStep(NamedTuple):
    """`values` are the travel under the camera (forward, left), the turn, and the change in each part of the Bounce."""

    values: Floats
    covariance: Floats
    crop_heights: Floats  # m, of the leaves that were followed

    @property
    def travel(self) -> complex:
        return complex(*self.values[:2])

    @property
    def travel_error(self) -> float:
        return float(np.sqrt(max(self.covariance[0, 0], self.covariance[1, 1])))

    def shift(self, nadir: complex) -> complex:
        """Of the vehicle's origin."""
        return self.travel - 1j * float(self.values[2]) * nadir


def fit_step(view: View, motion: GroundMotion, bounce: Bounce) -> CameraStep | None:
    """`bounce` is the earlier frame's. None if too few points are on the ground, or they do not move as ground.

    A tilt shifts the picture much as travel does, and differs only in its perspective. Uneven soil imitates
    that along the travel, but not across it, so the soil's shape is fitted too and then dropped.
    """
    shares = np.concatenate([motion.soil, motion.crop]).reshape(-1, 2, 2)
    points = bounce.correct(view.on_ground(shares).astype(complex), view.nadir, view.height)
    placed = np.asarray(np.isfinite(points).all(axis=1))
    count = np.count_nonzero(placed[: len(motion.soil)])
    if count < _FEWEST_POINTS:
        return None
    before, after = (points[placed] - view.nadir).T
    depth = view.depth_at(after.imag + view.nadir.imag) + bounce.lift
    flow, slope = before - after, after / depth
    pace = complex(flow[:count].mean())
    a, b = (slope - slope[:count].mean()).view(float).reshape(-1, 2).T
    relief = np.array([a, b, a * a, a * b, b * b])
    relief -= relief[:, :count].mean(axis=1, keepdims=True)

    causes = np.empty((len(_PRIOR), len(flow)), complex)
    causes[0], causes[1], causes[2] = 1, 1j, 0.5j * (before + after)
    causes[3], causes[4], causes[5] = depth + after * slope.real, 1j * depth + after * slope.imag, slope
    causes[6:] = pace * relief
    soil, seen = np.ascontiguousarray(causes[:, :count]).view(float), flow[:count].view(float)
    normal, projected = soil @ soil.T, soil @ seen

    noise = max(motion.error * (view.left - view.right), _LEAST_NOISE * view.height)
    for _ in range(2):
        covariance = np.linalg.inv(normal / noise**2 + np.diag(_PRIOR**-2.0))
        values = covariance @ projected / noise**2
        misfit = flow - values @ causes
        # Perception allows for any lens. What this one cannot explain is noise too.
        scatter = float(np.linalg.norm(misfit[:count]) / np.sqrt(2 * count - len(_PRIOR)))
        if scatter < 1.3 * noise:
            break
        noise = scatter

    if noise > _MOST_NOISE * (view.left - view.right):
        return None
    values[5] -= view.height * (values[3] ** 2 + values[4] ** 2) / 2  # a tilt either way also lengthens every ray
    travel, heights = complex(*values[:2]), np.empty(0)
    if abs(travel) > _SHORTEST_FOR_CROP:
        faster = misfit[count:] / travel
        along = (np.abs(faster.imag) < 0.1) & (faster.real > -0.1)
        heights = (depth[count:] * faster.real / np.maximum(1 + faster.real, 0.5))[along]
    return CameraStep(values[:6], covariance[:6, :6], heights)
