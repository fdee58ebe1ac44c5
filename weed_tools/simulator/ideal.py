"""A controller that knows the truth and has exact valves, but the same boom and shortest pulse."""

from __future__ import annotations

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from weed_sprayer.arrays import Floats
from weed_tools.simulator.spray import Spray, merge, merge_by_nozzle
from weed_tools.simulator.world import Plants, World


class Ideal(NamedTuple):
    spray: Spray
    can_hit: np.ndarray  # for each weed
    crop_edges: Floats  # the s of each end of a pulse that the crop's margin sets, not the weed


def _clear_stretches(world: World, y: float, margin: float) -> tuple[list[float], list[float]]:
    """Where a nozzle at `y` stays this far from every crop plant, in lengths along its own path."""
    pattern, reach = world.scenario.pattern_diameter / 2, world.keep_out.radius + margin
    near = np.abs(world.keep_out.y - y) < reach + pattern
    crop, course = world.keep_out[near], world.course
    half, beside = np.sqrt((reach[near] + pattern) ** 2 - (crop.y - y) ** 2), (crop.y + y) / 2
    if world.pattern_stretch != 1:
        rim = world.pattern_rim[:, None]
        room = reach[near] ** 2 - (crop.y - y - rim.imag) ** 2
        half = np.where(room > 0, rim.real + np.sqrt(np.abs(room)), 0).max(axis=0)
    ends = []
    for side in (-half, half):
        s = crop.s + side
        for _ in range(4):
            s -= course.arc(s, beside) - course.arc(crop.s, beside) - side
        ends.append(course.arc(s, y))
    start, end = merge(*ends)
    return [-math.inf, *end.tolist()], [*start.tolist(), math.inf]


def ideal_controller(world: World, weeds: Plants, margin: float) -> Ideal:
    """Opens every nozzle whose strip touches a weed that it can hit, just long enough to cover that part."""
    scenario, course = world.scenario, world.course
    pattern, strip = scenario.pattern_diameter / 2, scenario.nozzle_pitch / 2
    can_hit = np.zeros(len(weeds.s), bool)
    pulses = []
    for nozzle, y in enumerate(world.nozzle_y):
        starts, ends = _clear_stretches(world, y, margin)
        rows = np.flatnonzero(np.abs(weeds.y - y) < np.maximum(weeds.radius + strip, pattern))
        s, beside, radius = weeds.s[rows], weeds.y[rows] - y, weeds.radius[rows]
        lines = np.linspace(np.maximum(beside - radius, -strip), np.minimum(beside + radius, strip), 41)
        leaf, cap = (
            np.sqrt(np.maximum(squared, 0)) for squared in (radius**2 - (lines - beside) ** 2, pattern**2 - lines**2)
        )
        covers = (leaf - cap * world.pattern_stretch).max(axis=0)
        hits = np.where(
            np.abs(beside) < pattern, world.pattern_stretch * np.sqrt(np.maximum(pattern**2 - beside**2, 0)), -1.0
        )
        shortests = scenario.min_pulse * world.drive.speed_at(s) * (1 - course.curvature(s) * y)
        for weed, centre, cover, hit, shortest in zip(rows, course.arc(s, y), covers, hits, shortests, strict=True):
            reach, half = max(cover, hit, 0), max(cover, shortest / 2)
            for index in range(bisect_left(ends, centre - reach), bisect_left(starts, centre + reach)):
                low, high = starts[index], ends[index]
                if high - low >= shortest:
                    can_hit[weed] |= hit >= 0 and low <= centre + hit and high >= centre - hit
                    start = max(min(centre - half, high - shortest), low)
                    end = min(max(centre + half, start + shortest), high)
                    pulses.append((weed, nozzle, start, end, start != centre - half, abs(end - centre - half) > 1e-9))

    table = np.array([pulse for pulse in pulses if can_hit[pulse[0]]], float).reshape(-1, 6)
    nozzles = table[:, 1].astype(int)
    for nozzle in np.unique(nozzles):
        table[nozzles == nozzle, 2:4] = course.s_of(table[nozzles == nozzle, 2:4], world.nozzle_y[nozzle])
    merged = merge_by_nozzle(nozzles, table[:, 2], table[:, 3])
    return Ideal(Spray(world, *merged, np.zeros(len(merged[0]), int)), can_hit, table[:, 2:4][table[:, 4:] > 0])
