"""The as-applied map, in the odometry's frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from weed_core.detections import CROP
from weed_core.images import Bgr
from weed_sprayer import records
from weed_tools.reports.job import SprayLog
from weed_tools.reports.job_summary import JobSummary
from weed_tools.reports.page import new_figure

WIDTH, MARGIN, GAP = 11.0, 0.7, 0.45  # inches
MAX_PANELS = 10
CLOSE_UP = (6.0, 2.0)  # m
SPRAY, PATH = "#1f8fff", "#8a948d"
SKIPPED = {  # a colour, and a hatch for those who cannot tell them apart
    records.BLIND: ("#555555", "xx"),
    records.PAUSED: ("#d9a400", "//"),
    records.UNFAMILIAR: ("#a8328f", "\\\\"),
    records.NO_SPRAY_ZONE: ("#00857a", ".."),
}
_SMALLEST_PATTERN = 1.5  # points; a smaller one has no shape to show
MARKS: dict[str, dict[str, Any]] = {
    "crop": {"marker": ".", "color": "#7cc47f"},
    "weed sprayed": {"marker": "o", "color": "#002b55", "markeredgecolor": "white", "markeredgewidth": 0.5},
    "weed left": {"marker": "X", "color": "#ff7a00", "markeredgecolor": "black", "markeredgewidth": 0.3},
    "weed missed": {"marker": "o", "color": "#ff2fd0", "markerfacecolor": "none", "markeredgewidth": 2},
}
SIZES = {"crop": 0.04, "weed sprayed": 0.03, "weed left": 0.06, "weed missed": 0.2}  # m

Extent = tuple[float, float, float, float]  # left, right, bottom, top


@dataclass(frozen=True)
class Backdrop:
    """The ground itself, where it is known, and the weeds on it that should have been sprayed and were not."""

    bgr: Bgr
    extent: Extent
    missed: Sequence[complex] | None = None


def draw_maps(summary: JobSummary, backdrop: Backdrop | None = None) -> list[tuple[Figure, str]]:
    """With captions: the whole job and, where that is too large to show single pulses, its weediest place."""
    job = summary.job
    points = np.concatenate([job.plants.points(), job.pulses.points("0"), job.pulses.points("1"), _track(summary)])
    points = np.concatenate([points[np.isfinite(points)], job.skipped_corners().ravel()])
    if not len(points) and not backdrop:
        return []
    edge = min(job.boom_width / 4, 1.0)
    left, right, bottom, top = backdrop.extent if backdrop else _around(points, edge)
    # A long, narrow drive is cut into lengths, one below the other.
    count = min(max(math.ceil((right - left) / (top - bottom) / 4.5), 1), MAX_PANELS)
    cuts = np.linspace(left, right, count + 1).tolist()
    panels = [(cuts[index], cuts[index + 1], bottom, top) for index in range(count)]
    maps = [(_draw(summary, panels, backdrop), "Where the spray went, in metres in the odometry's frame.")]
    weeds = job.plants.points()[summary.is_sprayed | summary.is_left]
    if max(cuts[1] - left, top - bottom) > 2 * CLOSE_UP[0] and len(weeds):
        cells, counts = np.unique(
            np.floor(weeds.real / CLOSE_UP[0]) + 1j * np.round(weeds.imag / CLOSE_UP[1]), return_counts=True
        )
        x, y = cells[counts.argmax()].real * CLOSE_UP[0], (cells[counts.argmax()].imag - 0.5) * CLOSE_UP[1]
        maps.append((_draw(summary, [(x, x + CLOSE_UP[0], y, y + CLOSE_UP[1])], backdrop), "The weediest place."))
    return maps


def _draw(summary: JobSummary, panels: list[Extent], backdrop: Backdrop | None) -> Figure:
    job, (left, right, bottom, top) = summary.job, panels[0]
    scale = min((WIDTH - MARGIN - 0.2) / (right - left), 8.0 / (top - bottom))  # inches a metre
    width, height = (right - left) * scale, (top - bottom) * scale
    total = len(panels) * (height + GAP) + 0.5
    figure = new_figure(WIDTH, total)
    figure.set_layout_engine("none")
    matplotlib.rcParams["agg.path.chunksize"] = 10_000  # a day's pulses overflow the renderer otherwise

    places = job.plants.points()
    marked = {"weed sprayed": places[summary.is_sprayed], "weed left": places[summary.is_left]}
    if backdrop and backdrop.missed is not None:
        marked["weed missed"] = np.array(backdrop.missed, complex)
    if not backdrop and SIZES["crop"] * scale * 72 > 0.5:  # from further off it would hide all else
        marked = {"crop": places[job.plants["label"] == CROP], **marked}
    starts, ends = job.pulses.points("0"), job.pulses.points("1")
    pulses = np.column_stack([starts, ends + 1e-4, np.full(len(ends), complex("nan"))]).ravel()
    track, causes = _track(summary), job.skipped["cause"]
    skipped = {cause: job.skipped_corners()[causes == cause] for cause in SKIPPED if (causes == cause).any()}

    for index, panel in enumerate(panels):
        box = ((WIDTH + MARGIN - 0.2 - width) / 2, total - (index + 1) * (height + GAP) + GAP - 0.1, width, height)
        axes = figure.add_axes((box[0] / WIDTH, box[1] / total, box[2] / WIDTH, box[3] / total))
        if backdrop:
            _show_ground(axes, backdrop, panel)
        else:
            axes.plot(track.real, track.imag, color=PATH, linewidth=0.5)
        for cause, corners in skipped.items():
            axes.add_collection(PolyCollection(_pairs(corners), **_skipped_style(cause)), autolim=False)
        if (pattern := max(job.pattern_width, job.pattern_length) * scale * 72) < _SMALLEST_PATTERN:
            axes.plot(pulses.real, pulses.imag, color=SPRAY, alpha=0.55, linewidth=max(pattern, 0.6))
        else:
            wet = PolyCollection(_pairs(wet_outlines(job, panel)), facecolor=SPRAY, alpha=0.55, linewidth=0, zorder=2)
            axes.add_collection(wet, autolim=False)
        for name, points in marked.items():
            size = SIZES[name] * scale * 72
            # From afar a mark is a dot, which its outline would hide.
            style: dict[str, Any] = MARKS[name] | ({} if size > 3 else {"markeredgewidth": 0, "marker": "o"})
            axes.plot(
                points.real,
                points.imag,
                linestyle="",
                markersize=max(size, 1.5),
                **style,
                zorder=1 + 2 * (name != "crop"),
            )
        axes.set(xlim=panel[:2], ylim=panel[2:], ylabel="y (m)")
        axes.ticklabel_format(useOffset=False, style="plain")
    keys: list[Any] = [Line2D([], [], color=SPRAY, alpha=0.55, linewidth=9, label="spray")]
    keys += [Line2D([], [], linestyle="", markersize=9, label=name, **MARKS[name]) for name in marked]
    keys += [] if backdrop else [Line2D([], [], color=PATH, label="vehicle's path")]
    keys += [Patch(label=cause, **_skipped_style(cause)) for cause in skipped]
    figure.legend(handles=keys, loc="lower center", ncol=len(keys), frameon=False, columnspacing=1.0, handletextpad=0.4)
    return figure


def wet_outlines(job: SprayLog, panel: Extent) -> Any:
    """For each pulse that reaches into the panel, a row of points round what the rig's own pattern swept."""
    (left, right, bottom, top), starts, ends = panel, job.pulses.points("0"), job.pulses.points("1")
    reach = np.abs(ends - starts) + max(job.pattern_length, job.pattern_width)
    shown = np.abs(starts.real.clip(left, right) + 1j * starts.imag.clip(bottom, top) - starts) <= reach
    starts, ends = starts[shown, None], ends[shown, None]
    heading = np.exp(1j * np.angle(ends - starts))
    # A pulse of a millimetre or two has no direction of its own.
    if (known := np.isfinite(job.statuses["yaw"])).any():
        status = np.searchsorted(job.statuses["time"][known], job.pulses["time"][shown]).clip(0, known.sum() - 1)
        heading = np.where(
            np.abs(ends - starts) < 0.003, np.exp(1j * job.statuses["yaw"][known][status, None]), heading
        )
    angles = np.linspace(-math.pi / 2, math.pi / 2, 9)
    cap = heading * (job.pattern_length * np.cos(angles) + 1j * job.pattern_width * np.sin(angles)) / 2
    return np.hstack([ends + cap, starts - cap])


