"""CVAT's own XML, for images or for video: one file with the shapes of every picture."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from weed_core.errors import WeedError
from weed_training.labels import remarks
from weed_training.labels.cleaning import Collector
from weed_training.labels.files import Folder, mentions, read_xml
from weed_training.labels.shapes import (
    bounds,
    boxed_plant,
    check_mask_size,
    elliptic_plant,
    grouped,
    is_set,
    masked_plant,
    number,
    outlined_plant,
    polygon,
)
from weed_training.labels.splits import split_named
from weed_training.labels.types import Plant

NO_AREA = ("points", "polyline", "skeleton")
CUBOID_CORNERS = [f"{axis}{corner}{face}" for face in "12" for corner in ("tl", "bl", "tr", "br") for axis in "xy"]


def label_files(folder: Folder) -> list[Path]:
    return [path for path in folder.with_suffix(".xml") if mentions(path, "<annotations")]


def _mask(run_lengths: str, width: float, height: float, what: str) -> np.ndarray:
    """The runs go along the rows, and the first is of background."""
    check_mask_size(width, height, what)
    runs = [int(number(run, f"a run of {what}")) for run in run_lengths.split(",")]
    if min(runs) < 0 or sum(runs) != int(width) * int(height):
        raise WeedError(f"the runs of {what} do not fill its {width:g}×{height:g} pixels")
    return (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(int(height), int(width))


def _plant(shape: Element, remark: Callable[[str], None]) -> Plant | None:
    name = shape.get("label", "")
    what = f"a '{name}' {shape.tag}"

    def numbers(*keys: str) -> list[float]:
        return [number(shape.get(key), f"{key} of {what}") for key in keys]

    if shape.tag == "tag" or shape.find("attribute") is not None:
        remark(remarks.ATTRIBUTES)
    if shape.tag in NO_AREA:
        remark(remarks.no_area(shape.tag, name))
    if shape.tag in ("tag", *NO_AREA):
        return None
    if is_set(shape.get("occluded")):
        remark(remarks.OCCLUDED)
    degrees = number(shape.get("rotation", 0), f"the rotation of {what}")
    if shape.tag == "box":
        if degrees % 360:
            remark(remarks.ROTATED)
        x1, y1, x2, y2 = numbers("xtl", "ytl", "xbr", "ybr")
        return boxed_plant(name, (x1, y1, x2, y2), degrees)
    if shape.tag == "polygon":
        return outlined_plant(name, [polygon(re.split("[,;]", shape.get("points", "")), f"a point of {what}")])
    if shape.tag == "ellipse":
        return elliptic_plant(name, numbers("cx", "cy"), numbers("rx", "ry"), degrees)
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return masked_plant(name, _mask(shape.get("rle", ""), width, height, what), left, top)
    if shape.tag == "cuboid":
        remark(remarks.CUBOID)
        return Plant(name, bounds(polygon(numbers(*CUBOID_CORNERS), what)))
    raise WeedError(f"a '{name}' shape is of the unknown type <{shape.tag}>")


def _frames_of_tracks(root: Element) -> list[Element]:
    """A video's tracks, as the <image> elements that the same frames would have."""
    frames: dict[tuple[str, int], list[Element]] = defaultdict(list)
    for track in root.findall("track"):
        for shape in track.findall("*[@frame]"):
            shapes = frames[track.get("subset", ""), int(number(shape.get("frame"), "a track's frame"))]
            if not is_set(shape.get("outside")):
                shape.attrib.update(label=track.get("label", ""), group_id=track.get("group_id", "0"))
                shapes.append(shape)
    size = {side: root.findtext(f"meta//original_size/{side}", "0") for side in ("width", "height")}
    images = [Element("image", size, name=f"frame_{frame:06}", subset=subset) for subset, frame in frames]
    for image, shapes in zip(images, frames.values(), strict=True):
        image.extend(shapes)
    return images


def _plants(shapes: Sequence[Element], remark: Callable[[str], None]) -> list[Plant]:
    groups = [None if shape.get("group_id", "0") == "0" else shape.get("group_id") for shape in shapes]
    pieces = [(plant, group) for shape, group in zip(shapes, groups, strict=True) if (plant := _plant(shape, remark))]
    if len(plants := grouped(pieces)) < len(pieces):
        remark(remarks.GROUPED)
    return plants


def _read_file(path: Path, folder: Folder, collector: Collector) -> None:
    root = read_xml(path)
    if not (images := root.findall("image") + _frames_of_tracks(root)):
        raise WeedError("has neither the <image> nor the <track> elements of CVAT's XML")
    for image in images:
        with collector.reading(path):
            # A project's pictures lie in a folder for each subset.
            subset, name = image.get("subset", ""), image.get("name", "")
            picture = folder.require_picture(f"{subset}/{name}" if subset else name, path)
            width, height = (number(image.get(key) or 0, f"the {key} of {name}") for key in ("width", "height"))
            collector.add(picture, path, _plants(list(image), partial(collector.remark, path)), (width, height))
            if split := split_named(subset):
                collector.splits[picture] = split


def read(folder: Folder, collector: Collector) -> None:
    for path in label_files(folder):
        with collector.reading(path):
            _read_file(path, folder, collector)
