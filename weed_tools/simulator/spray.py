"""Spray on the true ground, and the geometry that measures it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from weed_sprayer.arrays import Floats
from weed_tools.simulator.world import Plants, World

_LINE_SPACING = 0.002  # m between the lines along which areas are summed
_ROW_LENGTH = 100_000.0  # longer than any course or drive, so that rows of intervals can be laid end to end


def merge(start: Floats, end: Floats, touching: float = 0.0) -> tuple[Floats, Floats]:
    """The union of intervals, in order."""
    order = np.argsort(start)
    start, end = start[order], np.maximum.accumulate(end[order])
    first = np.ones(len(start), bool)
    first[1:] = start[1:] > end[:-1] + touching
    return start[first], end[np.roll(first, -1)]


def merge_by_nozzle(nozzle: Any, start: Floats, end: Floats) -> tuple[Any, Floats, Floats]:
    start, end = merge(start + nozzle * _ROW_LENGTH, end + nozzle * _ROW_LENGTH, touching=1e-6)
    nozzle = np.floor((start + 100) / _ROW_LENGTH).astype(int)
    return nozzle, start - nozzle * _ROW_LENGTH, end - nozzle * _ROW_LENGTH


@dataclass(frozen=True)
class Region:
    """Ground, as the intervals that it cuts out of closely spaced lines along the course."""

    start: Floats
    end: Floats

    @classmethod
    def swept(cls, world: World, start: Floats, end: Floats, y: Floats, radius: Floats, stretch: float = 1) -> Region:
        """By discs that move from s = `start` to `end`, and are `stretch` times as long as wide."""
        first, last = (np.ceil(edge / _LINE_SPACING - 0.5).astype(int) for edge in (y - radius, y + radius))
        count = last - first
        disc = np.repeat(np.arange(len(y)), count)
        line = first[disc] + np.arange(len(disc)) - np.repeat(np.cumsum(count) - count, count)
        line_y = (line + 0.5) * _LINE_SPACING
        cap = stretch * np.sqrt(np.maximum(radius[disc] ** 2 - (line_y - y[disc]) ** 2, 0))
        row = line * _ROW_LENGTH
        return cls(
            *merge(row + world.course.arc(start[disc], line_y) - cap, row + world.course.arc(end[disc], line_y) + cap)
        )

    @property
    def area(self) -> float:
        return float((self.end - self.start).sum() * _LINE_SPACING)

    def __and__(self, other: Region) -> Region:
        edges = np.concatenate([self.start, other.start, self.end, other.end])
        order = np.argsort(edges, kind="stable")
        both = np.flatnonzero(np.cumsum(np.where(order < len(edges) // 2, 1, -1)) == 2)
        return Region(edges[order[both]], edges[order[both + 1]])


@dataclass(frozen=True)
class Spray:
    """One row a pulse: the pattern's centre swept from s = `start` to `end` under `nozzle`."""

    world: World
    nozzle: Any
    start: Floats
    end: Floats
    pass_number: Any  # reversals before it

    @classmethod
    def from_valves(cls, world: World, nozzle: Any, open_at: Floats, close_at: Floats) -> Spray:
        """Where the spray lands when the valves are energised over these times."""
        scenario, drive = world.scenario, world.drive
        nozzle, open_at, close_at = merge_by_nozzle(nozzle, open_at, close_at)
        scatter = world.random("valves").uniform(*scenario.valve_delay, (2, len(nozzle))) - np.mean(
            scenario.valve_delay
        )
        delays = scatter + np.array([[world.rig.timing.open_lead], [world.rig.timing.close_lead]])
        first, last = open_at + delays[0], close_at + delays[1]
        flows = last > first
        ends = drive.s(first[flows]), drive.s(last[flows])
        return cls(world, nozzle[flows], np.minimum(*ends), np.maximum(*ends), drive.pass_number(first[flows]))

    def region(self, rows: Any = slice(None)) -> Region:
        y = self.world.nozzle_y[self.nozzle[rows]]
        radius = np.full(len(y), self.world.scenario.pattern_diameter / 2)
        return Region.swept(self.world, self.start[rows], self.end[rows], y, radius, self.world.pattern_stretch)

    def of_nozzle(self, nozzle: int) -> tuple[Floats, Floats]:
        return merge(self.start[self.nozzle == nozzle], self.end[self.nozzle == nozzle])

    def distance(self, plants: Plants) -> Floats:
        """From each plant's centre to the nearest spray; not above 0 where it is wet."""
        course, nearest = self.world.course, np.full(len(plants.s), np.inf)
        for nozzle in np.unique(self.nozzle):
            start, end = self.of_nozzle(nozzle)
            y = self.world.nozzle_y[nozzle]
            following, middle = np.searchsorted(start, plants.s), (plants.y + y) / 2
            for pulse in (np.maximum(following - 1, 0), np.minimum(following, len(start) - 1)):
                along = course.arc(plants.s.clip(start[pulse], end[pulse]), middle) - course.arc(plants.s, middle)
                nearest = np.minimum(nearest, self._from_pattern(along + 1j * (plants.y - y)))
        return nearest

    def _from_pattern(self, offset: Any) -> Floats:
        stretch, radius = self.world.pattern_stretch, self.world.scenario.pattern_diameter / 2
        as_if_round = np.hypot(offset.real / stretch, offset.imag) - radius
        if stretch == 1:
            return np.asarray(as_if_round)
        return np.asarray(np.copysign(np.abs(offset[:, None] - self.world.pattern_rim).min(axis=1), as_if_round))
