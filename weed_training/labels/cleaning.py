"""What every format needs once its numbers are read: EXIF rotation, clipping, and a list of what is wrong."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from weed_core.errors import WeedError
from weed_core.images import picture_size
from weed_training.labels.shapes import bounds
from weed_training.labels.types import LabelledImage, Plant, Polygon, Problem

MAX_PLANTS_A_PICTURE = 20_000
NOT_PLANTS = ("__ignore__", "_background_")
# The EXIF orientations that swap width and height, and whether each then mirrors x and y.
QUARTER_TURNS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def _turned(plant: Plant, orientation: int, width: int, height: int) -> Plant:
    def turn(points: Polygon) -> Polygon:
        swapped = points[:, ::-1]
        return np.where(QUARTER_TURNS[orientation], (width, height) - swapped, swapped).astype(np.float32)

    return Plant(plant.name, bounds(turn(np.reshape(plant.xyxy, (2, 2)))), tuple(map(turn, plant.polygons)))


class Collector:
    """Gathers a reader's images, with the file that labelled each, and its problems."""

    def __init__(self) -> None:
        self.images: dict[Path, LabelledImage] = {}
        self.label_files: dict[Path, Path] = {}
        self.splits: dict[Path, str] = {}
        self.problems: list[Problem] = []
        self._remarks: Counter[str] = Counter()
        self._first_remarked: dict[str, Path] = {}

    @contextmanager
    def reading(self, file: Path) -> Iterator[None]:
        """Note a fault against its file and go on, so that one check names them all."""
        try:
            yield
        except WeedError as error:
            self.problems.append(Problem(file, str(error)))

    def note(self, file: Path, text: str) -> None:
        self.problems.append(Problem(file, text, fatal=False))

    def remark(self, file: Path, text: str) -> None:
        """A note that is given once, however many objects it is true of."""
        self._remarks[text] += 1
        self._first_remarked.setdefault(text, file)

    def all_problems(self) -> list[Problem]:
        remarks = [
            Problem(self._first_remarked[text], text + f" ({count} times in the set)" * (count > 1), fatal=False)
            for text, count in self._remarks.items()
        ]
        return list(dict.fromkeys(remarks + self.problems))

    def add(self, path: Path, file: Path, plants: Sequence[Plant], size: tuple[float, float] = (0, 0)) -> None:
        """`size` is the picture's as the label file states it, or zeros."""
        if path in self.images:
            raise WeedError(f"{path.name} is labelled twice, here and in {self.label_files[path]}")
        if len(plants) > MAX_PLANTS_A_PICTURE:
            raise WeedError(f"{path.name} has more than the limit of {MAX_PLANTS_A_PICTURE} objects")
        width, height, orientation = picture_size(path)
        if all(size) and size != (width, height):
            if size != (height, width) or orientation not in QUARTER_TURNS:
                raise WeedError(f"{path.name} is {width}×{height}, but was labelled at {size[0]:g}×{size[1]:g}")
            # The labelling tool ignored the EXIF tag.
            plants = [_turned(plant, orientation, width, height) for plant in plants]
        kept = []
        for plant in plants:
            if not (name := " ".join(plant.name.split())):
                raise WeedError(f"an object in {path.name} has no class name")
            x1, x2 = sorted(round(min(max(x, 0.0), width), 2) for x in plant.xyxy[::2])
            y1, y2 = sorted(round(min(max(y, 0.0), height), 2) for y in plant.xyxy[1::2])
            if name in NOT_PLANTS:
                self.remark(file, f"a region of class '{name}' is no plant, and is left out")
            elif x1 == x2 or y1 == y2:
                self.note(file, f"an empty or out-of-frame '{name}' box in {path.name} is left out")
            else:
                outlines = tuple(p.clip(0, (width, height)).astype(np.float32) for p in plant.polygons if len(p) > 2)
                kept.append(Plant(name, (x1, y1, x2, y2), outlines))
        self.images[path], self.label_files[path] = LabelledImage(path, width, height, tuple(kept)), file
