"""Which of the ground under the boom was tended, and which was skipped and why."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from weed_sprayer import records
from weed_sprayer.arrays import Flags, Indices
from weed_sprayer.geometry.pose import Pose
from weed_sprayer.geometry.rig import Boom
from weed_sprayer.records import Skipped
from weed_sprayer.safety.faults import Alarm, Fault

# Where several hold, the last counts.
CAUSES = ("", records.BLIND, records.UNFAMILIAR, records.PAUSED, records.NO_SPRAY_ZONE)
TENDED, _BLIND, _UNFAMILIAR, _PAUSED, _ZONE = range(len(CAUSES))
_CAUSE_OF = {
    **dict.fromkeys([Fault.CAMERA_SILENT, Fault.CAMERA_INVALID, Fault.CAMERA_DISAGREES, Fault.UNWATCHED], _BLIND),
    **dict.fromkeys([Fault.UNFAMILIAR_CROP, Fault.UNFAMILIAR_FALLOW], _UNFAMILIAR),
    Fault.IN_ZONE: _ZONE,
}
_LONGEST, _SHARPEST = 2.0, 0.05  # m and rad of a piece, which is drawn with straight sides


class Coverage:
    """Poses are in the frame of the log."""

    def __init__(self, boom: Boom) -> None:
        self._edges = (boom.x + 1j * (boom.y + boom.width / 2 - boom.pitch * np.arange(boom.nozzles + 1))).tolist()
        self._causes = self._passing = np.zeros(boom.nozzles, np.intp)
        self.open_though_unfamiliar: Flags = np.zeros(boom.nozzles, bool)
        self._span: tuple[Pose, Pose] | None = None

    def hear(self, alarms: Iterable[Alarm], allowed: Flags | None) -> None:
        causes = np.zeros_like(self._causes)
        for fault, _, nozzles in alarms:
            if cause := _CAUSE_OF.get(fault):
                causes = np.maximum(causes, cause * (True if nozzles is None else nozzles))
        closed = np.ones(len(causes), bool) if allowed is None else ~allowed
        self._causes = np.where((causes == TENDED) & closed, _PAUSED, causes)
        self.open_though_unfamiliar = (causes == _UNFAMILIAR) & ~closed

    def drive(self, start: Pose, end: Pose, seen: Flags) -> tuple[Indices, list[Skipped]]:
        """Each nozzle's cause over this step, and the pieces that the step ends."""
        causes, ended = np.where(seen | (self._causes != TENDED), self._causes, _BLIND), []
        if self._span:
            first, last = self._span
            far = abs(end.position - first.position) > _LONGEST or abs(end.heading - first.heading) > _SHARPEST
            if far or (causes != self._passing).any():
                ended, start = self.end(), last if abs(start.position - last.position) < 0.1 else start
        self._passing = causes
        if causes.any():
            self._span = self._span[0] if self._span else start, end
        return causes, ended

    def end(self) -> list[Skipped]:
        if self._span is None:
            return []
        (first, last), self._span, pieces, left = self._span, None, [], 0
        for cause, run in groupby(self._passing.tolist()):
            right = left + len(list(run))
            if cause != TENDED:
                sides = self._edges[left], self._edges[right]
                corners = (*map(first.to_world, sides), *map(last.to_world, sides[::-1]))
                pieces.append(Skipped(CAUSES[cause], corners))
            left = right
        return pieces
