"""From weeds on the ground to the times at which each nozzle should spray, by that nozzle's own path and speed.

See "Keep-out" in docs/geometry.md.
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from weed_sprayer import records
from weed_sprayer.arrays import Flags, Floats, Indices, Points
from weed_sprayer.command import LIFETIME
from weed_sprayer.geometry.rig import Rig
from weed_sprayer.mapping.surroundings import Surroundings, Weeds
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.planning.keep_out import KeepOut
from weed_sprayer.planning.schedule import PulseRequest
from weed_sprayer.planning.spans import Paths, box_spans, leaf_spans

_STEP = 0.002  # m between the places on a nozzle's path that are checked


class Planner:
    def __init__(self, rig: Rig, margin: float) -> None:
        self._boom, self._timing = rig.boom, rig.timing
        self.keep_out = KeepOut(rig.boom, margin)
        self._nozzles: Points = rig.boom.x + 1j * rig.boom.nozzle_y
        lead = max(rig.timing.open_lead, rig.timing.close_lead)
        self._horizon = LIFETIME + lead + rig.timing.min_pulse + rig.timing.min_gap

    def due(self, motion: Odometry, centres: Points, half: Floats) -> Flags:
        """Which plants, in the vehicle's frame, a command made now has to deal with."""
        ahead, reach = centres.real - self._boom.x, half[:, 0] + self._boom.pattern_radii[0]
        speed = np.abs(motion.vx - motion.yaw_rate * centres.imag)
        return (ahead > -reach) & (ahead < reach + speed * self._horizon)

    def plan(
        self, now: float, motion: Odometry, around: Surroundings, weeds: Weeds, allowed: Flags
    ) -> tuple[list[PulseRequest], list[str]]:
        """What the nozzles should do about the grid's leaves and these weeds, and why each weed might go unsprayed."""
        boom, timing, pose = self._boom, self._timing, motion.predict(now)
        velocity = motion.velocity_of(self._nozzles)
        speed = np.maximum(np.abs(velocity), 1e-6)
        # A nozzle at the very centre of a turn is closed anyway; the limit keeps its path small.
        paths = Paths(self._nozzles, velocity / speed, (motion.yaw_rate / speed / 2).clip(-1, 1))
        spans = box_spans(boom, paths, weeds.centres[~weeds.outlined], weeds.half[~weeds.outlined])
        if is_weed := around.is_weed:
            pattern = 2 * boom.pattern_radii[0]
            ahead = float(speed[allowed].max()) * self._horizon + pattern
            spans = spans.joined(leaf_spans(boom, paths, -pattern, ahead, lambda at: is_weed(pose.to_world(at))))
        along, beside = paths.offsets(weeds.centres)
        under, over = np.nonzero(np.abs(beside) <= boom.pitch / 2)
        abreast, reasons = along[under, over], [records.OUTSIDE_BOOM] * len(along)
        if not len(spans.nozzle) and not len(under):
            return [], reasons

        shortest = speed * max(timing.min_pulse + timing.close_lead - timing.open_lead, 0.0)
        used = np.flatnonzero(np.bincount(np.concatenate([spans.nozzle, over])))
        ends, spare = np.concatenate([spans.near, spans.far, abreast]), shortest[used].max() + 2 * _STEP
        path = np.arange(ends.min() - spare, ends.max() + spare, _STEP)
        blocked = self.keep_out.blocked(around, pose, paths.places(used, path))
        stretches = _free_stretches(used, path, list(blocked.values()), shortest, allowed)

        places = zip(np.searchsorted(used, over).tolist(), np.searchsorted(path, abreast).tolist(), strict=True)
        for weed, nozzle, place in zip(under.tolist(), over.tolist(), places, strict=True):
            # With nothing in the way, it is the mask that does not bear a box out.
            otherwise = records.UNCONFIRMED if weeds.outlined[weed] else records.OUT_OF_TIME
            in_the_way = next((why for why, flags in blocked.items() if flags[place]), otherwise)
            reasons[weed] = in_the_way if allowed[nozzle] else records.VALVES_CLOSED

        pace = (1 / speed).tolist()
        opening, closing = now - timing.open_lead, now - timing.close_lead
        return [
            PulseRequest(
                n,
                opening + first * pace[n],
                closing + last * pace[n],
                opening + start * pace[n],
                closing + end * pace[n],
            )
            for n, first, last, near, far in zip(*(column.tolist() for column in spans), strict=True)
            for start, end in stretches[n]
            if start <= far and end >= near
        ], reasons


def _free_stretches(
    nozzles: Indices, path: Floats, blocked: list[Flags], shortest: Floats, allowed: Flags
) -> dict[int, list[tuple[float, float]]]:
    """By nozzle, the parts of its path that nothing rules out and that hold a pulse."""
    free = np.zeros((len(nozzles), len(path) + 2), bool)
    free[:, 1:-1] = allowed[nozzles, None]
    for flags in blocked:
        free[:, 1:-1] &= ~flags
    row, edge = np.nonzero(free[:, 1:] != free[:, :-1])
    stretches = defaultdict(list)
    for nozzle, start, end in zip(
        nozzles[row[::2]].tolist(), path[edge[::2]].tolist(), path[edge[1::2] - 1].tolist(), strict=True
    ):
        if end - start >= shortest[nozzle]:
            stretches[nozzle].append((start, end))
    return stretches
