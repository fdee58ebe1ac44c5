"""Pictures of single plants, in one folder a class."""

from __future__ import annotations

from weed_core.images import picture_size
from weed_training.labels.cleaning import Collector
from weed_training.labels.files import Folder
from weed_training.labels.splits import split_named
from weed_training.labels.types import Plant

NAME = "class folders"


def class_names(folder: Folder) -> set[str]:
    parents = {picture.parent for picture in folder.pictures} - {folder.root}
    return {parent.name for parent in parents if not split_named(parent.name)}


def read(folder: Folder, collector: Collector) -> None:
    names = class_names(folder)
    for picture in folder.pictures:
        if picture.parent.name in names:
            with collector.reading(picture):
                width, height, _ = picture_size(picture)
                collector.add(picture, picture, [Plant(picture.parent.name, (0, 0, width, height))])
