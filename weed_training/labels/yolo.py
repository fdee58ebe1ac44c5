"""YOLO, in Darknet's and Ultralytics' layouts: one text file a picture, in shares of its width and height."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from weed_core.errors import WeedError
from weed_core.images import picture_size
from weed_training.labels import remarks
from weed_training.labels.cleaning import Collector
from weed_training.labels.files import Folder, read_lines, read_yaml
from weed_training.labels.shapes import number, outlined_plant, polygon
from weed_training.labels.splits import split_named
from weed_training.labels.types import Plant

NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
OTHER_TEXT = ("readme", "license", "licence", "notes")
# A box may hang out of the frame, but a number beyond this is in pixels or per cent.
LARGEST_SHARE = 2.0
# How many rows of a set, and how much of their keypoints, must fit a box with keypoints to cast doubt on polygons.
POSE_ROWS, POSE_SHARE = 200, 0.8


def _is_name_list(path: Path) -> bool:
    return path.name.lower() in NAME_LISTS or path.suffix.lower() == ".names"


def label_files(folder: Folder) -> list[Path]:
    """Text files that are named after a picture, or lie beside one that is."""
    texts = [
        p for p in folder.with_suffix(".txt") if not _is_name_list(p) and not p.name.lower().startswith(OTHER_TEXT)
    ]
    stems = {picture.stem.lower() for picture in folder.pictures}
    folders = {path.parent for path in texts if path.stem.lower() in stems}
    return [p for p in texts if p.parent in folders and (p.stem.lower() in stems or not split_named(p.stem))]


def _names_in(path: Path) -> dict[int, str]:
    if _is_name_list(path):
        lines = read_lines(path)
        while lines and not lines[-1]:
            lines.pop()
        if "" in lines:
            raise WeedError(f"line {lines.index('') + 1} is empty, which leaves the classes' numbers in doubt")
        return dict(enumerate(lines))
    names = read_yaml(path).get("names", [])
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    if isinstance(names, str) or not all(str(key).isdecimal() and isinstance(name, str) for key, name in pairs):
        raise WeedError("`names` must be a list of class names, or a map from numbers to them")
    return {int(key): name for key, name in names.items()} if isinstance(names, dict) else dict(enumerate(names))


def _class_names(folder: Folder, collector: Collector) -> dict[int, str]:
    found: dict[Path, dict[int, str]] = {}
    for path in folder.files:
        if _is_name_list(path) or path.suffix.lower() in (".yaml", ".yml"):
            with collector.reading(path):
                found[path] = _names_in(path)
    longest = max(found.values(), key=len, default={})
    for path, names in found.items():
        if not names.items() <= longest.items():
            raise WeedError(f"{path} numbers the classes differently from another list in {folder.root}")
    if not longest and not collector.problems:
        raise WeedError(f"{folder.root} has YOLO labels but no class names; add classes.txt, with one name a line")
    return longest


def _keypoint_values(folder: Folder, collector: Collector) -> int:
    """How many values follow the box in a row of a pose set; otherwise 0."""
    for path in folder.with_suffix(".yaml", ".yml"):
        with collector.reading(path):
            if shape := read_yaml(path).get("kpt_shape"):
                if not isinstance(shape, list) or len(shape) != 2 or shape[1] not in ("2", "3"):
                    raise WeedError("`kpt_shape` must be [KEYPOINTS, 2] or [KEYPOINTS, 3]")
                return int(number(shape[0], "the count in `kpt_shape`")) * int(shape[1])
    return 0


def _rows(path: Path) -> dict[int, str]:
    return {row: line for row, line in enumerate(read_lines(path), 1) if line and line[0] != "#"}


def _unstated_keypoints(files: Sequence[Path]) -> list[int] | None:
    """The `kpt_shape` that the rows seem to have: read as polygons, their second point would lie far from the rest."""
    rows: list[list[float]] = []
    for path in files[:POSE_ROWS]:
        with suppress(WeedError):  # reported when the file is read
            rows += [[number(value, "") for value in line.split()[1:]] for line in _rows(path).values()]
    if len({len(row) for row in rows if len(row) > 4}) != 1:
        return None
    values = np.array([row for row in rows if len(row) > 4])
    centres, sizes = values[:, None, :2], values[:, None, 2:4]
    for depth in (3, 2):
        if (values.shape[1] - 4) % depth == 0:
            points = values[:, 4:].reshape(len(values), -1, depth)
            inside = (np.abs(points[..., :2] - centres) <= 0.6 * sizes).all(2) | (points[..., :2] <= 0).all(2)
            apart = (np.abs(sizes - centres) > 0.6 * sizes).any(2)
            flagged = depth == 3 and (points[..., 2] == 2).any()
            if flagged or (inside.mean() >= POSE_SHARE and apart.mean() > 0.5):
                return list(points.shape[1:])
    return None


def _plant(
    line: str, where: str, names: dict[int, str], size: tuple[int, int], keypoints: int, remark: Callable[[str], None]
) -> Plant:
    first, *fields = line.split()
    if keypoints and len(fields) != 4:
        if len(fields) != 4 + keypoints:
            raise WeedError(f"{where} has {len(fields)} values after its class, but `kpt_shape` means {4 + keypoints}")
        remark(remarks.KEYPOINTS)
        fields = fields[:4]
    if len(fields) == 5:
        raise WeedError(f"{where} has a value after its box, which may be a score, a track or an angle; remove it")
    if len(fields) != 4 and (len(fields) < 6 or len(fields) % 2):
        raise WeedError(f"{where} is not a class and a box or polygon, parted by spaces: '{line[:60]}'")
    index = number(first, f"the class on {where}")
    if index not in names:
        raise WeedError(f"{where} has the unknown class {first}; the named classes are {sorted(names)}")
    shares = polygon(fields, f"a value on {where}")
    if np.abs(shares).max() > LARGEST_SHARE:
        raise WeedError(f"{where} has the value {np.abs(shares).max():g}; YOLO values are shares from 0 to 1")
    points = shares * np.array(size, np.float32)
    if len(points) == 4 and np.allclose(points[0] + points[2], points[1] + points[3], atol=1):
        remark(remarks.ROTATED)
    if len(points) > 2:
        return outlined_plant(names[int(index)], [points])
    (x1, y1), (x2, y2) = (points[0] - points[1] / 2).tolist(), (points[0] + points[1] / 2).tolist()
    return Plant(names[int(index)], (x1, y1, x2, y2))


def read(folder: Folder, collector: Collector) -> None:
    if not (names := _class_names(folder, collector)):
        return
    labelled, files, keypoints = set(), label_files(folder), _keypoint_values(folder, collector)
    if not keypoints and (shape := _unstated_keypoints(files)):
        raise WeedError(
            f"the rows in {files[0].parent} look like boxes with keypoints, not polygons; "
            f"if so, put `kpt_shape: {shape}` in data.yaml"
        )
    for path in files:
        with collector.reading(path):
            labelled.add(picture := folder.require_picture(path.stem, path))
            width, height, _ = picture_size(picture)
            size, remark = (width, height), partial(collector.remark, path)
            plants = [_plant(line, f"line {row}", names, size, keypoints, remark) for row, line in _rows(path).items()]
            collector.add(picture, path, plants)
    # YOLO tools write no file for a picture without objects.
    folders = {picture.parent for picture in labelled}
    for picture in folder.pictures:
        if picture not in labelled and picture.parent in folders:
            with collector.reading(picture):
                collector.add(picture, picture, [])
                collector.note(picture, "has no label file, so it is taken to show no plants")
