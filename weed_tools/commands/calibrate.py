"""weedctl calibrate: measure the cameras' mounts and the valves' delay, and write them into the rig file."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from weed_core.errors import WeedError
from weed_core.outputs import Outputs

if TYPE_CHECKING:
    from weed_sprayer.geometry.rig import Rig
    from weed_tools.calibration.rig_file import Changes

app = typer.Typer(
    no_args_is_help=True, help="Measure a camera's mount and travel, and the valves' delay, for the rig file."
)

RigPath = Annotated[Path, typer.Argument(metavar="RIG", help="Your rig file. Its previous version is kept beside it.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the new values and write nothing.")]

MAX_TILT_SPREAD_DEG = 0.3


@app.command()
def board(
    out: Annotated[Path, typer.Argument(help="The PDF to write.")] = Path("board.pdf"),
    paper: Annotated[str, typer.Option(help="A4 to A0, letter or tabloid. Larger is more accurate.")] = "A3",
) -> None:
    """Write the board to print."""
    from weed_tools.calibration.board import write_board

    if out.exists():
        raise WeedError(f"{out} exists: remove it or give another name")
    with Outputs() as outputs:
        width = write_board(outputs.file(out), paper)
    print(f"Wrote {out}. Print it at 100%, fix it to something flat, and measure its long side (about {width:g} m).")


@app.command()
def mount(
    rig_path: RigPath,
    x: Annotated[float, typer.Option(min=-10, max=10, help="The board's centre, m ahead of the vehicle's origin.")],
    y: Annotated[float, typer.Option(min=-10, max=10, help="The board's centre, m to the left.")],
    board_width: Annotated[float, typer.Option(min=0.1, max=3, help="The pattern's long side as printed, m.")],
    z: Annotated[
        float | None, typer.Option(min=-10, max=10, help="The board's face, m up. By default the rig's ground.")
    ] = None,
    yaw_deg: Annotated[float, typer.Option(help="How far the board's arrow is turned to the left of forward.")] = 0.0,
    camera: Annotated[str, typer.Option(help="Its name in the rig, where there are several.")] = "",
    topic: Annotated[str, typer.Option(help="Take the picture from this live image topic.")] = "",
    image: Annotated[Path | None, typer.Option(help="Take the picture, not rectified, from this file.")] = None,
    camera_info: Annotated[Path | None, typer.Option(help="With --image: camera_calibration's YAML file.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Find a camera's mount from its view of the board on the ground."""
    from weed_bringup.calibration_file import read_calibration
    from weed_core.images import read_image
    from weed_tools.calibration.mount import Placement, fit_mount
    from weed_tools.calibration.rig_file import open_rig

    rig = open_rig(rig_path)
    if not camera and len(rig.cameras) == 1:
        (camera,) = rig.cameras
    if camera not in rig.cameras:
        raise WeedError(f"say which camera of the rig this is, with --camera: {', '.join(rig.cameras)}")
    if z is None and rig.ground.ridges:
        raise WeedError("this rig has ridges, so give the height of the board's face with --z")
    if not all(math.isfinite(value) for value in (x, y, z or 0.0, yaw_deg, board_width)):
        raise WeedError("the board's place and width must be numbers")

    if topic and not image and not camera_info:
        from weed_tools.calibration.snapshot import take_snapshot

        picture, lens = take_snapshot(topic)
    elif image and camera_info and not topic:
        lens = read_calibration(camera_info).lens
        # The lens was calibrated on the sensor's own rows and columns.
        picture = read_image(image, upright=False)
    else:
        raise WeedError("give either --topic, or --image with --camera-info")

    fit = fit_mount(picture, lens, Placement(x, y, rig.ground.z if z is None else z, yaw_deg, board_width))
    print(f"{fit.corners} corners fit to {fit.misfit * 1000:.2f} mm; tilt is known to ±{fit.tilt_spread_deg:.2f}°.")
    if fit.tilt_spread_deg > MAX_TILT_SPREAD_DEG:
        raise WeedError("the board is too small in this picture to give the camera's tilt: print it on larger paper")
    changes: Changes = {
        ("cameras", camera, "mount", name): round(value, 3 if name.endswith("_deg") else 4) + 0.0
        for name, value in fit.mount.model_dump().items()
    }
    _apply(rig_path, rig, changes, dry_run)


@app.command()
def delay(
    rig_path: RigPath,
    speed: Annotated[list[float], typer.Option(help="The steady speed of a test pass, m/s. Repeat for each pass.")],
    offset: Annotated[
        list[float],
        typer.Option(
            help="m from the target's centre to the wet patch's: positive if it landed late, past the target."
        ),
    ],
    dry_run: DryRun = False,
) -> None:
    """Correct the delays by where test sprays landed. Passes at two speeds also correct the boom's place."""
    from weed_tools.calibration.delay import Pass, corrections
    from weed_tools.calibration.rig_file import open_rig

    if len(speed) != len(offset):
        raise WeedError(f"each pass needs a --speed and an --offset: there are {len(speed)} and {len(offset)}")
    rig = open_rig(rig_path)
    _apply(rig_path, rig, corrections(rig, [Pass(*each) for each in zip(speed, offset, strict=True)]), dry_run)


@app.command()
def travel(
    rig_path: RigPath,
    log: Annotated[Path, typer.Argument(help="The spray log of a straight drive on firm, level ground.")],
    dry_run: DryRun = False,
) -> None:
    """Make each camera agree with the odometry where nothing slips, so that its mount's error is no slip."""
    from weed_tools.calibration.rig_file import open_rig
    from weed_tools.calibration.travel import travel_values
    from weed_tools.reports.job import SprayLog

    rig = open_rig(rig_path)
    _apply(rig_path, rig, travel_values(rig, SprayLog(log)), dry_run)


def _apply(rig_path: Path, rig: "Rig", changes: "Changes", dry_run: bool) -> None:
    from weed_tools.calibration.rig_file import update_rig, value_in

    for key, value in changes.items():
        before = value_in(rig, key)
        print(f"{'.'.join(key)}: {'unset' if before is None else format(before, 'g')} → {value:g}")
    if dry_run:
        return
    backup = update_rig(rig_path, changes)
    print(f"Wrote {rig_path}; the previous file is {backup.name}. Restart the sprayer to use it.")
    if rig.example:
        print(
            "Real valves cannot be armed until its `example` line is deleted: do that once it describes your machine."
        )
