"""A spray log, read into tables that hold a day's work in little memory."""

from __future__ import annotations

import math
from array import array
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.errors import WeedError
from weed_sprayer.spray_log import FORMAT, VERSION
from weed_tools.json_lines import read_records

TOTALS = ("area_covered", "area_sprayed", "liquid_used", "blanket_liquid")
_FAULTS = (KeyError, TypeError, ValueError, OverflowError)
_LARGEST = 1e11


class Table:
    """`table["x"]` is a column. Optional numbers are NaN where absent. The column `fixes` counts the fixes before each
    row, and `stretch` the odometry's jumps: places of different stretches are not in the same frame."""

    def __init__(self, numbers: str, optional: str = "", texts: str = "") -> None:
        self._required, self._optional, self._texts = numbers.split(), optional.split(), texts.split()
        self.columns = [*self._required, *self._optional, *self._texts]
        self._places = {name: place for place, name in enumerate([*self.columns, "stretch", "fixes"])}
        self._values = array("d")
        self._words: dict[str, int] = {}

    def add(self, record: dict[str, Any], stretch: int, fixes: int) -> None:
        row = [_number(record[name]) for name in self._required]
        row += [math.nan if record.get(name) is None else _number(record[name]) for name in self._optional]
        row += [self._words.setdefault(str(record[name]), len(self._words)) for name in self._texts]
        self._values.extend([*row, stretch, fixes])

    def __len__(self) -> int:
        return len(self._values) // len(self._places)

    def __getitem__(self, name: str) -> NDArray[Any]:
        column = np.asarray(self._values)[self._places[name] :: len(self._places)]
        return np.array(list(self._words), object)[column.astype(int)] if name in self._texts else column

    def points(self, suffix: str = "") -> NDArray[np.complex128]:
        return self[f"x{suffix}"] + 1j * self[f"y{suffix}"]


class Spell(NamedTuple):
    """A time in one state, for the same reasons."""

    start: float
    duration: float
    state: str
    reasons: tuple[str, ...]


class SprayLog:
    def __init__(self, path: Path) -> None:
        self.name = path.name
        self.plants = Table("time id x y radius score species_score", texts="label species state reason")
        self.pulses = Table("time duration nozzle x0 y0 x1 y1")
        self.deviations = Table("time duration nozzle", optional="x0 y0 x1 y1", texts="kind")
        self.statuses = Table(
            f"time speed hardware {' '.join(TOTALS)}",
            optional="x y yaw area_tended area_unfamiliar liquid_unfamiliar latency slip lag",
        )
        self.fixes = Table("time latitude longitude x y", optional="sigma")
        self.skipped = Table("time x0 y0 x1 y1 x2 y2 x3 y3", texts="cause")
        self.by_hand = Table("time liquid")
        self.models: list[tuple[str, str, str]] = []  # name, checksum and verdict
        self.spells: list[Spell] = []
        self.notes = Counter[str]()
        self.settings: list[dict[str, Any]] = []
        self.travel: dict[str, tuple[float, complex]] = {}  # driving straight: by the odometry, and by each camera
        self.jumps = self.lost_records = self.damaged_lines = 0
        self.finished = False

        records = read_records(path, FORMAT, VERSION)
        header = next(records)
        try:
            self.source, self.start = str(header["source"]), _number(header["time"])
            self.pattern_width = _number(header["rig"]["boom"]["pattern_width"])
            self.mounts = {name: camera["mount"] for name, camera in dict(header["rig"].get("cameras", {})).items()}
            self.pattern_length = _number(header["rig"]["boom"].get("pattern_length") or self.pattern_width)
            self.boom_width = _number(header["rig"]["boom"]["pitch"] * header["rig"]["boom"]["nozzles"])
        except _FAULTS:
            raise WeedError(f"{path}: its first line lacks the source, the time or the rig's boom") from None
        self._tables = {"plant": self.plants, "pulse": self.pulses, "status": self.statuses, "fix": self.fixes}
        self._tables |= {"deviation": self.deviations, "skipped": self.skipped, "by_hand": self.by_hand}
        self._now, self.duration = self.start, 0.0
        for record in records:
            try:
                self._add(record)
            except _FAULTS:
                self.damaged_lines += 1
        self._end_spell()

    def total(self, name: str) -> float:
        return float(self.statuses[name][-1]) if len(self.statuses) else 0.0

    def skipped_corners(self) -> NDArray[np.complex128]:
        return np.column_stack([self.skipped.points(corner) for corner in "0123"])

    def _add(self, record: dict[str, Any]) -> None:
        kind = record["type"]
        if kind in ("state", "status", "end"):
            now = _number(record["time"])
            self._now, self.duration = now, self.duration + max(now - self._now, 0.0)  # a clock may be set back
        if kind in self._tables:
            self._tables[kind].add(record, self.jumps, len(self.fixes))
            self.notes.update(map(str, record.get("notes", ())))
            for name, (by_odometry, forward, left) in dict(record.get("travel", {})).items():
                self.travel[name] = _number(by_odometry), complex(_number(forward), _number(left))
        elif kind == "state":
            spell = Spell(self.duration, 0.0, str(record["state"]), tuple(map(str, record["reasons"])))
            self._end_spell()
            self.spells.append(spell)
        elif kind == "settings":
            self.settings.append(dict(record["settings"]))
        elif kind == "model":
            self.models.append((str(record["name"]), str(record["checksum"]), str(record["verdict"])))
        elif kind == "gap":
            self.lost_records += int(record["records"])
        self.jumps += kind == "jump"
        self.finished |= kind == "end"

    def _end_spell(self) -> None:
        if self.spells:
            self.spells[-1] = self.spells[-1]._replace(duration=self.duration - self.spells[-1].start)


def _number(value: Any) -> float:
    if not abs(value) < _LARGEST:
        raise ValueError(value)
    return float(value)
