"""COCO: JSON files of images, categories and annotations, with boxes, polygons or run-length masks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pycocotools import mask as run_lengths

from weed_core.errors import WeedError
from weed_training.labels import remarks
from weed_training.labels.cleaning import Collector
from weed_training.labels.files import Folder, json_document, mentions
from weed_training.labels.shapes import boxed_plant, check_mask_size, is_set, number, outlined_plant, polygon, trace
from weed_training.labels.types import Plant, Polygon


def label_files(folder: Folder) -> list[Path]:
    return [path for path in folder.with_suffix(".json") if mentions(path, '"annotations"')]


def _outlines(segmentation: Any, what: str) -> tuple[Polygon, ...]:
    if not segmentation:
        return ()
    if isinstance(segmentation, dict):
        height, width = segmentation["size"]
        check_mask_size(width, height, what)
        if isinstance(segmentation["counts"], list):
            segmentation = run_lengths.frPyObjects(segmentation, height, width)
        return trace(run_lengths.decode(segmentation) > 0)
    rings = segmentation if isinstance(segmentation[0], list) else [segmentation]
    return tuple(polygon(ring, f"a polygon of {what}") for ring in rings if ring)


def _remarks_on(annotation: dict[str, Any], attributes: dict[str, Any]) -> list[str]:
    said = {
        remarks.CROWD: is_set(annotation.get("iscrowd")),
        remarks.DIFFICULT: is_set(annotation.get("ignore")),
        remarks.KEYPOINTS: any(annotation.get("keypoints") or ()),
        remarks.SCORES: annotation.get("score") not in (None, 1),
        remarks.OCCLUDED: is_set(attributes.get("occluded")),
        remarks.ATTRIBUTES: attributes.keys() - {"occluded", "rotation"},
    }
    return [text for text, holds in said.items() if holds]


def _plant(annotation: dict[str, Any], names: dict[str, str], remark: Callable[[str], None]) -> Plant:
    what = f"annotation {annotation.get('id')}"
    if "segments_info" in annotation:
        raise WeedError("is panoptic COCO; export instances instead")
    if (name := names.get(str(annotation["category_id"]))) is None:
        raise WeedError(f"{what} has the unknown class {annotation['category_id']}")
    attributes = given if isinstance(given := annotation.get("attributes"), dict) else {}
    for text in _remarks_on(annotation, attributes):
        remark(text)
    outlines = _outlines(annotation.get("segmentation"), what)
    if outlines and not any(annotation.get("bbox") or ()):
        return outlined_plant(name, outlines)
    if len(box := annotation["bbox"]) != 4:
        raise WeedError(f"the bbox of {what} has {len(box)} numbers, not x, y, width and height")
    x, y, width, height = (number(value, f"the bbox of {what}") for value in box)
    # CVAT writes a rotated box as it was before it was turned.
    degrees = number(attributes.get("rotation") or annotation.get("rotation") or 0, f"the rotation of {what}")
    if degrees % 360 and not outlines:
        remark(remarks.ROTATED)
        return boxed_plant(name, (x, y, x + width, y + height), degrees)
    return outlined_plant(name, outlines) if degrees % 360 else Plant(name, (x, y, x + width, y + height), outlines)


def _read_document(document: Any, path: Path, folder: Folder, collector: Collector) -> None:
    names = {str(category["id"]): str(category["name"]) for category in document["categories"]}
    annotations = defaultdict(list)
    for annotation in document["annotations"]:
        annotations[str(annotation["image_id"])].append(annotation)
    ids = [str(image["id"]) for image in document["images"]]
    if len(set(ids)) < len(ids):
        raise WeedError("two images share an id")
    if strays := sorted(set(annotations) - set(ids)):
        raise WeedError(f"annotations refer to image id {strays[0]}, which is not among its images")
    remark = partial(collector.remark, path)
    for image in document["images"]:
        with collector.reading(path):
            picture = folder.require_picture(image["file_name"], path)
            width, height = (number(image.get(key) or 0, key) for key in ("width", "height"))
            plants = [_plant(annotation, names, remark) for annotation in annotations[str(image["id"])]]
            collector.add(picture, path, plants, (width, height))


def read(folder: Folder, collector: Collector) -> None:
    for path in label_files(folder):
        with collector.reading(path), json_document(path, "COCO") as document:
            _read_document(document, path, folder, collector)
