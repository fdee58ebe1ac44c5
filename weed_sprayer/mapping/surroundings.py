"""What the map hands to the planner."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from weed_sprayer.arrays import Flags, Floats, Points
from weed_sprayer.mapping.grid import GroundGrid


class Surroundings(NamedTuple):
    """What is known of the ground, in the odometry's frame."""

    grid: GroundGrid
    is_weed: Callable[[Points], Flags] | None  # None where only boxes are sprayed
    dosed: Points  # lines, (N, 2)
    protected: Points  # the centres of plants that the grid does not show as crop
    protected_half: Floats


class Weeds(NamedTuple):
    """Tracked weeds that are to be sprayed, in the vehicle's frame."""

    centres: Points
    half: Floats
    outlined: Flags  # the grid has its leaves, so its box is not sprayed
