"""Pascal VOC's segmentation layout with no XML, as LabelMe and CVAT export it: the masks alone give the plants."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from weed_core.errors import WeedError
from weed_core.images import picture_size
from weed_training.labels.cleaning import MAX_PLANTS_A_PICTURE, Collector
from weed_training.labels.files import Folder, read_lines
from weed_training.labels.masks import CLASS_MASKS, OBJECT_MASKS, colour_value, masks_by_picture, read_mask
from weed_training.labels.shapes import masked_plant, number
from weed_training.labels.types import Plant

NAME = "voc masks"
BY_INDEX, BY_COLOUR = "class_names.txt", "labelmap.txt"
SOIL = ("background", "_background_")
VOID = (255, int(colour_value(np.array([224, 224, 192]))))


def label_files(folder: Folder) -> list[Path]:
    return folder.masks(CLASS_MASKS)


def _class_names(path: Path) -> dict[int, str]:
    """By their value in a mask."""
    lines = read_lines(path)
    if path.name == BY_INDEX:
        return {value: name for value, name in enumerate(lines) if name}
    names = {}
    for name, _, rest in (line.partition(":") for line in lines if line and line[0] != "#"):
        colour = [number(part, f"the colour of '{name}'") for part in rest.partition(":")[0].split(",")]
        names[int(colour_value(np.array(colour, np.int32)))] = name
    return names


def _plants(name: str, where: NDArray[np.bool_], objects: NDArray[np.int32] | None) -> Iterator[Plant]:
    """Without a mask of objects, each connected piece is one."""
    if objects is None:
        pieces = ndimage.label(where, np.ones((3, 3)))[0]
    else:
        pieces = np.zeros(where.shape, np.int32)
        pieces[where] = np.unique(objects[where], return_inverse=True)[1] + 1
    if pieces.max() > MAX_PLANTS_A_PICTURE:
        raise WeedError(f"has more than the limit of {MAX_PLANTS_A_PICTURE} objects")
    for piece, (rows, columns) in enumerate(ndimage.find_objects(pieces), 1):
        yield masked_plant(name, pieces[rows, columns] == piece, columns.start, rows.start)


def read(folder: Folder, collector: Collector) -> None:
    if not (lists := [path for path in folder.files if path.name in (BY_INDEX, BY_COLOUR)]):
        raise WeedError(f"{folder.root} has masks but no class names; add {BY_INDEX}, where line 1 names the value 0")
    names: dict[int, str] = {}
    with collector.reading(lists[0]):
        names = _class_names(lists[0])
    object_masks = masks_by_picture(folder, OBJECT_MASKS, collector)
    for picture, path in masks_by_picture(folder, CLASS_MASKS, collector).items():
        with collector.reading(path):
            width, height, _ = picture_size(picture)
            classes = read_mask(path, width, height, as_colours=lists[0].name == BY_COLOUR)
            objects = read_mask(object_masks[picture], width, height) if picture in object_masks else None
            plants: list[Plant] = []
            for value in np.unique(classes).tolist():
                if value in names and names[value].lower() not in SOIL:
                    plants += _plants(names[value], classes == value, objects)
                elif value in VOID and value not in names:
                    collector.remark(path, "void pixels are learnt as soil")
                elif value and value not in names:
                    raise WeedError(f"has the value {value}, which {lists[0].name} does not name")
            collector.add(picture, path, plants)
