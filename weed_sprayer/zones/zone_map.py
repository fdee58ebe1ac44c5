"""The ground that may be sprayed, in metres east and north of the zones' middle."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from weed_core.errors import WeedError, prefixed
from weed_sprayer.arrays import Flags, Floats, Points
from weed_sprayer.geometry.earth import to_metres
from weed_sprayer.zones.geojson import BOUNDARY, Shape, read_shapes

REACH = 25_000.0  # m from the middle, within which a flat map is true to its scale
_SCALE_DOUBT = 1.015  # for that, and for a buffer's arcs being drawn as chords


class ZoneMap:
    def __init__(self, shapes: Sequence[Shape]) -> None:
        degrees = _as_points(shapely.get_coordinates([shape.geometry for shape in shapes]))
        # By a point of its own, since the mean of longitudes on both sides of 180° lies on the other side of the Earth.
        self.origin = complex(degrees[np.abs(to_metres(degrees, degrees.mean())).argmin()])
        if np.abs(to_metres(degrees, self.origin)).max() > REACH:
            raise WeedError(f"its shapes lie over {REACH / 1000:g} km apart: use a file for each farm")
        fields = [self._flat(shape, -1) for shape in shapes if shape.kind == BOUNDARY]
        barred = shapely.union_all([self._flat(shape, 1) for shape in shapes if shape.kind != BOUNDARY])
        ground = shapely.union_all(fields) if fields else shapely.box(*(2 * REACH * np.array([-1, -1, 1, 1])))
        self._open = ground.difference(barred)
        if self._open.is_empty:
            raise WeedError("it leaves no ground to spray")
        rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(self._open)))
        edges = np.concatenate([np.stack([ring[:-1], ring[1:]], axis=1) for ring in rings])
        self._edges = shapely.STRtree(shapely.linestrings(edges))
        shapely.prepare(self._open)
        self.clear(np.zeros(1, complex), np.ones(1, complex), np.ones(1))  # the first question builds the indexes

    @classmethod
    def load(cls, path: str) -> ZoneMap:
        with prefixed(f"zones file {path}:"):
            return cls(read_shapes(Path(path).expanduser()))

    def clear(self, starts: Points, ends: Points, margins: Floats) -> Flags:
        """Which of these lines lie on open ground, and further than their margins from its edge."""
        clear = shapely.contains_xy(self._open, starts.real, starts.imag)
        lines = shapely.linestrings(_as_pairs(np.column_stack([starts, ends + 1e-6])))
        clear[self._edges.query(lines, predicate="dwithin", distance=margins * _SCALE_DOUBT)[0]] = False
        return np.asarray(clear)

    def _flat(self, shape: Shape, outwards: int) -> Any:
        flat = shapely.transform(shape.geometry, lambda pairs: _as_pairs(to_metres(_as_points(pairs), self.origin)))
        return flat.buffer(outwards * shape.buffer * _SCALE_DOUBT)


def _as_points(pairs: Floats) -> Points:
    return np.asarray(pairs[:, 0] + 1j * pairs[:, 1])


def _as_pairs(points: Points) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)
