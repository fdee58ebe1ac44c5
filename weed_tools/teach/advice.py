"""Whether to go on clicking."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from weed_training.teaching.head import Head
from weed_training.teaching.lesson import CLASSES, Click, shortfall
from weed_training.teaching.pupil import confusion

CLICKS_TO_JUDGE = 12  # of each class
FRAMES_TO_JUDGE = 4  # of this drive
LATEST = 1 / 4  # of the clicks
LEAST_GAIN = 0.02  # in the share of held-out clicks that come out right


class Advice(NamedTuple):
    text: str
    enough: bool = False


FIRST_ADVICE = Advice("Click crop plants, weeds of every kind and size, and soil: about 20 of each, on several frames.")


def advise(clicks: Sequence[Click], head: Head, drive: Collection[str]) -> Advice:
    """`drive` has the frames of the drive in hand."""
    labels = [click.label for click in clicks]
    if shortfall(labels):
        return FIRST_ADVICE
    if scarce := [label for label in CLASSES if Counter(labels)[label] < CLICKS_TO_JUDGE]:
        return Advice(f"Go on, with more {' and '.join(scarce)}, and wherever the colours are wrong.")
    if len({click.frame for click in clicks if click.frame in drive}) < min(FRAMES_TO_JUDGE, len(drive)):
        return Advice("Go on, on other frames of this drive.")
    if cause := confusion(head):
        return Advice(f"A model would be unfit: {cause}. Check the clicks, or film from lower down.")
    now, before = head.accuracy, head.accuracy_without_latest(LATEST)
    figures = f"{now:.0%} of held-out clicks come out right, and {before:.0%} without the latest quarter"
    if now - before > LEAST_GAIN:
        return Advice(f"More clicks still help: {figures}.")
    return Advice(f"More clicks have stopped helping: {figures}.", enough=True)
