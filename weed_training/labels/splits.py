"""Which pictures are for training, validation and test: as the set says, or else cut into unbroken runs."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any

from weed_core.errors import WeedError
from weed_core.images import natural_order, read_image
from weed_training.labels.cleaning import Collector
from weed_training.labels.files import Folder, read_lines, read_yaml
from weed_training.labels.likeness import signature
from weed_training.labels.types import LabelledImage

SPLITS = ("train", "val", "test")
# Also as COCO (instances_val2017), CVAT (obj_Validation_data) and people (training_set) write them.
SPLIT_NAME = re.compile(r"(?:instances_|obj_)?(train|val|test)(?:ing|id|idation)?(?:\d{4}|[ _-]?(?:data|set|images))?")
RUNS = 10
VALIDATION_RUNS = (2, 7)
CUT_SEARCH = 20


def split_named(name: str) -> str | None:
    match = SPLIT_NAME.fullmatch(name.lower())
    return match[1] if match else None


def split_entries(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each split of an Ultralytics data file with a folder or list that it names."""
    return [
        (split, entry)
        for key, entries in fields.items()
        for entry in (entries if isinstance(entries, list) else [entries])
        if (split := split_named(str(key))) and isinstance(entry, str) and entry
    ]


def located(entry: str, base: Path) -> Path | None:
    """What a path means below `base`. It is often from another machine, so its end counts."""
    named = PureWindowsPath(entry)
    parts = [part for part in named.parts if part not in ("..", named.anchor)]
    ends = [base.joinpath(*parts[start:]) for start in range(len(parts))] if named.parts else [base]
    return next(filter(os.path.exists, ends), None)


def _listed_in(path: Path, folder: Folder) -> list[Path | None]:
    return [folder.picture(line, path) for line in read_lines(path) if line]


def _pictures_in(entry: str, source: Path, folder: Folder) -> list[Path | None]:
    base = source.parent if source.is_relative_to(folder.root) else folder.root
    if (place := located(entry, base) or located(entry, folder.root)) is None:
        return []
    return _listed_in(place, folder) if place.is_file() else [p for p in folder.pictures if p.is_relative_to(place)]


def _listed_splits(folder: Folder, collector: Collector) -> dict[Path, str]:
    """Splits from list files (train.txt) and Ultralytics data files. A picture in two belongs to the first."""
    members: dict[str, list[Path | None]] = {split: [] for split in SPLITS}
    for path in folder.with_suffix(".txt"):
        if (split := split_named(path.stem)) and path not in collector.label_files.values():
            with collector.reading(path):
                members[split] += _listed_in(path, folder)
    for path in folder.with_suffix(".yaml", ".yml"):
        with collector.reading(path):
            for split, entry in split_entries(read_yaml(path)):
                members[split] += _pictures_in(entry, path, folder)
    return {picture: split for split in reversed(SPLITS) for picture in members[split] if picture}


def stated_splits(folder: Folder, collector: Collector) -> dict[str, list[LabelledImage]]:
    """Pictures that the set places nowhere are for training."""
    listed = collector.splits | _listed_splits(folder, collector)
    splits: dict[str, list[LabelledImage]] = {split: [] for split in SPLITS}
    for picture in sorted(folder.pictures, key=natural_order):
        if image := collector.images.get(picture):
            label_file = collector.label_files[picture]
            names = [*picture.relative_to(folder.root).parts[:-1], label_file.stem * (label_file.stem != picture.stem)]
            splits[listed.get(picture) or next(filter(None, map(split_named, names)), "train")].append(image)
    return {split: images for split, images in splits.items() if images}


def _best_cut(images: Sequence[LabelledImage], near: int, reach: int) -> int:
    """The place near `near` where a picture is least like the one before it."""
    start = max(near - reach - 1, 0)
    signatures = [signature(read_image(image.path)) for image in images[start : near + reach + 1]]
    likeness = [float(before @ after) for before, after in pairwise(signatures)]
    return start + 1 + likeness.index(min(likeness))


def hold_out(images: Sequence[LabelledImage]) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Keep about a fifth for validation, in two unbroken runs of the files' order."""
    if len(images) < 2:
        raise WeedError(f"{images[0].path.parent} has one picture; training and validation need at least one each")
    if len(images) < RUNS:
        return list(images[:-1]), [images[-1]]
    reach = min(len(images) // RUNS // 3, CUT_SEARCH)
    held: set[int] = set()
    for run in VALIDATION_RUNS:
        held.update(range(*(_best_cut(images, edge * len(images) // RUNS, reach) for edge in (run, run + 1))))
    return [image for index, image in enumerate(images) if index not in held], [images[i] for i in sorted(held)]
