"""From weeds on the ground to the times at which each nozzle should spray, by that nozzle's own path and speed."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from weed_sprayer import records
from weed_sprayer.arrays import Flags, Floats, Indices, Points
from weed_sprayer.command import LIFETIME
from weed_sprayer.geometry.rig import Rig
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.planning.keep_out import KeepOut, Surroundings
from weed_sprayer.planning.schedule import PulseRequest

_STEP = 0.002  # m between the places on a nozzle's path that are checked
_ACROSS_STRIP = np.linspace(0, 1, 5)
_OVERRUN = 0.001  # m added to each end of a pulse, since a weed is never quite where it seems
_CENTRE_DOUBT = 0.008  # m by which a weed's centre may be nearer than it seems


class Passes(NamedTuple):
    """One row for each nozzle whose strip touches a weed. Lengths are along that nozzle's path."""

    weed: Indices
    nozzle: Indices
    abreast: Floats  # from the nozzle to where it is closest to the weed's centre
    cover: Floats  # either side of that, to cover the weed's part in the strip
    hit: Floats  # either side of that, within which the pattern covers the centre; negative if it never does
    over_centre: Flags  # the strip holds the centre


class Planner:
    def __init__(self, rig: Rig, margin: float) -> None:
        self._boom, self._timing, self._speeds = rig.boom, rig.timing, rig.speed
        self._keep_out = KeepOut(rig.boom, margin)
        self.nozzles: Points = rig.boom.x + 1j * rig.boom.nozzle_y
        lead = max(rig.timing.open_lead, rig.timing.close_lead)
        self._horizon = LIFETIME + lead + rig.timing.min_pulse + rig.timing.min_gap

    def in_speed_range(self, motion: Odometry) -> Flags:
        """In a turn, the inner nozzles would overdose and the outer ones underdose."""
        forward = motion.vx - motion.yaw_rate * self.nozzles.imag
        return (forward >= self._speeds.min) & (forward <= self._speeds.max)

    def due(self, motion: Odometry, centres: Points, half: Floats) -> Flags:
        """Which plants, in the vehicle's frame, a command made now has to deal with."""
        ahead, reach = centres.real - self._boom.x, half[:, 0] + self._boom.pattern_radii[0]
        speed = np.abs(motion.vx - motion.yaw_rate * centres.imag)
        return (ahead > -reach) & (ahead < reach + speed * self._horizon)

    def plan(
        self, now: float, motion: Odometry, around: Surroundings, centres: Points, half: Floats, allowed: Flags
    ) -> tuple[list[PulseRequest], list[str]]:
        """What the nozzles should do about these weeds, and for each weed the reason if it goes unsprayed."""
        velocity = motion.velocity_of(self.nozzles)
        speed = np.maximum(np.abs(velocity), 1e-6)
        # A nozzle at the very centre of a turn is closed anyway; the limit keeps its path small.
        direction, bend = velocity / speed, (motion.yaw_rate / speed / 2).clip(-1, 1)
        passes = self._passes(centres, half, direction, bend)
        if not len(passes.weed):
            return [], [records.OUTSIDE_BOOM] * len(centres)

        timing = self._timing
        shortest = speed * max(timing.min_pulse + timing.close_lead - timing.open_lead, 0.0)
        spare = np.maximum(passes.cover, passes.hit) + shortest[passes.nozzle] + 2 * _STEP
        path = np.arange((passes.abreast - spare).min(), (passes.abreast + spare).max(), _STEP)
        used = np.flatnonzero(np.bincount(passes.nozzle))
        places = self.nozzles[used, None] + direction[used, None] * (path + 1j * bend[used, None] * path**2)
        blocked = self._keep_out.blocked(around, motion.predict(now), places)
        stretches = _free_stretches(used, path, list(blocked.values()), shortest, allowed)

        row_of, first_place = {nozzle: row for row, nozzle in enumerate(used.tolist())}, float(path[0])
        options = []
        hittable = set()
        reasons = [records.OUTSIDE_BOOM] * len(centres)
        for weed, nozzle, abreast, cover, hit, over_centre in zip(*(column.tolist() for column in passes), strict=True):
            reach = max(cover, hit)
            for start, end in stretches[nozzle]:
                if start <= abreast + reach and end >= abreast - reach:
                    options.append((weed, nozzle, abreast - cover, abreast + cover, start, end))
                    if hit >= 0 and start <= abreast + hit and end >= abreast - hit:
                        hittable.add(weed)
            if over_centre:
                place = row_of[nozzle], round((abreast - first_place) / _STEP)
                in_the_way = next((why for why, flags in blocked.items() if flags[place]), records.OUT_OF_TIME)
                reasons[weed] = in_the_way if allowed[nozzle] else records.VALVES_CLOSED

        # Wetting the rim of a weed whose centre is out of reach would risk the crop and not kill the weed.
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
            for weed, n, first, last, start, end in options
            if weed in hittable
        ], reasons

    def _passes(self, centres: Points, half: Floats, direction: Points, bend: Floats) -> Passes:
        offset = (centres[:, None] - self.nozzles) * direction.conj()
        beside = offset.imag - bend * offset.real**2
        strip = self._boom.pitch / 2
        weed, nozzle = np.nonzero(np.abs(beside) < half[:, 1:] + strip)
        beside, size = beside[weed, nozzle, None], np.maximum(half[weed], 1e-4)
        length, width = self._boom.pattern_radii

        low, high = np.maximum(beside - size[:, 1:], -strip), np.minimum(beside + size[:, 1:], strip)
        lines = low + (high - low) * _ACROSS_STRIP
        uncovered = _chord(size[:, :1], (lines - beside) / size[:, 1:]) - _chord(length, lines / width)
        cover = np.maximum(uncovered.max(axis=1) + _OVERRUN, 0)
        beside = np.abs(beside[:, 0])
        off_centre = beside / (max(width, strip) + _CENTRE_DOUBT)
        hit = np.where(off_centre < 1, _chord(length + _CENTRE_DOUBT, off_centre), -1.0)
        return Passes(weed, nozzle, offset.real[weed, nozzle], cover, hit, beside <= strip)


def _chord(radius: Floats | float, off_centre: Floats) -> Floats:
    """Half an ellipse's length on a line that is this share of its half-width off its centre."""
    return radius * np.sqrt(np.maximum(1 - off_centre * off_centre, 0))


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
