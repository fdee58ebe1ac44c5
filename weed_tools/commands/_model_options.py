"""The options of the commands that run, train or score a model without ROS."""

import json
from pathlib import Path
from typing import Annotated

import typer

from weed_core.outputs import Outputs
from weed_core.resources import shipped_models

Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A folder of labels or of classes, or a label set's JSON, XML or YAML file."),
]
LabelFormat = Annotated[
    str | None, typer.Option("--format", help="coco, cvat, labelme, voc or yolo, where a folder holds several.")
]
Crops = Annotated[list[str] | None, typer.Option("--crop", help="A class that is the crop; may be repeated.")]
DriveRig = Annotated[str, typer.Option(help="The rig whose boom and valves the drive uses. Default: the example.")]
Teacher = Annotated[
    str, typer.Option(help="The teacher's name on the model hub, or its folder. Default: timm's DINOv2-small.")
]
JsonFile = Annotated[Path | None, typer.Option("--json", dir_okay=False, help="Write the results to this file.")]


def model_outputs(source: Path, model: str) -> Outputs:
    return Outputs(source, model, shipped_models())


def json_draft(outputs: Outputs, path: Path | None) -> Path | None:
    return outputs.file(path, ".json") if path else None


def write_json(draft: Path | None, results: object) -> None:
    if draft:
        draft.write_text(json.dumps(results) + "\n", encoding="utf-8")
