"""From the numbers of any label format to a plant's box and outlines."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.errors import WeedError
from weed_training.labels.types import Plant, Polygon

MAX_MASK_PIXELS = 1 << 28
MAX_COORDINATE = 1e9
ELLIPSE_POINTS = 64
# Contours run through pixel centres; tracing a small plant enlarged brings them out to the pixels' edges.
TRACING_SIDE = 256


def number(value: object, what: str) -> float:
    try:
        parsed = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        parsed = math.nan
    if not abs(parsed) < MAX_COORDINATE:
        raise WeedError(f"{what} is '{str(value)[:40]}', which is not a number like 12.5")
    return parsed


def is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def polygon(values: Sequence[object], what: str) -> Polygon:
    if len(values) % 2:
        raise WeedError(f"{what} has an odd number of coordinates")
    return np.array([number(value, what) for value in values], np.float32).reshape(-1, 2)


def bounds(points: Polygon) -> tuple[float, float, float, float]:
    (x1, y1), (x2, y2) = points.min(0).tolist(), points.max(0).tolist()
    return x1, y1, x2, y2


def outlined_plant(name: str, polygons: Sequence[Polygon]) -> Plant:
    """With no outline, its box is empty."""
    if not sum(map(len, polygons)):
        return Plant(name, (0, 0, 0, 0))
    return Plant(name, bounds(np.concatenate(polygons)), tuple(polygons))


def _placed(offsets: NDArray[np.float64], centre: Sequence[float], degrees: float) -> Polygon:
    """Turned clockwise, as the picture is seen."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.asarray(offsets @ [[cos, sin], [-sin, cos]] + centre, np.float32)


def boxed_plant(name: str, xyxy: tuple[float, float, float, float], degrees: float = 0) -> Plant:
    """A box that is turned about its centre gives its corners as the outline."""
    if not degrees % 360:
        return Plant(name, xyxy)
    x1, y1, x2, y2 = xyxy
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * ((x2 - x1) / 2, (y2 - y1) / 2)
    return outlined_plant(name, [_placed(corners, ((x1 + x2) / 2, (y1 + y2) / 2), degrees)])


def elliptic_plant(name: str, centre: Sequence[float], radii: Sequence[float], degrees: float = 0) -> Plant:
    angles = np.linspace(0, math.tau, ELLIPSE_POINTS, endpoint=False)
    return outlined_plant(name, [_placed(np.column_stack([np.cos(angles), np.sin(angles)]) * radii, centre, degrees)])


def check_mask_size(width: float, height: float, what: str) -> None:
    if min(width, height) < 1 or width * height > MAX_MASK_PIXELS:
        raise WeedError(f"{what} has a mask of {width:g}×{height:g} pixels")


def _joined(outer: NDArray[np.int32], holes: Iterable[NDArray[np.int32]]) -> NDArray[np.int32]:
    """One ring that steps into each hole and back, so that filling it leaves the holes empty."""
    detours: dict[int, list[NDArray[np.int32]]] = defaultdict(list)
    for hole in holes:
        nearest = int(np.abs(outer - hole[0]).sum(1).argmin())
        detours[nearest] += [hole, hole[:1], outer[nearest : nearest + 1]]
    places = sorted(detours)
    *stretches, last = np.split(outer, [place + 1 for place in places])
    pairs = zip(stretches, places, strict=True)
    return np.concatenate([*(piece for stretch, place in pairs for piece in (stretch, *detours[place])), last])


def trace(mask: NDArray[np.bool_], left: float = 0, top: float = 0) -> tuple[Polygon, ...]:
    """The outlines of a mask whose corner lies at `left` and `top`."""
    zoom = min(max(TRACING_SIDE // max(mask.shape), 1), 4)
    large = mask.astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)
    contours, family = cv2.findContours(large, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    inside = defaultdict(list)
    for index, contour in enumerate(contours):
        inside[family[0, index, 3]].append((index, np.asarray(contour[:, 0], np.int32)))
    rings = [_joined(outer, (hole for _, hole in inside[index])) for index, outer in inside[-1] if len(outer) > 2]
    return tuple(((ring + 0.5) / zoom + (left, top)).astype(np.float32) for ring in rings)


def masked_plant(name: str, mask: NDArray[np.bool_], left: float = 0, top: float = 0) -> Plant:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    outlines = trace(mask[y : y + height, x : x + width], left + x, top + y) if width else ()
    return Plant(name, (left + x, top + y, left + x + width, top + y + height), outlines)


def grouped(shapes: Iterable[tuple[Plant, Hashable]]) -> list[Plant]:
    """Shapes of one class and one group are pieces of one plant. None is no group."""
    groups: dict[Hashable, list[Plant]] = defaultdict(list)
    for index, (plant, group) in enumerate(shapes):
        groups[index if group is None else (plant.name, group)].append(plant)
    return [
        Plant(
            pieces[0].name,
            bounds(np.reshape([piece.xyxy for piece in pieces], (-1, 2))),
            tuple(outline for piece in pieces for outline in piece.polygons),
        )
        for pieces in groups.values()
    ]
