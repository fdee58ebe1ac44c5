"""weedctl demo"""

import signal
from pathlib import Path
from typing import Annotated

import typer

from weed_tools.commands import _pipeline_options as options


def command(
    source: Annotated[
        Path | None, typer.Option(help="A picture, a folder of them, a video or a bag. Default: a generated field.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Folder for report.html, the spray log and the nodes' log.")] = Path("demo"),
    model: options.Model = "",
    device: options.Device = "",
    pictures: Annotated[int, typer.Option(min=1, max=500, help="The most pictures to take from the source.")] = 100,
    length: Annotated[float, typer.Option(min=1, max=35, help="Length of the generated field (m).")] = 12.0,
    seed: Annotated[int, typer.Option(min=0, help="Another seed generates another field.")] = 0,
    cab: options.Cab = "",
) -> None:
    """Drive the real nodes over a generated field or your own pictures, and write a report. It opens no valve."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    from weed_tools.demo.run import run_demo

    run_demo(out, source, model, device, pictures, length, seed, cab)
