"""weedctl teach"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from weed_core.errors import WeedError
from weed_tools.commands._model_options import DriveRig, Teacher
from weed_tools.commands._pipeline_options import Device

STEPS = 400


def command(
    source: Annotated[Path, typer.Argument(metavar="SRC", help="A video, a bag, or a folder of pictures.")],
    crop: Annotated[str, typer.Option(metavar="NAME", help="The crop's name, which the sprayer's `crop` must say.")],
    out: Annotated[Path, typer.Option(help="The model folder. Name it again to go on, with this drive or another.")],
    clicks: Annotated[
        Path | None, typer.Option(help="Use no browser, but this JSON list of {file_name or frame, x, y, label}.")
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(help="Write the labels to this new folder as COCO. Without --clicks, nothing else is done."),
    ] = None,
    rig: DriveRig = "",
    width: Annotated[float | None, typer.Option(help="Metres of ground across a frame. Default: the rig's.")] = None,
    start: Annotated[str, typer.Option("--from", help="The model to fine-tune. Default: as before, or plants.")] = "",
    steps: Annotated[int, typer.Option(min=1, max=100_000, help="Of fine-tuning, each on 8 pictures.")] = STEPS,
    teacher: Teacher = "",
    listen: Annotated[str, typer.Option(help="The page's PORT on loopback, or HOST:PORT. Default: any port.")] = "0",
    browser: Annotated[bool, typer.Option(help="Open the page here, besides showing its link.")] = True,
    topic: Annotated[str | None, typer.Option(help="The image topic, in a bag that has several.")] = None,
    credit: Annotated[str, typer.Option(help="Who made the pictures, for the manifest.")] = "",
    licence: Annotated[str, typer.Option(help="The pictures' licence, for the manifest.")] = "",
    device: Device = "auto",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a detector that was not taught.")] = False,
) -> None:
    """Turn a drive and some sixty clicks into a model for a new crop."""
    from weed_bringup.web.address import Address
    from weed_core.models import load_manifest, model_folder, shipped_names
    from weed_core.outputs import Outputs
    from weed_tools.teach.click_file import place_entries, read_entries
    from weed_tools.teach.footage import Footage
    from weed_training.drive.machine import make_machine
    from weed_training.teaching.lesson import CLASSES, FOLDER, Lesson, merged_clicks, shortfall, stored_contents

    if not (crop := crop.strip()) or crop.lower() in CLASSES[1:]:
        raise WeedError(f"--crop is the crop's own name, such as beet, not {crop!r}")
    if start:
        load_manifest(start, "detector")
    address, machine = Address.parse(listen), make_machine(rig, width)
    entries = read_entries(clicks) if clicks else []
    footage = Footage(source, topic, out / FOLDER)
    from_file, shots = place_entries(clicks, entries, footage) if clicks else ([], [])
    attended = not (clicks or export)
    every = merged_clicks(stored_contents(out, crop), footage.key, from_file)
    if not attended and (lack := shortfall([click.label for click in every])):
        raise WeedError(lack)
    # So that a source with no frames leaves nothing behind.
    shots = shots or [next(footage.shots())]

    from weed_tools.teach import unattended
    from weed_training.loop import training_device
    from weed_training.teaching import teacher as teaching
    from weed_training.teaching.coco_export import export_coco
    from weed_training.teaching.labeller import Labeller
    from weed_training.teaching.pupil import Schooling, check_model_folder

    check_model_folder(out, crop, overwrite or not (attended or clicks))
    with training_device(device) as chosen:
        schooling = Schooling(steps, machine, chosen, credit, licence)
        network = teaching.Teacher(teacher, chosen)
        with closing(Lesson(out.resolve(), crop)) as lesson:
            if start:
                lesson.set_start(start if start in shipped_names() else str(model_folder(start).resolve()))
            labeller = Labeller(lesson, network)
            for shot in shots:
                footage.store(lesson, shot)
            if attended:
                from weed_tools.teach.page import serve

                serve(labeller, footage, schooling, address, browser)
                return
            with Outputs(source, out) as outputs:
                draft = export and outputs.new_folder(export)
                lesson.set_clicks(merged_clicks(lesson.contents, footage.key, from_file))
                for _ in footage.store_all(lesson):
                    pass
                unattended.name_suspects(labeller, from_file)
                count = draft and export_coco(labeller, labeller.head(lesson.contents.clicks), draft)
            if export:
                print(f"Wrote {count} model-labelled pictures to {export}, as COCO.")
            if clicks:
                print(*unattended.make_model_aloud(labeller, schooling).lines(), sep="\n")
