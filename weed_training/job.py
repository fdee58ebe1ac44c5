"""One training job: its labels, its crop, and the safe way from a workspace to the model folder."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from weed_core.errors import WeedError
from weed_core.image_health import is_colourless
from weed_core.images import read_image
from weed_core.manifest import Provenance
from weed_core.models import Part, load_manifest
from weed_training.drive.machine import Machine
from weed_training.labels.types import LabelledImage, LabelSet, spread

COLOUR_SAMPLE = 10  # pictures

Stage = Literal["labelling", "training", "quantising", "tuning", "learning the ground", "judging"]


@dataclass(frozen=True)
class TrainingJob:
    part: Part
    labels: LabelSet
    crop: str
    crop_classes: tuple[str, ...]
    provenance: Provenance
    out: Path
    more_labels: tuple[LabelSet, ...] = ()  # other fields, learnt together with the first
    weed_lenders: tuple[LabelSet, ...] = ()  # fields whose weeds alone are pasted in
    fallow: bool = False  # the model is to tell plant from soil, and no more
    machines: tuple[Machine, ...] = ()  # for the drive over each label set
    watch: Callable[[Stage, float], None] = lambda stage, share: None  # may raise, to end the job

    @property
    def label_sets(self) -> tuple[LabelSet, ...]:
        return self.labels, *self.more_labels

    def split(self, name: str) -> list[LabelledImage]:
        return [image for labels in self.label_sets for image in labels.splits[name]]

    @property
    def workspace(self) -> Path:
        """Holds the checkpoints. It lies beside the model, so that publishing is one rename."""
        return self.out.with_name(f"{self.out.name}.{self.part}-training")

    @property
    def checkpoint(self) -> Path:
        return self.workspace / f"{self.part}.safetensors"

    @property
    def draft(self) -> Path:
        return self.workspace / "draft"

    def check_destination(self, overwrite: bool) -> None:
        """Refuse now what would otherwise be refused after hours of training."""
        check_destination(self.out, self.part, self.crop, overwrite)
        self.workspace.mkdir(parents=True, exist_ok=True)

    def publish(self) -> None:
        """Move the finished part into the model folder, and drop the checkpoints."""
        finished, destination = self.draft / self.part, self.out / self.part
        for path in finished.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        self.out.mkdir(parents=True, exist_ok=True)
        if destination.exists():
            shutil.rmtree(self.workspace / "replaced", ignore_errors=True)
            destination.rename(self.workspace / "replaced")
        finished.rename(destination)
        shutil.rmtree(self.workspace)


def check_destination(out: Path, part: Part, crop: str, overwrite: bool) -> None:
    if out.is_file():
        raise WeedError(f"{out} is a file; --out names a folder")
    if (out / part).exists() and not overwrite:
        raise WeedError(f"{out / part} exists; choose another --out, or pass --overwrite")
    other: Part = "classifier" if part == "detector" else "detector"
    if (out / other).exists() and (theirs := load_manifest(out, other).crop) != crop:  # type: ignore[call-overload]
        raise WeedError(f"{out} holds a {other} for {theirs}, not {crop}; choose another --out")


def provenance_of(
    sets: Sequence[LabelSet], crops: tuple[str, ...], machine: Machine, credit: str, licence: str
) -> Provenance:
    """The picture's size and scale are the first set's."""
    return Provenance(
        data=", ".join(labels.root.resolve().name for labels in sets),
        crop_classes=crops,
        picture_size=sets[0].usual_size,
        ground_width=None if machine.assumption else machine.width,
        colour=not all(is_colourless(read_image(image.path)) for image in spread(sets[0].images, COLOUR_SAMPLE)),
        credit=credit,
        licence=licence,
    )
