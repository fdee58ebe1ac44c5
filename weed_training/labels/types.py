"""One form for every label format."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Polygon = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Plant:
    """A labelled object, in pixels of the upright image."""

    name: str
    xyxy: tuple[float, float, float, float]
    polygons: tuple[Polygon, ...] = ()


@dataclass(frozen=True, eq=False)
class LabelledImage:
    path: Path
    width: int
    height: int
    plants: tuple[Plant, ...]
    doubtful: tuple[Polygon, ...] = ()  # where the labels may be wrong, and nothing is to be learnt


@dataclass(frozen=True)
class Problem:
    """Something wrong with one file. A fatal problem stops training, because plants would be learnt as soil."""

    file: Path
    text: str
    fatal: bool = True

    def __str__(self) -> str:
        return f"{self.file}: {self.text}"


@dataclass
class LabelSet:
    root: Path
    format: str
    splits: dict[str, list[LabelledImage]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    @property
    def images(self) -> list[LabelledImage]:
        return [image for split in self.splits.values() for image in split]

    @property
    def usual_size(self) -> tuple[int, int]:
        return Counter((image.width, image.height) for image in self.images).most_common(1)[0][0]

    @property
    def names(self) -> list[str]:
        """The classes that have at least one object."""
        return sorted({plant.name for image in self.images for plant in image.plants})


def fingerprint(images: Sequence[LabelledImage], crops: Collection[str]) -> str:
    """Changes when the labels do, so that a run is never resumed on other data."""
    labels = [(image.path.name, [(p.name, p.name in crops, p.xyxy) for p in image.plants]) for image in images]
    return hashlib.sha256(repr(labels).encode()).hexdigest()


def spread(images: Sequence[LabelledImage], most: int) -> Sequence[LabelledImage]:
    """At most so many, from all through the set."""
    return images[:: -(-len(images) // most) or 1]
