"""How far the making of a model has come, and how long the rest will take."""

from __future__ import annotations

import time

from weed_training.job import Stage
from weed_training.teaching.lesson import Contents

# Seconds of one core. Only their proportions matter, since the pace is measured.
FRAME_COST, STEP_COST = 1.6, 0.3
FINISHING_COSTS: dict[Stage, float] = {"quantising": 15, "tuning": 10, "learning the ground": 10, "judging": 4}
SETTLING = 5.0  # of those seconds, before which the pace is unknown


class Progress:
    def __init__(self, contents: Contents, steps: int) -> None:
        frames = sum(len(drive.stills) for drive in contents.drives.values())
        self._costs: dict[Stage, float] = {"labelling": frames * FRAME_COST, "training": steps * STEP_COST}
        self._costs |= FINISHING_COSTS
        self._start: tuple[float, float] | None = None
        self._left: tuple[float, float] | None = None  # seconds, and when that was so
        self.stage: Stage = "labelling"
        self.share = 0.0

    def __call__(self, stage: Stage, share: float) -> None:
        costs, index = list(self._costs.values()), list(self._costs).index(stage)
        done, now = sum(costs[:index]) + share * costs[index], time.monotonic()
        if self._start is None or (stage == "labelling" and done <= self._start[0]):
            self._start = done, now  # frames that were prepared earlier say nothing of the pace
        if (worked := done - self._start[0]) > SETTLING:
            self._left = (sum(costs) - done) * (now - self._start[1]) / worked, now
        self.stage, self.share = stage, done / sum(costs)

    def in_words(self) -> str:
        stage = self.stage.capitalize()
        if self._left is None:
            return stage
        seconds = self._left[0] - (time.monotonic() - self._left[1])
        return f"{stage}: {f'about {seconds / 60:.0f} min' if seconds > 60 else 'under a minute'} left"
