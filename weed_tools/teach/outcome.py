"""A taught model's drive over the frames that it was not trained on, for the page and the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from weed_core.errors import WeedError
from weed_core.models import WEIGHTS, load_manifest
from weed_core.outputs import Outputs
from weed_detector import Detector
from weed_tools.reports.page import picture_uri
from weed_tools.reports.spray_section import KEY, SpraySection, spray_picture
from weed_training.drive.spraying import look_along, spray_along
from weed_training.drive.strip import MAX_PICTURES, Strip
from weed_training.drive.verdict import Score
from weed_training.labels.types import LabelSet, spread
from weed_training.teaching.head import Head
from weed_training.teaching.labeller import Labeller
from weed_training.teaching.lesson import Lesson
from weed_training.teaching.pupil import Schooling, Watch, confusion, train_pupil

PICTURES = 6
STORED = "outcome.json"


class Outcome(BaseModel):
    heading: str
    weights: str  # their checksum
    fit: bool
    verdict: str
    rows: Sequence[Sequence[str]]  # each figure's name, the model's and the ideal's
    basis: str
    method: str
    key: str = KEY
    pictures: Sequence[str]

    def lines(self) -> list[str]:
        table = [f"  {name:<14}  {ours:>7}  {ideal:>7}" for name, ours, ideal in [["", "model", "ideal"], *self.rows]]
        return [self.heading, *table, *(f"  {text}" for text in (self.verdict, self.basis, self.method))]


def make_model(labeller: Labeller, schooling: Schooling, watch: Watch) -> Outcome:
    contents = labeller.lesson.contents
    head = labeller.head(contents.clicks)
    held_out = spread(train_pupil(labeller, contents, head, schooling, watch), MAX_PICTURES)
    watch("judging", 0)
    detector = Detector(labeller.lesson.model, "cpu")
    size = LabelSet(labeller.lesson.folder, "", {"val": list(held_out)}).usual_size
    strip = Strip(held_out, [contents.crop], size, schooling.machine)
    spray = spray_along(strip, list(look_along(strip, detector)), detector.manifest)
    section = SpraySection(Score(strip.tally(spray.wet), strip.ideal, spray.unfamiliar), "", [])
    shown = range(0, len(held_out), -(-len(held_out) // PICTURES))
    outcome = Outcome(
        heading=f"Wrote {labeller.lesson.model / 'detector'}, for crop '{contents.crop}'.",
        weights=detector.manifest.sha256[WEIGHTS],
        fit=detector.manifest.verdict == "fit",
        verdict=f"Unfit to spray: {cause}." if (cause := confusion(head)) else section.verdict,
        rows=section.rows,
        basis=_basis(head),
        method=f"The sprayer drove over {len(held_out)} frames that were not trained on: {strip.machine.describe()}.",
        pictures=[picture_uri(spray_picture(strip, spray.wet, number)) for number in shown],
    )
    with Outputs() as outputs:
        outputs.file(labeller.lesson.folder / STORED).write_text(outcome.model_dump_json(), "utf-8")
    return outcome


def stored_outcome(lesson: Lesson) -> Outcome | None:
    """Only if it is of the detector that is there now."""
    with suppress(OSError, ValidationError, WeedError):
        outcome = Outcome.model_validate_json((lesson.folder / STORED).read_bytes())
        if outcome.weights == load_manifest(lesson.model, "detector").sha256.get(WEIGHTS):
            return outcome
    return None


def _basis(head: Head) -> str:
    return (
        f"These figures rest on labels that a model made from your {len(head.classes)} clicks, and cannot show where "
        f"those labels are wrong. Of the clicks, each held out in turn, it gets {head.accuracy:.0%} right."
    )
