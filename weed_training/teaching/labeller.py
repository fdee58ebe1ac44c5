"""A lesson's frames as the teacher sees them, and the head that its clicks make."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from weed_core.images import read_image
from weed_training.teaching.head import Head, Sample, Seen
from weed_training.teaching.labelling import Painting
from weed_training.teaching.leaves import LeafFinder
from weed_training.teaching.lesson import Click, Lesson
from weed_training.teaching.teacher import Teacher

HELD_FRAMES = 24  # 8 MB each


class Labeller:
    """Threads may share one."""

    def __init__(self, lesson: Lesson, teacher: Teacher) -> None:
        self.lesson, self._teacher, self._leaves = lesson, teacher, LeafFinder()
        self.seen = lru_cache(HELD_FRAMES)(self._look)
        self.prepared: set[str] = set()  # frames that now take no time
        self._samples: dict[tuple[str, float, float], Sample] = {}

    def head(self, clicks: Sequence[Click]) -> Head:
        for frame, x, y in sorted({click.place for click in clicks}.difference(self._samples)):
            self._samples[frame, x, y] = self.seen(frame).sample(x, y)
        samples = [self._samples[click.place] for click in clicks]
        return Head(samples, [click.label for click in clicks], [click.confirmed for click in clicks])

    def paint(self, head: Head, frame: str) -> Painting:
        return Painting(head, self.seen(frame))

    def prepare(self, frame: str) -> None:
        """Does the slow part ahead, and holds no memory for it."""
        if frame not in self.prepared:
            self._teacher(read_image(self.lesson.path(frame)))
            self.prepared.add(frame)

    def _look(self, frame: str) -> Seen:
        picture = read_image(self.lesson.path(frame))
        seen = Seen(self._teacher(picture), self._leaves(picture))
        self.prepared.add(frame)
        return seen