def _pairs(points: Any) -> Any:
    return np.stack([points.real, points.imag], axis=-1)


def _skipped_style(cause: str) -> dict[str, Any]:
    colour, hatch = SKIPPED[cause]
    return {"facecolor": f"{colour}55", "edgecolor": colour, "hatch": hatch, "linewidth": 0}


def _show_ground(axes: Any, backdrop: Backdrop, panel: Extent) -> None:
    """Only the panel's part, and every other pixel of it, since matplotlib works on a copy in floats."""
    left, right, bottom, top = backdrop.extent
    metres = (right - left) / backdrop.bgr.shape[1]
    first, last = (min(max(round((x - left) / metres), 0), backdrop.bgr.shape[1]) for x in panel[:2])
    part = backdrop.bgr[::2, first:last:2, ::-1]
    axes.imshow(part, extent=(left + first * metres, left + last * metres, bottom, top), alpha=0.8, aspect="auto")


def _track(summary: JobSummary) -> Any:
    statuses = summary.job.statuses
    return np.insert(statuses.points(), np.flatnonzero(np.diff(statuses["stretch"])) + 1, complex("nan"))


def _around(points: Any, edge: float) -> Extent:
    edge = max(edge, 0.1, 0.01 * max(np.ptp(points.real), np.ptp(points.imag)))
    return points.real.min() - edge, points.real.max() + edge, points.imag.min() - edge, points.imag.max() + edge
