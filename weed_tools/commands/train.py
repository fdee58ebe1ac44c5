"""weedctl train detector|classifier"""

import logging
import statistics
from dataclasses import replace
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from weed_core.errors import WeedError
from weed_tools.commands._model_options import Crops, DriveRig, LabelFormat, Teacher
from weed_tools.commands._pipeline_options import Device
from weed_training.recipe import ClassifierRecipe, DetectorRecipe, Recipe, setting_names

SET_HELP = (
    f"NAME=VALUE in the recipe; may be repeated. Names: {setting_names(Recipe)}. "
    f"For a detector: {setting_names(DetectorRecipe)}. For a classifier: {setting_names(ClassifierRecipe)}."
)


class Part(str, Enum):
    detector = "detector"
    classifier = "classifier"


class RecipeName(str, Enum):
    default = "default"
    paper = "paper"


class Outliner(str, Enum):
    plants = "plants"
    teacher = "teacher"
    none = "none"


def command(
    part: Annotated[Part, typer.Argument(metavar="detector|classifier")],
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA...", help="Labelled folders. A detector learns from several fields at once."),
    ],
    out: Annotated[Path, typer.Option(help="The model folder to write this part into.")],
    crop: Crops = None,
    crop_name: Annotated[str, typer.Option(help="What the sprayer's `crop` must say. Default: the crop's class.")] = "",
    start: Annotated[
        str, typer.Option("--from", help="A model to fine-tune, or imagenet. Default for a detector: plants.")
    ] = "",
    weeds_from: Annotated[
        list[Path] | None, typer.Option(help="Another field's labels, whose weeds are pasted in; may be repeated.")
    ] = None,
    fallow: Annotated[
        bool, typer.Option("--fallow", help="The detector is to tell plant from soil, and no more.")
    ] = False,
    outlines: Annotated[
        Outliner | None, typer.Option(help="What outlines the plants that have only a box. Default: plants.")
    ] = None,
    teacher: Teacher = "",
    rig: DriveRig = "",
    width: Annotated[
        list[float] | None, typer.Option(help="Metres of ground across a picture, for each DATA. Default: the rig's.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="Fit the schedule to this training time.")] = None,
    epochs: Annotated[float | None, typer.Option(help="Passes over the training split.")] = None,
    patience: Annotated[int | None, typer.Option(help="Stop after this many validations with no gain.")] = None,
    seed: int = 0,
    recipe: Annotated[RecipeName, typer.Option(help="Our recipe, or the paper's as stated.")] = RecipeName.default,
    changes: Annotated[list[str] | None, typer.Option("--set", help=SET_HELP)] = None,
    folds: Annotated[int | None, typer.Option(min=2, max=20, help="Cross-validate a classifier first.")] = None,
    credit: Annotated[str, typer.Option(help="Who made the data, for the manifest.")] = "",
    licence: Annotated[str, typer.Option(help="The data's licence, for the manifest.")] = "",
    label_format: LabelFormat = None,
    device: Device = "auto",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace this part if the model has it.")] = False,
) -> None:
    """Turn labels into a model that field.launch.py loads. Repeat the command to resume it."""
    from weed_training.checkpoint import stored_settings
    from weed_training.drive.machine import make_machine
    from weed_training.job import TrainingJob, provenance_of
    from weed_training.labels.crops import crop_classes
    from weed_training.labels.reader import read_sound_labels, with_validation
    from weed_training.recipe import make_recipe, starting_fields

    if minutes is not None and epochs is not None:
        raise WeedError("give --minutes or --epochs, not both")
    if folds and part is Part.detector:
        raise WeedError("--folds is for the classifier")
    if part is Part.classifier and (data[1:] or weeds_from or fallow):
        raise WeedError("several DATA, --weeds-from and --fallow are for the detector")
    if width and len(width) not in (1, len(data)):
        raise WeedError(f"give --width once, or once for each of the {len(data)} DATA")
    machines = tuple(make_machine(rig, width[n % len(width)] if width else None) for n in range(len(data)))
    labels, *more = (with_validation(read_sound_labels(folder, label_format)) for folder in data)
    lenders = tuple(with_validation(read_sound_labels(folder)) for folder in weeds_from or [])
    names = sorted({name for each in (labels, *more) for name in each.names})
    crops = () if fallow and not crop else crop_classes(names, crop or [])
    name = crop_name.strip() or ("plants" if fallow else "+".join(crops))
    provenance = provenance_of([labels, *more, *lenders], crops, machines[0], credit, licence)
    job = TrainingJob(
        part.value, labels, name, crops, provenance, out.resolve(), tuple(more), lenders, fallow, machines
    )
    asked: dict[str, object] = {"minutes": minutes, "epochs": epochs, "patience": patience, "seed": seed}
    asked |= {"outlines": outlines.value} if outlines and part is Part.detector else {}
    fields = starting_fields(
        part.value, recipe is RecipeName.paper, start, changes or [], stored_settings(job.checkpoint)
    )
    fields |= {name: value for name, value in asked.items() if value is not None}
    settings = make_recipe(DetectorRecipe if part is Part.detector else ClassifierRecipe, fields, changes or [])
    job.check_destination(overwrite)

    from weed_tools.reports.evaluation import evaluate
    from weed_training.classifier.cross_validation import cross_validate
    from weed_training.classifier.run import train_classifier
    from weed_training.detector.run import train_detector
    from weed_training.loop import rank, training_device
    from weed_training.teaching import teacher as teaching
    from weed_training.teaching.box_outlines import outline_boxes

    logging.basicConfig(format="%(message)s")
    log = logging.getLogger("weed_training")
    log.setLevel(logging.WARNING if rank() else logging.INFO)
    log.info(", ".join(f"{len(job.split(split))} {split} pictures" for split in ("train", "val")))
    log.info(f"crop: {', '.join(crops) or 'none'}; weeds: {', '.join(name for name in names if name not in crops)}")
    if labels.problems:
        log.info(
            f"{len(labels.problems)} notes on the labels (see `weedctl dataset check`), first {labels.problems[0]}"
        )
    with training_device(device) as chosen:
        if isinstance(settings, DetectorRecipe):
            if settings.outlines != "none" and settings.architecture.crop_mask:
                asked_for = teaching.Teacher(teacher, chosen) if settings.outlines == "teacher" else None
                labels, *more = (outline_boxes(each, crops, asked_for) for each in job.label_sets)
                job = replace(job, labels=labels, more_labels=tuple(more))
            train_detector(job, settings, chosen)
        elif isinstance(settings, ClassifierRecipe):
            if folds:
                scores = list(cross_validate(job, settings, folds, chosen))
                log.info(f"accuracy over {folds} folds: {statistics.mean(scores):.3f} ± {statistics.stdev(scores):.3f}")
            train_classifier(job, settings, chosen)
    if rank():
        return
    job.publish()
    report = out / f"{part.value}-report.html"
    print(f"Wrote {out / part.value}, for crop '{job.crop}'. On the validation split, with the CPU engine:")
    print(*evaluate(out, part.value, labels.splits["val"], crops, "cpu", report, machines[0]).lines(), sep="\n")
    print(f"report: {report}")
