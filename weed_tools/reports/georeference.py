"""Puts places in the odometry's frame on the Earth, by the satellite fixes in the log.

Odometry drifts, and its x axis may point anywhere. So each place gets the turn and shift that best lay the odometry
onto the fixes around it in time.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from weed_sprayer.geometry.earth import to_degrees, to_metres
from weed_tools.reports.job import Table

REACH = 15.0  # m of travel, either way, over which fixes are used
MAX_FROM_A_FIX = 100.0  # m; further than this, the odometry alone is not trusted
USUAL_SIGMA = 0.5  # m, of a receiver that does not say
MIN_SPREAD = 0.25  # m; fixes closer together than this, or than their own error, give no direction
_REFIT = 2.0  # m of travel between fits
_STEP = 0.1  # m; fixes taken standing still would outweigh all others


class Georeference:
    def __init__(self, fixes: Table) -> None:
        self._odometry, self._stretch = fixes.points(), fixes["stretch"]
        self._degrees = fixes["longitude"] + 1j * fixes["latitude"]
        self._sigma = np.nan_to_num(fixes["sigma"], nan=USUAL_SIGMA).clip(0.005)
        self._travel = np.cumsum(np.abs(np.diff(self._odometry, prepend=self._odometry[:1])))
        self._moved = np.diff(self._travel // _STEP, prepend=-1) > 0
        self._turn, self._shift = np.full((2, len(fixes)), complex("nan"))
        fresh = (np.diff(self._travel // _REFIT, prepend=-1) > 0) | (np.diff(self._stretch, prepend=-1) > 0)
        for fix in np.flatnonzero(fresh).tolist():
            self._fit(fix)
        fitted = np.flatnonzero(fresh)[np.cumsum(fresh) - 1]
        self._degrees, self._turn, self._shift = self._degrees[fitted], self._turn[fitted], self._shift[fitted]

    def locate(self, table: Table, suffix: str = "") -> NDArray[np.complex128]:
        """Each row's longitude + i·latitude, or NaN where the fixes do not settle it."""
        points = table.points(suffix)
        if not len(self._turn):
            return np.full(len(points), complex(np.nan, np.nan))
        # Of the fixes logged just before and after a row, the nearer one in the same frame.
        fixes = (table["fixes"].astype(int) + np.array([[-1], [0]])).clip(0, len(self._turn) - 1)
        distances = np.where(self._stretch[fixes] == table["stretch"], np.abs(self._odometry[fixes] - points), np.inf)
        fix = fixes[distances.argmin(0), np.arange(len(points))]
        metres = np.where(distances.min(0) <= MAX_FROM_A_FIX, points * self._turn[fix] + self._shift[fix], np.nan)
        return np.asarray(to_degrees(metres, self._degrees[fix]))

    def _fit(self, fix: int) -> None:
        near = np.arange(*np.searchsorted(self._travel, [self._travel[fix] - REACH, self._travel[fix] + REACH]))
        near = near[self._moved[near] & (self._stretch[near] == self._stretch[fix])]
        earth, odometry = to_metres(self._degrees[near], self._degrees[fix]), self._odometry[near]
        weights = self._sigma[near] ** -2
        for _ in range(4 if len(near) > 1 else 0):
            centre, middle = np.average(odometry, weights=weights), np.average(earth, weights=weights)
            turn = np.exp(1j * np.angle(np.sum(weights * (earth - middle) * (odometry - centre).conj())))
            # A fix that is far off, as beside a building, counts for little in the next round.
            errors = np.abs((odometry - centre) * turn + middle - earth)
            weights = 1 / (self._sigma[near] ** 2 + np.median(errors) ** 2 + errors**2)
            if np.std(odometry) >= max(MIN_SPREAD, float(np.median(self._sigma[near]))):
                self._turn[fix], self._shift[fix] = turn, middle - centre * turn
