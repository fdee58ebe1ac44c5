"""Spray held against the truth. Shares count the plants centred under the boom, pooled over seeds."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from weed_sprayer.arrays import Floats
from weed_sprayer.command import PLAN_PERIOD
from weed_sprayer.records import Status
from weed_tools.simulator.drive import Outcome
from weed_tools.simulator.ideal import Ideal, ideal_controller
from weed_tools.simulator.spray import Region, Spray
from weed_tools.simulator.world import Plants, World

REACHABLE_CLEARANCE = 0.03  # m from every crop plant
CROP_HIT_DISTANCE = 0.005  # m
_SPEED_BAND = 0.5  # m/s


def weeds_hit(spray: Spray, weeds: Plants) -> np.ndarray:
    return spray.distance(weeds) <= 0


def crop_hit(spray: Spray, crop: Plants) -> np.ndarray:
    return spray.distance(crop) <= crop.radius + CROP_HIT_DISTANCE


def reachable(world: World, weeds: Plants) -> np.ndarray:
    return ideal_controller(world, weeds, REACHABLE_CLEARANCE).can_hit


def edge_errors(spray: Spray, ideal: Ideal) -> Floats:
    """A row for each end of each ideal pulse that was sprayed: (error, speed, whether the crop's margin sets it)."""
    world, rows = spray.world, [np.empty((0, 3))]
    crop_edges = np.concatenate([[-np.inf], np.sort(ideal.crop_edges), [np.inf]])
    for nozzle in np.unique(spray.nozzle):
        (start, end), (due_start, due_end) = spray.of_nozzle(nozzle), ideal.spray.of_nozzle(nozzle)
        slack, y = world.scenario.pattern_diameter / 2, world.nozzle_y[nozzle]
        first, last = np.searchsorted(end, due_start - slack), np.searchsorted(start, due_end + slack) - 1
        matched = first <= last
        for edges, due in ((start, due_start[matched]), (end, due_end[matched])):
            after = np.searchsorted(edges, due)
            nearest = (edges[index.clip(first[matched], last[matched])] for index in (after - 1, after))
            error = np.minimum(*(np.abs(world.course.arc(edge, y) - world.course.arc(due, y)) for edge in nearest))
            at_crop = crop_edges[np.searchsorted(crop_edges, due - 1e-7)] < due + 1e-7
            rows.append(np.column_stack([error, world.drive.speed_at(due), at_crop]))
    return np.concatenate(rows)


class Score:
    def __init__(self) -> None:
        self._seeds: list[int] = []
        self._sums: dict[str, float] = defaultdict(float)
        self._edges = [np.empty((0, 3))]
        self._left, self._closed = Counter[str](), Counter[str]()
        self._status: Status | None = None

    def add(self, world: World, outcome: Outcome) -> None:
        scenario, sums = world.scenario, self._sums
        weeds, crop = world.under_boom(world.weeds), world.under_boom(world.crop)
        can_reach = reachable(world, weeds)
        ideal = ideal_controller(world, world.weeds, scenario.crop_margin)
        ideal_leaves = ideal.spray.region() & Region.swept(world, weeds.s, weeds.s, weeds.y, weeds.radius)
        self._seeds.append(world.seed)
        sums["weeds"] += len(weeds.s)
        sums["reachable"] += can_reach.sum()
        sums["crop"] += len(crop.s)
        sums["ground"] += scenario.length * scenario.nozzles * scenario.nozzle_pitch
        baseline = outcome.baseline.spray(scenario.baseline_zone, scenario.baseline_distance)
        for name, spray in (("sprayer", outcome.spray), ("baseline", baseline), ("ideal", ideal.spray)):
            hit, region = weeds_hit(spray, weeds), spray.region()
            passes = np.unique(spray.pass_number)
            by_pass = sum(spray.region(spray.pass_number == n).area for n in passes) if len(passes) > 1 else region.area
            sums[f"{name} weeds"] += hit.sum()
            sums[f"{name} reachable"] += (hit & can_reach).sum()
            sums[f"{name} crop"] += crop_hit(spray, crop).sum()
            sums[f"{name} area"] += region.area
            sums[f"{name} twice"] += max(by_pass - region.area, 0.0)
            sums[f"{name} leaves"] += (region & ideal_leaves).area
        self._edges.append(edge_errors(outcome.spray, ideal))
        self._left.update(outcome.totals.weeds_left)
        self._closed += outcome.closed
        self._status = outcome.status

    def figures(self) -> dict[str, Any]:
        """A share of nothing is None."""
        sums = self._sums

        def ratio(part: str, whole: str) -> float | None:
            return float(sums[part] / sums[whole]) if sums[whole] else None

        error, speed, at_crop = np.concatenate(self._edges).T
        band = np.maximum(np.round(speed / _SPEED_BAND), 1) * _SPEED_BAND

        def by_speed(rows: np.ndarray) -> dict[str, float]:
            return {f"{v:g}": 1000 * float(np.percentile(error[rows & (band == v)], 95)) for v in np.unique(band[rows])}

        return {
            "seeds": self._seeds,
            "weeds": int(sums["weeds"]),
            "crop_plants": int(sums["crop"]),
            "reachable_share": ratio("reachable", "weeds"),
            **{
                name: {
                    "reachable_weeds_hit": ratio(f"{name} reachable", "reachable"),
                    "all_weeds_hit": ratio(f"{name} weeds", "weeds"),
                    "crop_hit": ratio(f"{name} crop", "crop"),
                    "leaf_area_of_ideal": ratio(f"{name} leaves", "ideal leaves"),
                    "ground_of_ideal": ratio(f"{name} area", "ideal area"),
                    "ground_of_baseline": ratio(f"{name} area", "baseline area"),
                    "ground_of_blanket": ratio(f"{name} area", "ground"),
                    "dosed_twice": ratio(f"{name} twice", f"{name} area"),
                }
                for name in ("sprayer", "baseline", "ideal")
            },
            "edge_error_p95_mm_by_speed": by_speed(at_crop == 0),
            "edge_error_with_crop_margins_p95_mm_by_speed": by_speed(at_crop >= 0),
            "weeds_left": dict(self._left.most_common()),
            "seconds_closed": {reason: round(plans * PLAN_PERIOD, 2) for reason, plans in self._closed.most_common()},
            "last_slip": self._status and self._status.slip,
            "last_lag": self._status and self._status.lag,
        }
