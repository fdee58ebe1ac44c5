"""weedctl doctor"""

import json
from collections.abc import Iterable
from typing import Annotated

import typer

from weed_tools.commands import _pipeline_options as options
from weed_tools.doctor.finding import Finding

COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def command(
    params_file: options.ParamsFile = "",
    model: options.Model = "",
    device: options.Device = "",
    namespace: options.Namespace = "",
    camera: options.Camera = "",
    image: options.ImageTopic = "",
    camera_info: options.CameraInfoTopic = "",
    odom: options.OdomTopic = "",
    use_sim_time: options.UseSimTime = None,
    remap: options.Remaps = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=600, help="The longest time to listen for topics.")] = 4.0,
    detector: options.Detector = "",
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
) -> None:
    """Say why the pipeline is not working, and how to mend it. Give it the options that you run with."""
    from weed_tools.doctor.install import check_install

    _show(check_install(), as_json)

    from weed_bringup.pipeline import Pipeline, parse_remaps
    from weed_tools.doctor.examination import examine

    remaps = parse_remaps(remap or [])
    topics = image, camera_info, odom
    pipeline = Pipeline(
        params_file, model, device, namespace, *topics, use_sim_time, remaps=remaps, detector=detector, camera=camera
    )
    _show(examine(pipeline, seconds), as_json)


def _show(findings: Iterable[Finding], as_json: bool) -> None:
    """Exits with an error after the last, if one failed."""
    failed = False
    for finding in findings:
        verdict, check, text, fix = finding
        line = f"{typer.style(f'{verdict:5}', fg=COLOURS[verdict])} {check:12} {text}"
        typer.echo(json.dumps(finding._asdict()) if as_json else line + f"\n{'':18} fix: {fix}" * bool(fix))
        failed |= verdict == "FAIL"
    if failed:
        raise typer.Exit(1)
