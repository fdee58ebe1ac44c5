"""Whether the cameras overrule the odometry. They err a little too, so where the two agree the odometry stands."""

from __future__ import annotations

import math
from dataclasses import dataclass

MOST_SLIP = 0.25  # of the travel, in length and direction together, that is corrected
_LEAD = 0.8  # m from a camera to the boom, about, over which a difference counts
_DISAGREE, _AGREE = 0.008, 0.004  # m over that
_PROBATION = 5.0  # m of agreement before the odometry stands again
_USUAL_SPAN = 10.0  # m over which the usual gain is averaged


@dataclass
class _Dispute:
    difference: float = 0.0
    left: float = 0.0  # m for which the cameras still overrule

    def hear(self, difference: float, distance: float) -> None:
        self.difference = self.difference * math.exp(-distance / _LEAD) + difference
        limit = _AGREE if self.left else _DISAGREE
        self.left = _PROBATION if abs(self.difference) > limit else max(self.left - distance, 0.0)


class Correction:
    """A way is a shift and a turn. A gain is the true velocity over the odometry's."""

    def __init__(self) -> None:
        self._along, self._across = _Dispute(), _Dispute()
        self.recent_gain = self.usual_gain = 1 + 0j
        self.measured = 0.0  # m that the usual gain is from

    def choose(
        self, fused: tuple[complex, float], odometry: tuple[complex, float], gain: complex, overrule: bool
    ) -> tuple[complex, float]:
        """`overrule` is for odometry that is known to be the poorer."""
        difference, distance = fused[0] - odometry[0], abs(fused[0])
        self._along.hear(difference.real, distance)
        self._across.hear(difference.imag + (fused[1] - odometry[1]) * _LEAD / 2, distance)
        if overrule:
            self._along.left = self._across.left = _PROBATION
        if distance and abs(1 - gain) <= MOST_SLIP * abs(gain):
            self.measured = min(self.measured + distance, _USUAL_SPAN)
            self.usual_gain += (gain - self.usual_gain) * min(distance / self.measured, 1)
        self.recent_gain += (gain - self.recent_gain) * min(distance / min(self.measured or _LEAD, _LEAD / 2), 1)
        along, across = (fused if dispute.left else odometry for dispute in (self._along, self._across))
        return complex(along[0].real, across[0].imag), across[1]

    def applied(self, gain: complex) -> complex:
        return complex(gain.real if self._along.left else 1, gain.imag if self._across.left else 0)
