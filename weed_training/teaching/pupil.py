"""From a lesson to a detector: every frame labelled, some held out, and the usual training."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from weed_core.detections import WEED
from weed_core.errors import WeedError
from weed_core.models import has_part, load_manifest
from weed_training.detector.run import train_detector
from weed_training.drive.machine import Machine
from weed_training.export import write_manifest
from weed_training.job import Stage, TrainingJob, check_destination, provenance_of
from weed_training.labels.types import LabelledImage, LabelSet
from weed_training.recipe import DetectorRecipe, make_recipe, starting_fields
from weed_training.teaching.head import Head
from weed_training.teaching.labeller import Labeller
from weed_training.teaching.lesson import FOLDER, Contents, Still

MODEL_LABELLED = "model-labelled"
BATCH = 8
RATE = 0.002
RUNS = 10  # of a drive's frames, of which two are held out
LEAST_CROP_OR_WEED_ACCURACY = 0.65

Watch = Callable[[Stage, float], None]


@dataclass(frozen=True)
class Schooling:
    """The user's choices that a lesson does not keep."""

    steps: int
    machine: Machine
    device: torch.device
    credit: str = ""
    licence: str = ""


class _TaughtJob(TrainingJob):
    @property
    def workspace(self) -> Path:
        """Apart from that of `weedctl train`, whose checkpoint may hold hours."""
        return self.out / FOLDER / "training"


def check_model_folder(model: Path, crop: str, overwrite: bool) -> None:
    """A detector that was taught there may be replaced, since all that made it is kept."""
    taught = (model / FOLDER).is_dir() and has_part(model, "detector")
    taught = taught and load_manifest(model, "detector").trained_on.data.startswith(MODEL_LABELLED)
    check_destination(model, "detector", crop, overwrite or taught)


def stills_by_drive(contents: Contents) -> Iterator[list[Still]]:
    """In each source's order. A frame that two drives share is the first one's."""
    met: set[str] = set()
    for drive in contents.drives.values():
        yield sorted((still for still in drive.stills if still.id not in met), key=lambda still: still.number)
        met.update(still.id for still in drive.stills)


def label_drives(labeller: Labeller, contents: Contents, head: Head, watch: Watch) -> list[list[LabelledImage]]:
    drives = list(stills_by_drive(contents))
    # Those that are slow come last, and alone count as progress.
    stills = sorted((still for drive in drives for still in drive), key=lambda s: s.id not in labeller.prepared)
    slow, images = sum(still.id not in labeller.prepared for still in stills), {}
    for done, still in enumerate(stills):
        watch("labelling", 1 - min(len(stills) - done, slow) / len(stills))
        path = labeller.lesson.path(still.id)
        images[still.id] = labeller.paint(head, still.id).labelled(path, still.width, still.height, contents.crop)
    return [[images[still.id] for still in drive] for drive in drives]


def split(drives: Sequence[Sequence[LabelledImage]]) -> dict[str, list[LabelledImage]]:
    """Two unbroken runs of each drive are held out: those nearest to a fifth of its weeds, which come in patches."""

    def weeds(images: Sequence[LabelledImage]) -> int:
        return sum(plant.name == WEED for image in images for plant in image.plants)

    held: list[LabelledImage] = []
    for images in (drive for drive in drives if len(drive) > 1):
        pairs = [
            [image for n, image in enumerate(images) if n * RUNS // len(images) % (RUNS // 2) == run]
            for run in range(RUNS // 2)
        ]
        choices = [pair for pair in pairs if 0 < len(pair) < len(images)] or [[image] for image in images]
        held += min(choices, key=lambda pair: (not weeds(pair), abs(weeds(pair) - weeds(images) * 2 / RUNS)))
    if not held:
        raise WeedError("teaching needs at least two unlike frames of one drive: one to learn, and one to judge")
    return {"train": [image for drive in drives for image in drive if image not in held], "val": held}


def confusion(head: Head) -> str:
    """Why these clicks make no model that may spray, however well it copies their labels; empty if they do."""
    if (accuracy := head.crop_or_weed_accuracy) >= LEAST_CROP_OR_WEED_ACCURACY:
        return ""
    return f"the teacher tells crop from weed on only {accuracy:.0%} of the held-out clicks, where a guess gives 50%"


def train_pupil(
    labeller: Labeller, contents: Contents, head: Head, schooling: Schooling, watch: Watch
) -> list[LabelledImage]:
    """Publishes the detector, and returns the frames that it was not trained on."""
    lesson, crops = labeller.lesson, (contents.crop,)
    labels = LabelSet(lesson.folder, MODEL_LABELLED, split(label_drives(labeller, contents, head, watch)))
    sources = ", ".join(Path(drive.source).name for drive in contents.drives.values())
    provenance = provenance_of([labels], crops, schooling.machine, schooling.credit, schooling.licence).model_copy(
        update={"data": f"{MODEL_LABELLED} from {len(contents.clicks)} clicks on {sources}"}
    )
    machines = (schooling.machine,)
    job = _TaughtJob("detector", labels, contents.crop, crops, provenance, lesson.model, machines=machines, watch=watch)
    length = {"batch": BATCH, "rate": RATE, "epochs": schooling.steps * BATCH / len(labels.splits["train"])}
    recipe = make_recipe(DetectorRecipe, starting_fields("detector", False, contents.start) | length, [])
    shutil.rmtree(job.workspace, ignore_errors=True)
    train_detector(job, recipe, schooling.device)
    if confusion(head):
        unfit = load_manifest(job.draft, "detector").model_copy(update={"verdict": "unfit"})
        write_manifest(job.draft / "detector", unfit)
    if has_part(lesson.model, "detector"):
        shutil.rmtree(previous := lesson.folder / "previous", ignore_errors=True)
        shutil.copytree(lesson.model / "detector", previous / "detector")
    job.publish()
    return labels.splits["val"]
