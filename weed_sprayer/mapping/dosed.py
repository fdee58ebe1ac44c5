"""Ground that has been sprayed, kept as the lines that the patterns' centres swept.

See "Dosed ground" in docs/geometry.md.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from weed_sprayer.arrays import Points
from weed_sprayer.geometry.pose import Pose
from weed_sprayer.records import Pulse

MEMORY = 25.0  # m from the vehicle
MAX_LINES = 200_000
_ROLLBACK = 0.01  # m by which spray comes forward again to end its pass; less is the odometry's noise
_PASS_LENGTH = 2.0  # m behind the boom from which spray is an earlier pass's in any case


class DosedGround:
    """Neighbouring patterns of one pass overlap by design, so only earlier passes' spray keeps a nozzle closed.

    Seen from the vehicle, spray only ever falls behind. A line that comes forward again, as the vehicle reverses,
    pivots or circles, is of an earlier pass.
    """

    def __init__(self, boom_reach: float, boom_x: float) -> None:
        self._boom_reach, self._boom_x = boom_reach, boom_x
        self.this_pass: Points = np.empty((0, 2), complex)
        self.nearby: Points = np.empty((0, 2), complex)  # of earlier passes, within the boom's reach
        self._hindmost = np.empty(0)  # the least x that each line of this pass has had in the vehicle's frame
        self._earlier: Points = np.empty((0, 2), complex)
        self._sorted_at = complex("inf")

    def add(self, pulses: Sequence[Pulse]) -> None:
        lines = np.array([(complex(pulse.x0, pulse.y0), complex(pulse.x1, pulse.y1)) for pulse in pulses])
        self.this_pass = np.concatenate([self.this_pass, lines])
        self._hindmost = np.concatenate([self._hindmost, np.full(len(lines), np.inf)])

    def returns(self, pose: Pose) -> bool:
        """Whether moving to this pose ends the pass of any line."""
        return bool((pose.to_vehicle(self.this_pass[:, 0]).real > self._hindmost + _ROLLBACK).any())

    def move(self, pose: Pose) -> None:
        ahead = pose.to_vehicle(self.this_pass[:, 0]).real
        returned = ahead > self._hindmost + _ROLLBACK
        self._hindmost = np.minimum(self._hindmost, ahead)
        if returned.any() or abs(pose.position - self._sorted_at) > 0.5:
            self._sort(pose.position, returned | (ahead < self._boom_x - _PASS_LENGTH))

    def carry_over(self, expected: Pose, found: Pose) -> None:
        """The odometry jumped and the vehicle did not: keep the spray where it lies relative to the vehicle."""
        self.this_pass = found.to_world(expected.to_vehicle(self.this_pass))
        self._earlier = found.to_world(expected.to_vehicle(self._earlier))

    def end_pass(self) -> None:
        self._hindmost[:] = -np.inf
        self._sorted_at = complex("inf")

    def _sort(self, position: complex, ended: NDArray[np.bool_]) -> None:
        earlier = np.concatenate([self._earlier, self.this_pass[ended]])[-MAX_LINES:]
        self.this_pass, self._hindmost = self.this_pass[~ended], self._hindmost[~ended]
        distance = np.abs(earlier[:, 0] - position)
        self._earlier = earlier[distance < MEMORY + self._boom_reach]
        self.nearby = earlier[distance < self._boom_reach + 1.0]
        self._sorted_at = position


def covered(points: Points, lines: Points, heading: complex, radii: tuple[float, float]) -> NDArray[np.bool_]:
    """Which points lie in the sweep of a pattern with these radii, along `heading` and across it."""
    if not len(points) or not len(lines):
        return np.zeros(len(points), bool)

    def in_radii(vectors: Points) -> Points:
        turned = vectors / heading
        return np.asarray(turned.real / radii[0] + 1j * turned.imag / radii[1], complex)

    spots, start, sweep = in_radii(points), in_radii(lines[:, 0]), in_radii(lines[:, 1] - lines[:, 0])
    length = np.abs(sweep)
    point, line = np.nonzero(np.abs(spots.imag[:, None] - start.imag) <= 1 + np.abs(sweep.imag))
    offset = spots[point] - start[line]
    share = ((offset * sweep[line].conj()).real / np.maximum(length[line] ** 2, 1e-12)).clip(0, 1)
    return np.bincount(point[np.abs(offset - share * sweep[line]) <= 1], minlength=len(points)) > 0
