"""Pascal VOC: one XML file a picture, with 1-based inclusive corners, and optional class masks."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

from weed_core.errors import WeedError
from weed_training.labels import cvat, remarks
from weed_training.labels.cleaning import Collector
from weed_training.labels.files import Folder, read_xml
from weed_training.labels.masks import CLASS_MASKS, add_outlines, masks_by_picture
from weed_training.labels.shapes import boxed_plant, is_set, number, outlined_plant, polygon
from weed_training.labels.types import Plant


def label_files(folder: Folder) -> list[Path]:
    others = set(cvat.label_files(folder))
    # GIS tools leave a NAME.aux.xml beside each picture that they open.
    return [p for p in folder.with_suffix(".xml") if p not in others and not p.name.lower().endswith(".aux.xml")]


def _remarks_on(element: Element, attributes: dict[str, str]) -> list[str]:
    said = {
        remarks.DIFFICULT: is_set(element.findtext("difficult")),
        remarks.OCCLUDED: is_set(element.findtext("occluded")),
        remarks.PARTS: element.findall("part"),
        remarks.KEYPOINTS: element.findall("point") + element.findall("keypoints"),
        remarks.ATTRIBUTES: attributes.keys() - {"rotation"},
    }
    return [text for text, holds in said.items() if holds]


def _plant(element: Element, first_pixel: int, remark: Callable[[str], None]) -> Plant:
    name = element.findtext("name", "")

    def numbers(parent: Element, *tags: str) -> list[float]:
        return [number(parent.findtext(tag), f"{tag} of '{name}'") for tag in tags]

    attributes = {
        one.findtext("name", ""): one.findtext("value", "") for one in element.findall("attributes/attribute")
    }
    for text in _remarks_on(element, attributes):
        remark(text)
    outlines = [
        polygon([node.text for node in shape.iter() if re.fullmatch(r"[xy]\d*", node.tag)], f"a polygon of '{name}'")
        for shape in element.findall("polygon")
    ]
    outlines = [outline for outline in outlines if len(outline)]
    if (box := element.find("robndbox")) is not None:  # roLabelImg's
        x, y, width, height, radians = numbers(box, "cx", "cy", "w", "h", "angle")
        xyxy, degrees = (x - width / 2, y - height / 2, x + width / 2, y + height / 2), math.degrees(radians)
    elif (box := element.find("bndbox")) is not None:
        x1, y1, x2, y2 = numbers(box, "xmin", "ymin", "xmax", "ymax")
        xyxy = min(x1, x2) - first_pixel, min(y1, y2) - first_pixel, max(x1, x2), max(y1, y2)
        degrees = number(attributes.get("rotation") or 0, f"the rotation of '{name}'")  # CVAT's
    elif outlines:
        return outlined_plant(name, outlines)
    else:
        raise WeedError(f"an object '{name}' has neither a bndbox nor a polygon")
    if degrees % 360:
        remark(remarks.ROTATED)
        return boxed_plant(name, xyxy, degrees)
    return Plant(name, xyxy, tuple(outlines))


def _read_file(path: Path, folder: Folder, collector: Collector) -> None:
    root = read_xml(path)
    if root.tag != "annotation":
        raise WeedError(
            f"starts with <{root.tag}>, which is neither Pascal VOC's <annotation> nor CVAT's <annotations>"
        )
    # Renaming a pair of files leaves the old name inside the XML, so the file's own name counts first.
    picture = folder.picture(path.stem, path) or folder.require_picture(root.findtext("filename") or path.stem, path)
    width, height = (number(root.findtext(f"size/{tag}") or 0, tag) for tag in ("width", "height"))
    # LabelMe's export, which alone has an <annotation> within the first, counts from 0.
    first_pixel = int(root.find("annotation") is None)
    objects = [element for element in root.findall("object") if not is_set(element.findtext("deleted"))]
    plants = [_plant(element, first_pixel, partial(collector.remark, path)) for element in objects]
    collector.add(picture, path, plants, (width, height))


def read(folder: Folder, collector: Collector) -> None:
    for path in label_files(folder):
        with collector.reading(path):
            _read_file(path, folder, collector)
    masks = masks_by_picture(folder, CLASS_MASKS, collector)
    add_outlines(collector, {picture: mask for picture, mask in masks.items() if picture in collector.images})
