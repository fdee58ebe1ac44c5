"""Reads any label set, recognising its format from the folder."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby
from pathlib import Path

from weed_core.errors import WeedError
from weed_training.labels import class_folders, coco, cvat, labelme, voc, voc_masks, yolo
from weed_training.labels.cleaning import Collector
from weed_training.labels.files import Folder
from weed_training.labels.one_file import folder_of
from weed_training.labels.splits import hold_out, stated_splits
from weed_training.labels.types import LabelSet

BOX_FORMATS = {"coco": coco, "cvat": cvat, "labelme": labelme, "voc": voc, "yolo": yolo}
READERS = BOX_FORMATS | {voc_masks.NAME: voc_masks, class_folders.NAME: class_folders}


def _recognise(folder: Folder, data: Path) -> str:
    found = [name for name, reader in BOX_FORMATS.items() if reader.label_files(folder)]
    if len(found) > 1:
        raise WeedError(f"{data} holds {' and '.join(found)} labels; choose one with --format")
    if found:
        return found[0]
    if voc_masks.label_files(folder):
        return voc_masks.NAME
    if len(class_folders.class_names(folder)) < 2:
        raise WeedError(f"{data} holds no COCO, CVAT, LabelMe, Pascal VOC or YOLO labels, and no folders of classes")
    return class_folders.NAME


def read_labels(data: Path, label_format: str | None = None) -> LabelSet:
    """`data` is the set's folder, or its one JSON, XML or YAML file. Faults are listed, not raised."""
    if not data.exists():
        raise WeedError(f"{data} does not exist")
    if label_format not in (None, *BOX_FORMATS):
        raise WeedError(f"--format must be one of {', '.join(BOX_FORMATS)}, not '{label_format}'")
    folder = Folder(data) if data.is_dir() else folder_of(data)
    if data.is_dir() and not folder.pictures:
        raise WeedError(f"{data} holds no pictures; name the folder that has both pictures and labels")
    label_format = label_format or _recognise(folder, data)
    collector = Collector()
    READERS[label_format].read(folder, collector)
    if data.is_dir() and (not collector.problems or collector.images):
        for picture in folder.pictures:
            if picture not in collector.images:
                collector.note(picture, "has no usable labels and is left out")
    splits = stated_splits(folder, collector)
    return LabelSet(folder.root, label_format, splits, collector.all_problems())


def read_sound_labels(data: Path, label_format: str | None = None) -> LabelSet:
    """A set with no fault that would teach or score wrongly."""
    labels = read_labels(data, label_format)
    if faults := [problem for problem in labels.problems if problem.fatal]:
        more = f" (and {len(faults) - 1} more; `weedctl dataset check` lists them)" * (len(faults) > 1)
        raise WeedError(f"{faults[0]}{more}")
    if not labels.names:
        raise WeedError(f"{data} has no labelled plants")
    return labels


def with_validation(labels: LabelSet) -> LabelSet:
    """The set with a validation split, cut from its training pictures where it has none."""
    if "train" not in labels.splits:
        raise WeedError(f"{labels.root} has no training split, only {' and '.join(labels.splits)}")
    if "val" in labels.splits:
        return labels
    by_class = labels.format == class_folders.NAME
    groups = groupby(labels.splits["train"], lambda image: image.path.parent if by_class else None)
    training, validation = zip(*(hold_out(list(group)) for _, group in groups), strict=True)
    made = {"train": [i for part in training for i in part], "val": [i for part in validation for i in part]}
    return replace(labels, splits=labels.splits | made)
