"""LabelMe: one JSON file a picture, with a list of shapes. AnyLabeling and X-AnyLabeling write the same."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from weed_core.errors import WeedError
from weed_training.labels import remarks
from weed_training.labels.cleaning import Collector
from weed_training.labels.files import Folder, json_document, mentions
from weed_training.labels.shapes import (
    bounds,
    check_mask_size,
    elliptic_plant,
    grouped,
    is_set,
    masked_plant,
    number,
    outlined_plant,
    polygon,
)
from weed_training.labels.types import Plant

NO_AREA = ("point", "points", "line", "linestrip")
ROTATED = ("oriented_rectangle", "rotation")
POINT_COUNTS = {"rectangle": (2, 4), "circle": (2,), "mask": (2,), **dict.fromkeys(ROTATED, (4,))}


def label_files(folder: Folder) -> list[Path]:
    return [path for path in folder.with_suffix(".json") if mentions(path, '"shapes"')]


def _mask(encoded: str, what: str) -> np.ndarray:
    try:
        with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as picture:
            check_mask_size(*picture.size, what)
            return np.asarray(picture.convert("L")) > 0
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise WeedError(f"{what} holds no PNG that can be read") from error


def _plant(shape: dict[str, Any], remark: Callable[[str], None]) -> Plant | None:
    name, kind = str(shape["label"] or ""), shape.get("shape_type") or "polygon"
    what = f"a '{name}' {kind}"
    if kind in NO_AREA:
        remark(remarks.no_area(kind, name))
        return None
    points = polygon([value for x, y in shape["points"] for value in (x, y)], f"a point of {what}")
    if len(points) not in POINT_COUNTS.get(kind, (len(points),)) or (kind == "polygon" and len(points) < 3):
        raise WeedError(f"{what} has {len(points)} points")
    if any((shape.get("flags") or {}).values()) or shape.get("attributes"):
        remark(remarks.ATTRIBUTES)
    if is_set(shape.get("difficult")):
        remark(remarks.DIFFICULT)
    if kind == "rectangle":
        return Plant(name, bounds(points))
    if kind == "circle":
        return elliptic_plant(name, points[0].tolist(), [math.dist(*points.tolist())] * 2)
    if kind == "mask":
        return masked_plant(name, _mask(shape["mask"], what), *points.min(0).round().tolist())
    if kind in ROTATED:
        remark(remarks.ROTATED)
    elif kind != "polygon":
        raise WeedError(f"a '{name}' shape is of the unknown type '{kind}'")
    return outlined_plant(name, [points])


def _read_document(document: Any, path: Path, folder: Folder, collector: Collector) -> None:
    named = str(document.get("imagePath") or path.stem)
    # Renaming a pair of files leaves the old name inside, so the file's own name counts first.
    renamed = None if PureWindowsPath(named).stem == path.stem else folder.picture(path.stem, path)
    picture, remark = renamed or folder.require_picture(named, path), partial(collector.remark, path)
    shapes = [(plant, shape.get("group_id")) for shape in document["shapes"] if (plant := _plant(shape, remark))]
    if len(plants := grouped(shapes)) < len(shapes):
        remark(remarks.GROUPED)
    if any((document.get("flags") or {}).values()):
        remark(remarks.ATTRIBUTES)
    width, height = (number(document.get(key) or 0, key) for key in ("imageWidth", "imageHeight"))
    collector.add(picture, path, plants, (width, height))


def read(folder: Folder, collector: Collector) -> None:
    for path in label_files(folder):
        with collector.reading(path), json_document(path, "LabelMe") as document:
            _read_document(document, path, folder, collector)
