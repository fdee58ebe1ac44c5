"""Counts weeds, not tracks: a detector may put several boxes on one plant, and the tracker follows each."""

from __future__ import annotations

import numpy as np

from weed_sprayer.arrays import Flags, Points
from weed_sprayer.mapping.tracking import WEED, Tracks
from weed_sprayer.records import NO_CHANCE

_REMEMBERED = 512  # weeds behind the boom
_OVERLAP = 0.25  # of the smaller box; two weeds that grow closer than this are counted as one
_ALONG, _ACROSS = (each.ravel() for each in np.meshgrid(*[np.linspace(-0.9, 0.9, 9)] * 2))


def leaf_spots(tracks: Tracks, heading: complex) -> Points:
    """For each box, a row of places spread over it."""
    along, across = tracks.half.T[..., None]
    return np.asarray(tracks.position[:, None] + heading * (along * _ALONG + 1j * across * _ACROSS))


class Census:
    def __init__(self, nobody: Tracks) -> None:
        self._counted = nobody

    def repeats(self, leaving: Tracks, staying: Tracks, heading: complex) -> Flags:
        """Which of these weeds are a part of one that has been counted, or of a likelier one that will be."""
        if not len(leaving):
            return np.zeros(0, bool)
        others = self._counted + staying + leaving
        apart = (leaving.position[:, None] - others.position) / heading
        own, theirs = leaving.half[:, None], others.half
        shared = np.minimum(own + theirs - np.abs(np.stack([apart.real, apart.imag], -1)), 2 * np.minimum(own, theirs))
        same = shared.clip(0).prod(-1) > _OVERLAP * 4 * np.minimum(own.prod(-1), theirs.prod(-1))

        evidence, first = others.evidence[:, WEED], len(others) - len(leaving)
        counts = np.arange(len(others)) < len(self._counted)
        waits = ~counts & (np.arange(len(others)) < first)
        for row in np.argsort(-evidence[first:], kind="stable").tolist():
            counts[first + row] = not (same[row] & (counts | waits & (evidence > evidence[first + row]))).any()
        may_return = ~others.sprayed & np.array([each in NO_CHANCE for each in others.obstacle], bool)
        self._counted = others[counts & ~may_return][-_REMEMBERED:]
        return np.asarray(~counts[first:])
