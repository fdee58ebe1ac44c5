"""Reads the shapes of a zones file, in degrees."""

from __future__ import annotations

import json
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.geometry import shape

from weed_core.errors import WeedError, prefixed
from weed_core.small_files import read_at_most

BOUNDARY, NO_SPRAY = "boundary", "no-spray"
MAX_BYTES, MAX_POINTS, MAX_FEATURES = 8 << 20, 100_000, 5000
MAX_BUFFER = 1000.0  # m
_DEGREES = re.compile(r"(CRS:?84|\b4326|\b4979)$")  # the names that older GeoJSON has for WGS 84


class Shape(NamedTuple):
    kind: str
    geometry: Any  # shapely's
    buffer: float  # m beside it that are not sprayed either


def read_shapes(path: Path) -> list[Shape]:
    """The caller adds the file's name to a WeedError."""
    content = read_at_most(path, MAX_BYTES, f"{MAX_BYTES >> 20} MB")
    try:
        document = json.loads(content, object_pairs_hook=_each_key_once)
    except (ValueError, RecursionError) as error:
        raise WeedError(f"it is not JSON in UTF-8 ({error}): export it as GeoJSON") from None
    kind = document.get("type") if isinstance(document, dict) else None
    features = [document] if kind == "Feature" else document.get("features") if kind == "FeatureCollection" else None
    if not isinstance(features, list) or not 0 < len(features) <= MAX_FEATURES:
        raise WeedError(f"it must be a GeoJSON FeatureCollection of 1 to {MAX_FEATURES} features")
    if document.get("crs") and not _DEGREES.search(name := _crs_name(document["crs"])):
        raise WeedError(f"its coordinates are in {name:.60}: export it in WGS 84 (EPSG:4326)")
    shapes, points = [], 0
    for number, feature in enumerate(features, 1):
        with prefixed(f"feature {number}:"):
            shapes.append(_read_feature(feature))
        if (points := points + shapely.get_num_coordinates(shapes[-1].geometry)) > MAX_POINTS:
            raise WeedError(f"it has more than {MAX_POINTS:,} points: simplify it")
    return shapes


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise WeedError("an object in it has the same key twice")
    return members


def _crs_name(crs: Any) -> str:
    try:
        return str(crs["properties"]["name"])
    except (KeyError, TypeError):
        return "an unnamed system"


def _read_feature(feature: Any) -> Shape:
    try:
        properties = {key.strip().lower(): value for key, value in (feature.get("properties") or {}).items()}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about a coordinate that is no number, which is refused below
            geometry = shapely.force_2d(shape(feature["geometry"]))
    except Exception:  # shapely raises whatever the malformed part leads to
        raise WeedError(
            "it has no geometry that GeoJSON knows, too few points, or a coordinate that is no number"
        ) from None
    kind = re.sub(r"[\s_]+", "-", str(properties.get("kind")).strip().lower())
    if kind not in (BOUNDARY, NO_SPRAY):
        raise WeedError(f'give it the property "kind": "{BOUNDARY}" or "{NO_SPRAY}"')
    if geometry.is_empty:
        raise WeedError("its geometry is empty")
    if not (np.abs(shapely.get_coordinates(geometry)) <= (180, 85)).all():
        raise WeedError("its coordinates are not [longitude, latitude] in degrees: export it in WGS 84 (EPSG:4326)")
    if not geometry.is_valid:
        raise WeedError(f"its outline is faulty: {shapely.is_valid_reason(geometry)}")
    buffer = _buffer(properties)
    is_area = (shapely.get_dimensions(shapely.get_parts(shapely.get_parts(geometry))) == 2).all()
    if kind == BOUNDARY and not is_area:
        raise WeedError("a boundary must be a polygon")
    if not is_area and not buffer:
        raise WeedError('a line or a point needs the property "buffer": the metres beside it that are not sprayed')
    return Shape(kind, geometry, buffer)


def _buffer(properties: dict[str, Any]) -> float:
    if misnamed := [key for key in properties if key.startswith("buf") and key != "buffer"]:
        raise WeedError(f'name its property {misnamed[0]!r:.40} "buffer", in metres')
    given = properties.get("buffer")
    try:
        if 0 <= (metres := 0.0 if given in (None, "") else float(str(given))) <= MAX_BUFFER:
            return metres
    except ValueError:
        pass
    raise WeedError(f'its "buffer" must be a number of metres from 0 to {MAX_BUFFER:g}, not {given!r:.40}')
