"""weedctl eval"""

from pathlib import Path
from typing import Annotated

import typer

from weed_tools.commands._model_options import (
    Crops,
    Data,
    DriveRig,
    JsonFile,
    LabelFormat,
    json_draft,
    model_outputs,
    write_json,
)
from weed_tools.commands._pipeline_options import Device


def command(
    model: Annotated[str, typer.Argument(metavar="M", help="A shipped model's name, or a model folder.")],
    data: Data,
    split: Annotated[str | None, typer.Option(help="Default: test, else val, else every picture.")] = None,
    crop: Crops = None,
    rig: DriveRig = "",
    width: Annotated[float | None, typer.Option(help="Metres of ground across a picture. Default: the rig's.")] = None,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the reports.")] = Path("evaluation"),
    json_file: JsonFile = None,
    all_paths: Annotated[bool, typer.Option("--all-paths", help="Also score each path and the paper's vote.")] = False,
    label_format: LabelFormat = None,
    device: Device = "auto",
) -> None:
    """Drive the sprayer over labelled pictures and judge where the spray lands; score the boxes and species too."""
    from weed_core.errors import WeedError
    from weed_core.models import Part, has_part, load_manifest
    from weed_tools.reports.evaluation import evaluate
    from weed_training.drive.machine import make_machine
    from weed_training.labels import class_folders
    from weed_training.labels.crops import crop_classes
    from weed_training.labels.reader import read_sound_labels

    labels = read_sound_labels(data, label_format)
    split = split or list(labels.splits)[-1]
    if split not in labels.splits:
        raise WeedError(f"{data} has no split '{split}', only {', '.join(labels.splits)}")
    parts: list[Part] = ["classifier"]
    crops: tuple[str, ...] = ()
    trained_width = None
    if labels.format != class_folders.NAME and (has_part(model, "detector") or not has_part(model, "classifier")):
        manifest = load_manifest(model, "detector")
        learnt, trained_width = (
            set(manifest.trained_on.crop_classes) & set(labels.names),
            manifest.trained_on.ground_width,
        )
        crops = () if manifest.fallow_only else crop_classes(labels.names, crop or sorted(learnt))
        # Labels that name no species leave nothing to score a classifier on.
        named = has_part(model, "classifier") and set(labels.names) <= set(load_manifest(model, "classifier").classes)
        parts = ["detector", "classifier"] if named else ["detector"]
    reports = {part: out / f"{part}-report.html" for part in parts}
    images, machine = labels.splits[split], make_machine(rig, width, trained_width)
    with model_outputs(labels.root, model) as outputs:
        draft, pages = json_draft(outputs, json_file), {part: outputs.file(reports[part]) for part in parts}
        results = {
            part: evaluate(model, part, images, crops, device, pages[part], machine, all_paths) for part in parts
        }
        write_json(draft, {part: result.as_json() for part, result in results.items()})
    for part, report in reports.items():
        print(f"{part}, on {len(images)} pictures{f' of {split}' * (len(labels.splits) > 1)} ({report}):")
        print(*results[part].lines(), sep="\n")
