"""Pascal VOC's mask pictures, as the outlines of boxes."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from weed_core.errors import WeedError
from weed_training.labels.cleaning import Collector
from weed_training.labels.files import Folder
from weed_training.labels.shapes import trace
from weed_training.labels.types import Plant

CLASS_MASKS, OBJECT_MASKS = "SegmentationClass", "SegmentationObject"


def masks_by_picture(folder: Folder, kind: str, collector: Collector) -> dict[Path, Path]:
    masks = {}
    for path in folder.masks(kind):
        with collector.reading(path):
            if picture := folder.picture(path.stem, path):
                masks[picture] = path
    return masks


def colour_value(channels: NDArray[np.int32]) -> NDArray[np.int32]:
    return np.asarray(channels[..., :3] @ (256 ** np.arange(3))[: channels.shape[-1]], np.int32)


def read_mask(path: Path, width: int, height: int, as_colours: bool = False) -> NDArray[np.int32]:
    """One number a pixel, whether the file holds indices, a palette or colours; soil is 0."""
    try:
        with Image.open(path) as picture:
            values = np.asarray(picture.convert("RGB") if as_colours and picture.mode == "P" else picture, np.int32)
    except (OSError, Image.DecompressionBombError) as error:
        raise WeedError(f"cannot be read as a mask: {error}") from error
    if values.shape[:2] != (height, width):
        raise WeedError(f"is {values.shape[1]}×{values.shape[0]}, but its image is {width}×{height}")
    return values if values.ndim == 2 else colour_value(values)


def _window(plant: Plant) -> tuple[slice, slice]:
    x1, y1, x2, y2 = plant.xyxy
    return np.s_[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)]


def add_outlines(collector: Collector, masks: Mapping[Path, Path]) -> None:
    """Outline each box from its picture's class mask. A class's value is the one that fills its boxes most."""
    shares: dict[str, Counter[int]] = defaultdict(Counter)
    readable = []
    for picture, path in masks.items():
        with collector.reading(path):
            image = collector.images[picture]
            mask = read_mask(path, image.width, image.height)
            readable.append((image, path))
            for plant in image.plants:
                values, counts = np.unique(mask[_window(plant)], return_counts=True)
                shares[plant.name].update({int(v): n / counts.sum() for v, n in zip(values, counts, strict=True) if v})
    value_of = {name: share.most_common(1)[0][0] for name, share in shares.items() if share}
    for image, path in readable:
        mask, plants = read_mask(path, image.width, image.height), []
        for plant in image.plants:
            rows, columns = _window(plant)
            outlines = trace(mask[rows, columns] == value_of.get(plant.name, -1), columns.start, rows.start)
            plants.append(replace(plant, polygons=plant.polygons or outlines))
        collector.images[image.path] = replace(image, plants=tuple(plants))
