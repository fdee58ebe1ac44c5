"""What a label set holds, and what only decoding every picture shows to be wrong with it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import combinations

import numpy as np

from weed_core.errors import WeedError
from weed_core.images import read_image
from weed_training.input_size import default_input_size
from weed_training.labels import class_folders
from weed_training.labels.likeness import near_duplicates, signature
from weed_training.labels.types import LabelledImage, LabelSet, Problem

# One and a half cells of the detector's finest grid.
LEAST_INPUT_SIDE = 12


@dataclass(frozen=True)
class Survey:
    """`sizes` holds the 5th, 50th and 95th percentile of each class's box sizes. Fatal problems come first."""

    format: str
    images: int
    splits: dict[str, int]
    boxes: dict[str, int]
    sizes: dict[str, list[int]]
    problems: list[Problem]

    def as_json(self) -> dict[str, object]:
        return asdict(self) | {"problems": [asdict(problem) | {"file": str(problem.file)} for problem in self.problems]}


def box_sizes(labels: LabelSet, scale: Callable[[LabelledImage], float] = lambda image: 1) -> dict[str, list[float]]:
    """By class, the side of a square with each box's area, in pixels."""
    sizes = defaultdict(list)
    for image in labels.images:
        for plant in image.plants:
            x1, y1, x2, y2 = plant.xyxy
            sizes[plant.name].append(math.sqrt((x2 - x1) * (y2 - y1)) * scale(image))
    return dict(sorted(sizes.items()))


def _picture_problems(labels: LabelSet) -> list[Problem]:
    problems = []
    paths, signatures = defaultdict(list), defaultdict(list)
    for split, images in labels.splits.items():
        for image in images:
            try:
                signatures[split].append(signature(read_image(image.path)))
                paths[split].append(image.path)
            except WeedError:
                problems.append(Problem(image.path, "is truncated or corrupt"))
    for earlier, later in combinations(paths, 2):
        for mine, twin in near_duplicates(signatures[later], signatures[earlier]):
            text = f"in {later} is a near-duplicate of {paths[earlier][twin]} in {earlier}, which flatters scores"
            problems.append(Problem(paths[later][mine], text, fatal=False))
    return problems


def _too_small(labels: LabelSet) -> Iterator[Problem]:
    if labels.format == class_folders.NAME or not labels.images:
        return
    width, height = default_input_size(*labels.usual_size)
    for name, sides in box_sizes(labels, lambda image: math.sqrt(width * height / image.width / image.height)).items():
        if (side := float(np.median(sides))) < LEAST_INPUT_SIDE:
            text = (
                f"the median '{name}' will be {side:.0f} px at the network's input of {width}×{height}, and plants "
                f"under {LEAST_INPUT_SIDE} px are easily missed; `train --set input_size=WIDTH,HEIGHT` enlarges it"
            )
            yield Problem(labels.root, text, fatal=False)


def survey(labels: LabelSet) -> Survey:
    sizes = box_sizes(labels)
    problems = [*_too_small(labels), *labels.problems, *_picture_problems(labels)]
    for one, other in combinations(sizes, 2):
        if one.casefold() == other.casefold():
            problems.append(Problem(labels.root, f"the classes '{one}' and '{other}' differ only in case", fatal=False))
    return Survey(
        labels.format,
        len(labels.images),
        {split: len(images) for split, images in labels.splits.items()},
        {name: len(sides) for name, sides in sizes.items()},
        {name: np.percentile(sides, [5, 50, 95]).round().astype(int).tolist() for name, sides in sizes.items()},
        sorted(problems, key=lambda problem: not problem.fatal),
    )
