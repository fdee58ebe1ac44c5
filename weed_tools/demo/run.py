"""The demo from start to report."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress

from weed_core.detections import WEED
from weed_core.drawing import draw_detections
from weed_core.errors import WeedError
from weed_core.outputs import Outputs
from weed_sprayer.geometry.rig import load_rig
from weed_tools.demo.cab_demo import serve_cab
from weed_tools.demo.drive import Observed, Route, drive
from weed_tools.demo.field import GeneratedField
from weed_tools.demo.pictures import Pictures
from weed_tools.demo.score import DemoScore
from weed_tools.replay.dry_run import dry_run

SHOWN_OF_THE_FIELD = 6


def run_demo(
    out: Path, source: Path | None, model: str, device: str, limit: int, length: float, seed: int, cab: str = ""
) -> None:
    rig = load_rig()
    with tempfile.TemporaryDirectory(prefix="weed_detector_") as logs, Outputs(source) as outputs:
        # The shipped parameter file may have been edited for a real rig.
        defaults = Path(logs, "defaults.yaml")
        defaults.write_text("/**: {ros__parameters: {}}")
        pipeline = dry_run("demo", str(defaults), model, device, "", {"sprayer": {"log_folder": logs}})
        ground = Pictures(source, limit) if source else GeneratedField(length, seed)
        if cab:
            return serve_cab(pipeline, cab, ground.strip, out, Path(logs))
        log_draft, page = outputs.file(out / "spray_log.jsonl"), outputs.file(out / "report.html")
        route = Route(ground.strip, rig)
        out.mkdir(parents=True, exist_ok=True)
        print(f"Driving {ground.strip.length:.1f} m over {_describe(ground, source)}.")
        print(f"The nodes run in {pipeline.namespace}, with recording valves.", flush=True)
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("Frames", total=len(route.frames))
            observed = drive(pipeline, route, out / "nodes.log", lambda: progress.advance(bar))
        if not (log := next(Path(logs).glob("*.jsonl"), None)):
            raise WeedError(f"the sprayer wrote no spray log; see {out / 'nodes.log'}")
        shutil.copyfile(log, log_draft)
        score = DemoScore(ground, route, rig, observed) if isinstance(ground, GeneratedField) else None
        lines = _report(log_draft, page, ground, _describe(ground, source), route, observed, score)
    print(*lines, f"\nReport    {out / 'report.html'}", sep="\n")


def _describe(ground: Pictures | GeneratedField, source: Path | None) -> str:
    if isinstance(ground, GeneratedField):
        return "a generated soy field"
    count = len(ground.names)
    share = f"{count} of the {ground.offered}" if count < ground.offered else str(count)
    return f"{share} picture{'s' * (ground.offered > 1)} from {source}, laid end to end"


def _report(
    log: Path,
    page: Path,
    ground: Pictures | GeneratedField,
    what: str,
    route: Route,
    observed: Observed,
    score: DemoScore | None,
) -> list[str]:
    """Writes the page, and returns what to print."""
    from weed_tools.reports.job import SprayLog
    from weed_tools.reports.job_map import Backdrop
    from weed_tools.reports.job_page import job_values
    from weed_tools.reports.job_summary import JobSummary
    from weed_tools.reports.page import write_page

    summary = JobSummary(SprayLog(log))
    pace = len(route.frames) * route.period / max(float(np.ptp(observed.arrivals or [0])), 1e-3)
    run = [
        f"Model     {observed.model}",
        f"Frames    {len(observed.detections)} of {len(route.frames)} detected, at {route.speed:.1f} m/s and "
        f"{1 / route.period:.0f} Hz on a simulated clock ({min(pace, 1):.0%} of real time)",
        f"Valves    {sum(opened for _, opened, _ in observed.switches)} pulses",
    ]
    times = [(stage, f"{milliseconds:.2f}") for stage, milliseconds in observed.stage_times()]
    backdrop = Backdrop(*route.strip.from_the_side(), [weed.place for weed in score.missed] if score else None)
    values = {"what": what, "run": run, "score": score, "times": times, "frames": _annotated(ground, route, observed)}
    write_page(page, "demo.html", title="Spot-spraying demo", **values, **job_values(summary, backdrop))

    lines = ["", *run, "\nThe sprayer's own account", *summary.lines()]
    if score:
        lines += ["\nAgainst the field's truth, from what the valves switched", *score.lines()]
    return [*lines, "\nMedian time of each stage", *(f"{taken:>8} ms  {stage}" for stage, taken in times)]


def _annotated(ground: Pictures | GeneratedField, route: Route, observed: Observed) -> list[tuple[str, str]]:
    """The frames that show a whole picture, with the boxes that the detector node published for them."""
    from weed_tools.reports.page import picture_uri

    if isinstance(ground, Pictures):
        names = {index * route.per_picture: name for index, name in enumerate(ground.names)}
    else:
        last = max(int(ground.strip.length / ground.strip.frame_length) - 1, 0) * route.per_picture
        frames = np.unique(np.linspace(0, last, SHOWN_OF_THE_FIELD).astype(int)).tolist()
        names = {frame: f"Generated, at x = {route.camera_at(frame):.1f} m" for frame in frames}
    shown = []
    for frame, name in names.items():
        if (found := observed.detections.get(frame)) is not None:
            weeds = int((found.labels == WEED).sum())
            picture = draw_detections(route.strip.view(route.camera_at(frame)), found)
            shown.append((picture_uri(picture, 720), f"{name}: {weeds} weed and {len(found) - weeds} crop boxes"))
    return shown
