"""Where along its path each nozzle has weed to cover, from the ground grid's leaves or from a detector's boxes.

A nozzle answers for a strip one pitch wide. Its pattern reaches a chord ahead of its centre and behind it, so the
centre travels less far than the weed is long:

                          first         last
    strip ───────────────.--|-.───────.-|--.───────
                        ( ▒▒|▒▒)▒▒▒▒▒(▒▒|▒▒ )          ▒ weed    ( ) the pattern as the valve opens, and closes
    path  - - - - - - - (▒▒▒+▒▒)▒▒▒▒▒(▒▒+▒▒▒) - - ▶
    strip ───────────────'----'───────'----'───────

See "Paths and spans" in docs/geometry.md.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from weed_sprayer.arrays import Flags, Floats, Indices, Points
from weed_sprayer.geometry.rig import Boom
from weed_sprayer.geometry.view import CELL

_ACROSS_STRIP = np.linspace(0, 1, 5)
_OVERRUN = 0.001  # m added to each end of a pulse, since a weed is never quite where it seems
_LEAF_OVERRUN = 0.006  # m; a mask's outline is less sure than a tracked box's
_CENTRE_DOUBT = 0.008  # m by which a weed's centre may be nearer than it seems
_LEAF_STEP = 0.004  # m between the places on a path at which the grid is read
_LEAF_REACH = 0.9  # of the pattern's radius: how far from a leaf a pulse still wets some of it


class Paths(NamedTuple):
    """Each nozzle's way over the ground from now on, in the vehicle's frame: an arc, taken as a parabola."""

    start: Points
    direction: Points
    bend: Floats  # half the curvature

    def places(self, nozzles: Indices | slice, lengths: Floats) -> Points:
        """A row for each nozzle, and a column for each length along its path."""
        start, direction, bend = (part[nozzles, None] for part in self)
        return np.asarray(start + direction * (lengths + 1j * bend * lengths**2))

    def offsets(self, points: Points) -> tuple[Floats, Floats]:
        """Of each point from each nozzle: along its path, and to the left of it."""
        offset = (points[:, None] - self.start) * self.direction.conj()
        return offset.real, offset.imag - self.bend * offset.real**2


class Spans(NamedTuple):
    """One row for each piece of weed in a nozzle's strip. Lengths are along that nozzle's path."""

    nozzle: Indices
    first: Floats  # the pattern's centre covers the piece by going from `first` to `last`,
    last: Floats
    near: Floats  # and wets a part of it anywhere from `near` to `far`
    far: Floats

    def joined(self, other: Spans) -> Spans:
        return Spans(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


NO_SPANS = Spans(np.empty(0, np.intp), *np.empty((4, 0)))


def box_spans(boom: Boom, paths: Paths, centres: Points, half: Floats) -> Spans:
    """Each weed is taken for the ellipse inside its box."""
    if not len(centres):
        return NO_SPANS
    along, beside = paths.offsets(centres)
    strip = boom.pitch / 2
    weed, nozzle = np.nonzero(np.abs(beside) < half[:, 1:] + strip)
    abreast, beside, size = along[weed, nozzle], beside[weed, nozzle, None], np.maximum(half[weed], 1e-4)
    length, width = boom.pattern_radii

    low, high = np.maximum(beside - size[:, 1:], -strip), np.minimum(beside + size[:, 1:], strip)
    lines = low + (high - low) * _ACROSS_STRIP
    uncovered = _chord(size[:, :1], (lines - beside) / size[:, 1:]) - _chord(length, lines / width)
    cover = np.maximum(uncovered.max(axis=1) + _OVERRUN, 0)
    over_centre = _chord(length + _CENTRE_DOUBT, beside[:, 0] / (max(width, strip) + _CENTRE_DOUBT))
    reach = np.maximum(cover, over_centre)
    return Spans(nozzle, abreast - cover, abreast + cover, abreast - reach, abreast + reach)


def leaf_spans(boom: Boom, paths: Paths, behind: float, ahead: float, is_weed: Callable[[Points], Flags]) -> Spans:
    """From the ground between these two lengths. `is_weed` takes points of the vehicle's frame."""
    length, width = boom.pattern_radii
    lines = np.linspace(-boom.pitch / 2, boom.pitch / 2, math.ceil(boom.pitch / CELL) + 1)
    lengths = np.arange(behind, ahead, _LEAF_STEP)
    weed = is_weed(paths.places(slice(None), lengths)[:, None] + (1j * paths.direction[:, None] * lines)[..., None])
    if not weed.any():
        return NO_SPANS
    # At each place, the leaf that lies furthest to the side has the shortest chord, and so sets the pulse's ends.
    chord = np.full((boom.nozzles, len(lengths) + 2), np.inf)
    chord[:, 1:-1] = np.where(weed, _chord(length, lines / width)[:, None], np.inf).min(axis=1)
    present, lengths = np.isfinite(chord).ravel(), np.pad(lengths, 1)
    starts, ends = (np.flatnonzero(present[1:] != present[:-1]) + 1).reshape(-1, 2).T
    first = np.minimum.reduceat((lengths + chord).ravel(), starts) - _LEAF_OVERRUN
    last = np.maximum.reduceat((lengths - chord).ravel(), starts) + _LEAF_OVERRUN
    middle, reach = (first + last) / 2, _LEAF_REACH * length
    near, far = lengths[starts % len(lengths)] - reach, lengths[(ends - 1) % len(lengths)] + reach
    return Spans(starts // len(lengths), np.minimum(first, middle), np.maximum(last, middle), near, far)


def _chord(radius: Floats | float, off_centre: Floats) -> Floats:
    """Half an ellipse's length on a line that is this share of its half-width off its centre."""
    return radius * np.sqrt(np.maximum(1 - off_centre * off_centre, 0))
