"""Whether one camera's plants and light are like those that the model learnt, judged over metres of travel."""

from __future__ import annotations

import math

from weed_core.frame_result import Familiarity

_MEMORY = 3.0  # m of planted ground after which a reading's weight has fallen to 1/e
_LEAST_EVIDENCE = 0.25  # m of planted ground
_LONGEST_STEP = 0.2  # m that one frame may speak for
_MOST_SURPRISE = 0.7  # on a log scale, so that one wild frame cannot outvote a metre of ordinary ones
_ALARM = 0.12  # that times metres, so that ground just past the limit must last longer than ground far past it
_RECOVERY = -0.1  # on the same scale; below zero, so that the valves do not flutter at the limit


class FamiliarityWatch:
    """Bare ground says nothing, so the last judgement stands over it."""

    def __init__(self) -> None:
        self.unfamiliar = False
        self._position: complex | None = None
        self._surprise = self._evidence = 0.0

    def hear(self, position: complex, reading: Familiarity) -> None:
        last, self._position = self._position, position
        travel = 0 if last is None else min(abs(position - last), _LONGEST_STEP)
        if not (reading.strangeness > 0 and reading.weight > 0):
            return
        evidence = travel * min(reading.weight, 1)
        fading = math.exp(-evidence / _MEMORY)
        surprise = min(max(math.log(reading.strangeness), -_MOST_SURPRISE), _MOST_SURPRISE)
        self._surprise = self._surprise * fading + surprise * evidence
        self._evidence = self._evidence * fading + evidence
        if self._evidence >= _LEAST_EVIDENCE:
            self.unfamiliar = self._surprise > (_RECOVERY * self._evidence if self.unfamiliar else _ALARM)
