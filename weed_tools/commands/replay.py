"""weedctl replay"""

import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from weed_core.errors import WeedError
from weed_core.outputs import Outputs
from weed_tools.commands import _pipeline_options as options

if TYPE_CHECKING:
    from weed_tools.bags import Bag

FOUND = "Default: the only one in the bag that fits."
PAGE_NAME = "report.html"


def command(
    bag: Annotated[Path, typer.Argument(help="A bag's folder, an .mcap, .db3 or ROS 1 .bag file, or a video.")],
    out: Annotated[Path | None, typer.Option(help="Folder for result.jsonl, the spray log and report.html.")] = None,
    compare: Annotated[
        Path | None, typer.Option(help="A stored run's folder or result.jsonl; exit 1 if they differ.")
    ] = None,
    write_bag: Annotated[Path | None, typer.Option(help="A new folder for the results as an MCAP bag.")] = None,
    speed: Annotated[float | None, typer.Option(help="Assume a straight drive at this speed (m/s).")] = None,
    motion: options.Motion = "",
    params_file: options.ParamsFile = "",
    namespace: Annotated[str, typer.Option(help="The namespace whose sections of the parameter file apply.")] = "",
    model: options.Model = "",
    device: options.Device = "",
    threshold: Annotated[float | None, typer.Option(help="Least score of a weed. Default: the model's.")] = None,
    rig: Annotated[str, typer.Option(help="The rig file. Default: the parameter file's.")] = "",
    image: Annotated[str, typer.Option(help=f"Image topic. {FOUND}")] = "",
    camera_info: Annotated[
        str, typer.Option(help=f"Calibration topic, or for a video the lens's YAML file. {FOUND}")
    ] = "",
    odom: Annotated[str, typer.Option(help=f"Odometry topic. {FOUND}")] = "",
    remap: Annotated[
        list[str] | None, typer.Option("--remap", "-r", help="OURS:=BAG'S, for fix and several cameras.")
    ] = None,
    latency: Annotated[float, typer.Option(help="Assumed from an image's stamp to its detections (s).")] = 0.04,
    score_tolerance: Annotated[float, typer.Option(help="By how much a box's score may differ.")] = 0.05,
    distance_tolerance: Annotated[float, typer.Option(help="By how much a weed or spray may move (m).")] = 0.05,
    share_tolerance: Annotated[float, typer.Option(help="The share of each kind that may differ by more.")] = 0.05,
) -> None:
    """Run the whole pipeline over a bag or a video: every frame, in stamp order, with the same result each time."""
    from weed_bringup.parameter_file import node_settings
    from weed_bringup.pipeline import parse_remaps
    from weed_tools.bags import Bag
    from weed_tools.bags.video import is_video
    from weed_tools.replay.dry_run import dry_run
    from weed_tools.replay.offline import LOG_NAME, replay
    from weed_tools.replay.recording import Recording, named_topics
    from weed_tools.replay.result import FILE_NAME

    if not all(0 <= value <= 1 for value in (latency, score_tolerance, distance_tolerance, share_tolerance)):
        raise WeedError("the latency and the tolerances must be between 0 and 1")
    if compare:
        from weed_tools.replay import compare as comparison

        stored = comparison.StoredRun(compare / FILE_NAME if compare.is_dir() else compare)
        if out and (out / FILE_NAME).resolve() == stored.path.resolve():
            raise WeedError("--out would overwrite the run that --compare names; give it another folder")
    video = is_video(bag)
    motion = motion or ("" if not video and speed is None else "camera" if speed is None else "odometry")
    overrides = {"detector": {"threshold": threshold}, "sprayer": {"rig": rig, "motion": motion}}
    parameters = dry_run("replay", params_file, model, device, namespace, overrides).overrides  # type: ignore[arg-type]
    cameras = parameters["detector"].get("cameras", [])
    named = named_topics(cameras, image, "" if video else camera_info, odom, parse_remaps(remap or []))

    opened = _open_video(bag, camera_info, parameters["sprayer"].get("rig", "")) if video else Bag(bag)
    with opened, Outputs(bag, compare) as outputs:
        recording = Recording(opened, cameras, named, speed, "--{}", node_settings(parameters, "sprayer").motion)
        drafts = {name: outputs.file(out / name) for name in (FILE_NAME, LOG_NAME, PAGE_NAME)} if out else {}
        if out and not recording.moves:
            outputs.omit(out / LOG_NAME)
        bag_draft = outputs.new_folder(write_bag) if write_bag else None
        scratch = Path(outputs.enter_context(tempfile.TemporaryDirectory(prefix="weed_detector_")))
        lines, notes = replay(recording, parameters, latency, scratch, bag_draft)
        lines += [*_report(scratch, bool(out)), *(f"Note: {note}" for note in notes)]
        same = True
        if compare:
            tolerances = comparison.Tolerances(score_tolerance, distance=distance_tolerance, share=share_tolerance)
            same, differences = comparison.compare(stored, comparison.StoredRun(scratch / FILE_NAME), tolerances)
        made = [name for name in drafts if (scratch / name).exists()]
        for name in made:
            shutil.move(scratch / name, drafts[name])
    if out:
        lines.append(f"Wrote {', '.join(str(out / name) for name in sorted(made))}")
    if compare:
        lines += ["", *differences, f"{'The same as' if same else 'DIFFERENT from'} {stored.path}"]
    print(*lines, sep="\n")
    raise typer.Exit(0 if same else 1)


def _open_video(path: Path, calibration: str, rig: str) -> "Bag":
    """A video tells nothing of its camera, so what the rig lacks would stop the sprayer from the first frame."""
    from weed_sprayer.geometry.rig import load_rig
    from weed_tools.bags.video import VideoBag

    video = VideoBag(path, Path(calibration).expanduser() if calibration else None)
    for name, camera in load_rig(rig).cameras.items():
        if camera.mount is None:
            raise WeedError(f"a video needs the camera's mount: give cameras.{name}.mount in the rig file")
        if camera.field_of_view_deg is None and not calibration:
            advice = f"give --camera-info FILE, or cameras.{name}.field_of_view_deg in the rig file"
            raise WeedError(f"a video needs its lens stated: {advice}")
    return video


def _report(folder: Path, with_page: bool) -> list[str]:
    from weed_tools.replay.offline import LOG_NAME
    from weed_tools.reports.job import SprayLog
    from weed_tools.reports.job_summary import JobSummary

    if not (folder / LOG_NAME).exists():
        return []
    summary = JobSummary(SprayLog(folder / LOG_NAME))
    if with_page:
        from weed_tools.reports.job_page import write_job_page

        write_job_page(folder / PAGE_NAME, summary)
    return summary.lines()
