"""How late a camera's stamps are. It shows only while the speed changes: late frames seem to fall behind."""

from __future__ import annotations

import math
from collections import deque
from itertools import pairwise

import numpy as np

from weed_sprayer.motion.odometry import PoseHistory

_WINDOW, _EVERY = 3.0, 0.75  # s of steps that one fit takes, and between fits
_FEWEST_STEPS = 20
_REACH = 2  # steps either way over which the speed is taken
_LEAST_CHANGE = 0.15  # m/s
_SHORTEST = 0.2  # m
_LEAST_MISFIT = 0.00005  # of the travel
_INDEPENDENT = 0.5  # what a fit is worth in independent points: its errors are smooth, and fits overlap
_USUAL_LAG = 0.06  # s, as a standard deviation
_LEAST_LAG, _SURE = 0.004, 3.0  # s, and standard deviations, from which a lag is believed
_MEMORY = 0.98  # share of the evidence that is kept at each fit


class Lag:
    def __init__(self) -> None:
        self.seconds: float | None = None  # None until it has been measured; 0 if it is too small to be sure of
        self._steps: deque[tuple[float, float]] = deque()  # stamps, and the camera's travel up to each
        self._fitted_at = 0.0
        self._sums, self._evidence = np.zeros((3, 3)), 0.0

    def add(self, since: float, stamp: float, travel: float, odometry: PoseHistory, nadir: complex) -> None:
        """`travel` is forward, under the camera."""
        steps = self._steps
        if not steps or abs(steps[-1][0] - since) > 1e-4:
            steps.clear()
            steps.append((since, 0.0))
            self._fitted_at = since
        steps.append((stamp, steps[-1][1] + travel))
        while stamp - steps[0][0] > _WINDOW:
            steps.popleft()
        if stamp - self._fitted_at >= _EVERY and len(steps) >= _FEWEST_STEPS:
            self._fitted_at = stamp
            self._fit(odometry, nadir)

    def _fit(self, odometry: PoseHistory, nadir: complex) -> None:
        steps = np.array(self._steps).T
        # Not the odometry's speed, whose noise goes with that of its poses and would pass for lag.
        stamps, by_camera = steps[:, _REACH:-_REACH]
        elapsed, travelled = steps[:, 2 * _REACH :] - steps[:, : -2 * _REACH]
        speed = travelled / elapsed
        if not odometry.knows(stamps[0], 1.0) or np.ptp(by_camera) < _SHORTEST:
            return
        poses = [odometry.pose_at(stamp) for stamp in stamps.tolist()]
        way = np.cumsum([0.0, *((one.to_vehicle(two.to_world(nadir)) - nadir).real for one, two in pairwise(poses))])
        speed *= np.ptp(speed) >= _LEAST_CHANGE  # a steady stretch only shows how well the two ever agree
        # Wheels that drive also slip more while they accelerate, which looks much like lag but grows with speed.
        columns = np.column_stack([-speed, -(speed**2) / 2, by_camera - by_camera[0] - way])
        slip = np.vander(way - way.mean(), 2)
        columns -= slip @ np.linalg.lstsq(slip, columns, rcond=None)[0]
        columns /= (1 + np.ptp(way)) * math.sqrt(len(way))
        self._sums = _MEMORY * self._sums + columns.T @ columns
        self._evidence = _MEMORY * self._evidence + _INDEPENDENT
        if self._evidence > 1.2 and self._sums[0, 0]:
            self._judge(steady_slip=abs(np.ptp(by_camera) / max(np.ptp(way), _SHORTEST) - 1))

    def _judge(self, steady_slip: float) -> None:
        normal, projected, total = self._sums[:2, :2], self._sums[:2, 2], self._sums[2, 2]
        unexplained = total - projected @ np.linalg.lstsq(normal, projected, rcond=1e-3)[0]
        variance = max(unexplained, 0) / (self._evidence - 1) + _LEAST_MISFIT**2
        # Wheels that hardly slip at a steady speed hardly do so while it changes.
        doubts = np.array([_USUAL_LAG, 0.001 + 0.2 * steady_slip])
        covariance = np.linalg.inv(normal / variance + np.diag(doubts**-2.0))
        lag, error = float(covariance[0] @ projected / variance), math.sqrt(covariance[0, 0])
        if abs(lag) > max(_SURE * error, _LEAST_LAG):
            self.seconds = lag
        elif error < 0.01 or self.seconds is not None:
            self.seconds = 0.0
