"""A job's plants, pulses and skipped ground for spreadsheets and GIS."""

from __future__ import annotations

import csv
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from weed_core.outputs import Outputs
from weed_tools.reports.georeference import Georeference
from weed_tools.reports.job import SprayLog, Table

_WHOLE_NUMBERS = ("id", "nozzle")
_DIGITS = 8  # of a degree: about a millimetre
_BLOCK = 10_000  # rows


def export(job: SprayLog, folder: Path, outputs: Outputs) -> tuple[list[Path], str]:
    """The files written, and why any place is missing from the GeoJSON."""
    earth = Georeference(job.fixes)
    plants = {"": earth.locate(job.plants)}
    pulses = {end: earth.locate(job.pulses, end) for end in "01"}
    skipped = {corner: earth.locate(job.skipped, corner) for corner in "0123"}
    files = [folder / "plants.csv", folder / "pulses.csv", folder / "job.geojson"]
    _write_csv(outputs.file(files[0]), job.plants, plants)
    _write_csv(outputs.file(files[1]), job.pulses, pulses)
    unplaced = int(np.isnan(plants[""]).sum() + np.isnan(pulses["0"] + pulses["1"]).sum())
    if unplaced == len(job.plants) + len(job.pulses) and np.isnan(sum(skipped.values())).all():
        outputs.omit(files.pop())
        cause = "its fixes lie too close together to give a direction" if len(job.fixes) else "it holds no NavSatFix"
        return files, f"no GeoJSON for this log: {cause if unplaced else 'it holds no plants or pulses'}"
    with outputs.file(files[2]).open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for index, feature in enumerate(_features(job, {"plant": plants, "pulse": pulses, "skipped": skipped})):
            file.write(("," if index else "") + "\n" + json.dumps(feature))
        file.write("\n]}\n")
    return files, f"{unplaced} plants and pulses lie far from any fix, and are not in the GeoJSON" if unplaced else ""


def as_text(cell: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    if not isinstance(cell, str):
        return "" if cell != cell else cell
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")) else cell


def _write_csv(path: Path, table: Table, degrees: dict[str, Any]) -> None:
    # The byte order mark tells Excel that it is UTF-8. With text quoted, a semicolon in it starts no cell.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([*table.columns, *(f"{name}{end}" for end in degrees for name in ("longitude", "latitude"))])
        writer.writerows(map(as_text, row) for row in _rows(table, degrees))


def _features(job: SprayLog, degrees: dict[str, dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for kind, table in (("plant", job.plants), ("pulse", job.pulses), ("skipped", job.skipped)):
        for row in _rows(table, degrees[kind]):
            place = row[len(table.columns) :]
            if not math.isnan(sum(place)):
                properties = {"kind": kind, **dict(zip(table.columns, row, strict=False))}
                geometry: dict[str, Any] = {"type": "Point", "coordinates": place}
                if kind == "pulse":
                    properties |= {"width": job.pattern_width, "length": job.pattern_length}
                    geometry = {"type": "LineString", "coordinates": [place[:2], place[2:]]}
                elif kind == "skipped":
                    ring = [place[first : first + 2] for first in (0, 2, 4, 6, 0)]
                    geometry = {"type": "Polygon", "coordinates": [ring]}
                yield {"type": "Feature", "geometry": geometry, "properties": properties}


def _rows(table: Table, degrees: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    columns = [table[name].astype(int) if name in _WHOLE_NUMBERS else table[name] for name in table.columns]
    columns += [part.round(_DIGITS) for place in degrees.values() for part in (place.real, place.imag)]
    for start in range(0, len(table), _BLOCK):
        yield from zip(*(column[start : start + _BLOCK].tolist() for column in columns), strict=True)
