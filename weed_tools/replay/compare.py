"""Holds a replay's result against a stored one.

Processors round INT8 arithmetic differently, so scores move a little and a box near its threshold comes and goes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from weed_core.detections import LABELS, overlaps
from weed_core.errors import WeedError
from weed_tools.json_lines import read_records
from weed_tools.replay.result import FORMAT, VERSION

EXAMPLES = 5
_SPRAY_STEP = 0.01  # m between the points that stand for a pulse
_LONGEST_PULSE = 100.0  # m


@dataclass(frozen=True)
class Tolerances:
    score: float = 0.05
    overlap: float = 0.5  # the least IoU of one box with its twin
    distance: float = 0.05  # m, for weeds and spray
    share: float = 0.05  # of each kind of thing, that may differ by more


@dataclass
class Differences:
    """Things of one kind in the stored run and in the new, and those in either that have no twin."""

    name: str
    counts: list[int] = field(default_factory=lambda: [0, 0])
    changed: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, side: int, count: int, changes: list[str]) -> None:
        self.counts[side] += count
        self.changed += len(changes)
        self.examples += [f"{('gone', 'new')[side]}: {text}" for text in changes[: EXAMPLES - len(self.examples)]]

    @property
    def share(self) -> float:
        return self.changed / max(sum(self.counts), 1)


class StoredRun:
    """Gives its frames one by one, and keeps the weeds and the spray that it passes on the way."""

    def __init__(self, path: Path) -> None:
        self.path, self._records = path, read_records(path, FORMAT, VERSION)
        header = next(self._records)
        self.weights = header.get("weights")
        try:
            self.thresholds = {label: float(header["thresholds"][label]) for label in LABELS}
        except (KeyError, TypeError, ValueError):
            raise WeedError(f"{path}: its first line lacks the thresholds") from None
        self.weeds: dict[str, list[complex]] = {"sprayed": [], "left": []}
        self.spray: list[Any] = [np.zeros(0, complex)]

    def frames(self) -> Iterator[tuple[str, dict[str, Any] | None]]:
        """What identifies each, and by label its boxes: rows of the score and the corners."""
        kind = ""
        for number, record in enumerate(self._records, 2):
            try:
                if (kind := record["type"]) == "frame":
                    name = f"{record['camera']} frame {record['frame']} at {record['stamp'] * 1e-9:.6f} s".strip()
                    yield name, None if record["boxes"] is None else _by_label(record["boxes"])
                elif kind == "weed":
                    self.weeds["sprayed" if record["state"] == "sprayed" else "left"].append(
                        _point(record["x"], record["y"])
                    )
                elif kind == "pulse":
                    start, end = _point(*record["ends"][:2]), _point(*record["ends"][2:])
                    self.spray.append(
                        np.linspace(start, end, round(min(abs(end - start), _LONGEST_PULSE) / _SPRAY_STEP) + 1)
                    )
            except (KeyError, TypeError, ValueError, IndexError, OverflowError):
                raise WeedError(f"{self.path}: record {number} is damaged") from None
        if kind != "end":
            raise WeedError(f"{self.path} is cut short")


def compare(stored: StoredRun, new: StoredRun, tolerances: Tolerances) -> tuple[bool, list[str]]:
    """Whether the runs agree, and the lines that show it."""
    runs, frames = (stored, new), Differences("frames")
    boxes = {label: Differences(f"{label} boxes") for label in LABELS}
    for pair in zip_longest(stored.frames(), new.frames(), fillvalue=("", None)):
        alike = pair[0][0] == pair[1][0] and (pair[0][1] is None) == (pair[1][1] is None)
        for side, (name, found) in enumerate(pair):
            frames.add(side, bool(name), [name] if name and not alike else [])
            for label, rows in (found or {}).items():
                others = (pair[1 - side][1] or _by_label([]))[label]
                lone = _lone_boxes(rows, others, runs[side].thresholds[label], tolerances)
                texts = [f"{name}: score {row[0]:.2f} at {row[1:].astype(int).tolist()}" for row in lone]
                boxes[label].add(side, len(rows), texts)

    tallies = [*boxes.values()]
    for state in stored.weeds:
        tallies.append(
            _compare_places(f"weeds {state}", [np.array(run.weeds[state], complex) for run in runs], tolerances)
        )
    tallies.append(_compare_places("spray (cm)", [np.concatenate(run.spray) for run in runs], tolerances))

    # Weeds left are mostly the doubtful ones, which come and go; one that is no longer sprayed shows elsewhere.
    judged = [tally for tally in tallies if tally.name != "weeds left"]
    failed = [tally for tally in judged if tally.share > tolerances.share] + [frames] * bool(frames.changed)
    lines = [f"{'':14}{'stored':>8}{'new':>8}{'changed':>9}"]
    for tally in (frames, *tallies):
        verdict = "  too many" if tally in failed else "" if tally in (frames, *judged) else "  not judged"
        lines.append(f"{tally.name:14}{tally.counts[0]:8}{tally.counts[1]:8}{tally.share:9.1%}{verdict}")
        lines += [f"    {example}" for example in tally.examples if tally in failed]
    for label in LABELS:
        if stored.thresholds[label] != new.thresholds[label]:
            lines.append(
                f"The {label} threshold changed from {stored.thresholds[label]:g} to {new.thresholds[label]:g}."
            )
    if stored.weights != new.weights:
        lines.append("The detector's weights are not those of the stored run.")
    return not failed and stored.thresholds == new.thresholds, lines


def _by_label(boxes: list[list[Any]]) -> dict[str, Any]:
    rows = {label: [box[1:] for box in boxes if box[0] == label] for label in LABELS}
    return {label: np.array(found, float).reshape(len(found), 5) for label, found in rows.items()}


def _point(x: float, y: float) -> complex:
    if not abs(x) + abs(y) < 1e9:
        raise ValueError
    return complex(x, y)


def _lone_boxes(rows: Any, others: Any, threshold: float, tolerances: Tolerances) -> Any:
    """Those clear of the threshold that have no twin among the others."""
    alike = np.abs(rows[:, :1] - others[:, 0]) <= tolerances.score
    twins = alike & (overlaps(rows[:, 1:], others[:, 1:]) >= tolerances.overlap)
    return rows[~twins.any(1) & (rows[:, 0] >= threshold + tolerances.score)]


def _compare_places(name: str, places: list[Any], tolerances: Tolerances) -> Differences:
    tally = Differences(name)
    tables = [np.column_stack([points.real, points.imag]) for points in places]
    for side, table in enumerate(tables):
        lone = table[KDTree(tables[1 - side]).query(table)[0] > tolerances.distance]
        tally.add(side, len(table), [f"x {x:.2f} m, y {y:.2f} m" for x, y in lone])
    return tally
