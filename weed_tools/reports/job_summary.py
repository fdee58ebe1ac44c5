"""The figures of a job, as the page and the terminal both give them."""

from __future__ import annotations

from collections import Counter, defaultdict
from datetime import datetime, timezone
from itertools import groupby

import numpy as np
from scipy.spatial import cKDTree

from weed_core.detections import WEED
from weed_sprayer.arrays import Flags
from weed_sprayer.records import NO_CHANCE, REPEAT, UNCONFIRMED
from weed_sprayer.spray_log.valve_audit import EXTRA, MISSED, UNKNOWN
from weed_tools.reports.job import SprayLog, Table
from weed_tools.reports.page import percent

_YEAR_2000 = 946_684_800


class JobSummary:
    """A weed that was seen too seldom to be confirmed is listed among those left, but not counted as found.

    Savings are on the tended ground alone: ground that was skipped got no spray, but its weeds still stand.
    """

    def __init__(self, job: SprayLog) -> None:
        self.job, plants = job, job.plants
        wet, left = plants["state"] == "sprayed", (plants["state"] == "left") & (plants["reason"] != REPEAT)
        left &= ~_seen_again(plants)
        self.is_sprayed = wet & (plants["label"] == WEED) & (plants["reason"] == "")
        self.is_left = left & (plants["reason"] != UNCONFIRMED)
        self.sprayed, self.left = int(self.is_sprayed.sum()), int(self.is_left.sum())
        self.left_by_reason = Counter(plants["reason"][left]).most_common()
        self.others_sprayed = int((wet & (plants["label"] != WEED)).sum())
        self.knows_skipping = not np.isnan(job.total("area_tended"))
        area_unfamiliar, self.liquid_unfamiliar = np.nan_to_num(
            [job.total("area_unfamiliar"), job.total("liquid_unfamiliar")]
        ).tolist()
        self.area_sprayable = job.total("area_tended" if self.knows_skipping else "area_covered") + area_unfamiliar
        self.liquid_tended = max(job.total("liquid_used") - self.liquid_unfamiliar, 0.0)
        self.area_share = _share(job.total("area_sprayed"), self.area_sprayable)
        self.liquid_share = _share(self.liquid_tended, job.total("blanket_liquid"))

    def lines(self) -> list[str]:
        job, reasons = self.job, ", ".join(f"{count} {reason}" for reason, count in self.left_by_reason)
        lines = [
            f"Weeds     {self.sprayed} sprayed; left: {reasons or 'none'}",
            f"Area      {job.total('area_sprayed'):.2f} of {self.area_sprayable:.2f} m² sprayed "
            f"({percent(self.area_share)})",
            f"Liquid    {self.liquid_tended:.3f} L, against {job.total('blanket_liquid'):.3f} L for blanket "
            f"spraying ({percent(self.liquid_share)})",
        ]
        if self.liquid_unfamiliar:
            lines[-1] += f"; and {self.liquid_unfamiliar:.3f} L on unfamiliar ground"
        lines += [f"Motion    {motion}"] if (motion := self.motion()) else []
        if skipped := self.skipped():
            lines.append(f"Skipped   {', '.join(f'{area:.2f} m² {cause}' for cause, area in skipped)}")
        return lines + [
            f"Closed    {seconds:.1f} s: {reason}" for reason, _, seconds in self.faults()[:5] if seconds >= 0.2
        ]

    def skipped(self) -> list[tuple[str, float]]:
        """Square metres by cause, the most first."""
        corners, causes = self.job.skipped_corners(), self.job.skipped["cause"]
        areas = np.abs(((corners[:, 2] - corners[:, 0]).conj() * (corners[:, 3] - corners[:, 1])).imag) / 2
        return sorted(((cause, float(areas[causes == cause].sum())) for cause in set(causes)), key=lambda row: -row[1])

    def setting(self, name: str) -> str:
        """Each value that it had, in turn."""
        return ", then ".join(
            value for value, _ in groupby(str(each.get(name) or "none") for each in self.job.settings)
        )

    def models(self) -> str:
        named = (
            f"{name} ({checksum[:12]}, {'judged ' + verdict if verdict else 'never judged'})"
            if name
            else "a detector that announced none"
            for name, checksum, verdict in self.job.models
        )
        return ", then ".join(named) or "not recorded"

    def by_species(self) -> list[tuple[str, int, int, int]]:
        """Each species' weeds found, sprayed and left."""
        species = self.job.plants["species"]
        sprayed, left = Counter(species[self.is_sprayed]), Counter(species[self.is_left])
        found = (sprayed + left).most_common()
        return [(name or "not classified", count, sprayed[name], left[name]) for name, count in found]

    def faults(self) -> list[tuple[str, int, float]]:
        """Each reason that held valves closed, how often it arose and for how long in all; the longest first."""
        times, seconds = Counter[str](), defaultdict[str, float](float)
        before: tuple[str, ...] = ()
        for spell in self.job.spells:
            for reason in spell.reasons:
                times[reason] += reason not in before
                seconds[reason] += spell.duration
            before = spell.reasons
        return sorted(((reason, times[reason], seconds[reason]) for reason in times), key=lambda row: -row[2])

    def latency_ms(self) -> list[float]:
        """The median, the 99th percentile and the worst; empty if it never sprayed."""
        latency = self.job.statuses["latency"]
        latency = latency[np.isfinite(latency)]
        return (1000 * np.percentile(latency, [50, 99, 100])).tolist() if len(latency) else []

    def motion(self) -> str:
        """What the cameras corrected."""
        slip, lag = (column[np.isfinite(column)] for column in (self.job.statuses["slip"], self.job.statuses["lag"]))
        if not len(slip):
            return ""
        low, median, high = (f"{round(value, 3) + 0.0:.1%}" for value in np.percentile(slip, [5, 50, 95]))
        stamps = f"{1000 * lag[-1]:.0f} ms" if len(lag) else "not measured"
        return f"slip {median} ({low} to {high}); lag of the images' stamps {stamps}"

    def started(self) -> str:
        if self.job.start < _YEAR_2000:
            return f"{self.job.start:.1f} s on a simulated clock"
        return datetime.fromtimestamp(self.job.start, timezone.utc).strftime("%Y-%m-%d %H:%M:%S UTC")

    def warnings(self) -> list[str]:
        job = self.job
        hardware = job.statuses["hardware"]
        texts = {
            "This is a replay of a bag: nothing was sprayed, and the latency is assumed.": job.source == "replay",
            "This was a dry run: no real valves were switched.": job.source != "replay"
            and hardware.size > hardware.sum() == 0,
            "Part of this job was a dry run, with no real valves.": 0 < hardware.sum() < hardware.size,
            "The log has no end: the sprayer is still running, or lost power or its disk.": not job.finished,
            f"{job.lost_records} records were lost while the disk took nothing.": job.lost_records,
            f"The valves did not follow the plan, which is what the counts and the map show. Of "
            f"{job.pulses['duration'].sum():.2f} s of planned spray, {self._deviated(MISSED):.2f} s were missed and "
            f"{self._deviated(UNKNOWN):.2f} s are unconfirmed; {self._deviated(EXTRA):.2f} s were sprayed unplanned. "
            "The log's deviation records say where.": len(job.deviations),
            f"{job.by_hand['liquid'].sum():.2f} L were fired by hand, and are not in these figures.": len(job.by_hand),
            f"{self.liquid_unfamiliar:.3f} L more were sprayed on unfamiliar ground, where no saving is counted.": (
                self.liquid_unfamiliar
            ),
            f"Damaged lines passed over: {job.damaged_lines}.": job.damaged_lines,
            f"Odometry jumps: {job.jumps}. The map's stretches do not line up across them.": job.jumps,
        }
        return [text for text, holds in texts.items() if holds]

    def _deviated(self, kind: str) -> float:
        return float(self.job.deviations["duration"][self.job.deviations["kind"] == kind].sum())


def _seen_again(plants: Table) -> Flags:
    """Weeds that the sprayer had no chance at, and that were counted again later in the same place."""
    counted = np.flatnonzero((plants["label"] == WEED) & ~np.isin(plants["reason"], (REPEAT, UNCONFIRMED)))
    doubtful, again = counted[np.isin(plants["reason"][counted], NO_CHANCE)], np.zeros(len(plants), bool)
    if len(doubtful):
        places = np.column_stack([plants["x"], plants["y"], 1000.0 * plants["stretch"]])
        near = cKDTree(places[counted]).query_ball_point(places[doubtful], np.abs(plants["radius"][doubtful]) / 2)
        again[doubtful] = [counted[max(rows)] for rows in near] > doubtful
    return again


def _share(part: float, whole: float) -> float | None:
    return min(part / whole, 1.0) if whole > 0 else None
