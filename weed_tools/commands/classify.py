"""weedctl classify"""

from pathlib import Path
from typing import Annotated

import typer

from weed_tools.commands._model_options import JsonFile, json_draft, model_outputs, write_json
from weed_tools.commands._pipeline_options import Device, Model


def command(
    source: Annotated[Path, typer.Argument(metavar="SRC", help="A picture of one plant, or a folder of them.")],
    model: Model = "soy",
    device: Device = "auto",
    json_file: JsonFile = None,
) -> None:
    """Name the species in pictures of single plants."""
    from weed_classifier import Classifier
    from weed_core.errors import WeedError
    from weed_tools.sources import Source

    pictures = Source(source)
    if not pictures.pictures:
        raise WeedError(f"{source} is neither a picture nor a folder of pictures")
    with model_outputs(source, model) as outputs:
        draft = json_draft(outputs, json_file)
        classifier = Classifier(model, device)
        answers = []
        for name, _, bgr in pictures.frames():
            species = classifier(bgr)
            label, score = str(species.labels[0]), round(float(species.scores[0]), 5)
            answers.append({"file_name": name, "label": label, "score": score})
            print(f"{name}\t{label}\t{score:.2f}")
        write_json(draft, answers)
    pictures.require_all_read()
