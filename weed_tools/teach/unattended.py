"""Teaching with no browser."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from weed_tools.teach.outcome import Outcome, make_model
from weed_tools.teach.progress import Progress
from weed_training.job import Stage
from weed_training.teaching.labeller import Labeller
from weed_training.teaching.lesson import Click
from weed_training.teaching.pupil import Schooling

REPORTS = 10  # of progress


def name_suspects(labeller: Labeller, from_file: Sequence[Click]) -> None:
    clicks = labeller.lesson.contents.clicks
    head = labeller.head(clicks)
    for number, click in enumerate(from_file, 1):
        if click in clicks and head.suspect[index := clicks.index(click)]:
            doubt = head.doubt_about(index)
            print(f"warning: click {number} says {click.label}, but {doubt}; it counts for less", file=sys.stderr)


def make_model_aloud(labeller: Labeller, schooling: Schooling) -> Outcome:
    progress = Progress(labeller.lesson.contents, schooling.steps)
    said = set()

    def watch(stage: Stage, share: float) -> None:
        progress(stage, share)
        if (news := (stage, int(progress.share * REPORTS))) not in said:
            said.add(news)
            print(f"{progress.share:4.0%}  {progress.in_words()}", file=sys.stderr)

    return make_model(labeller, schooling, watch)
