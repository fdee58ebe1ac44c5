"""Outlines for plants that were labelled with only a box, so that their model too sprays by the leaf."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import cv2
import numpy as np

from weed_core.errors import WeedError
from weed_core.images import Bgr, read_image
from weed_training.detector.canvas import fill, outlines
from weed_training.labels.shapes import elliptic_plant, masked_plant
from weed_training.labels.types import LabelledImage, LabelSet, Plant, spread
from weed_training.teaching.head import Head, Sample, Seen
from weed_training.teaching.labelling import Mask, Painting, stretched
from weed_training.teaching.leaves import LeafFinder
from weed_training.teaching.lesson import CLASSES, Label
from weed_training.teaching.teacher import Teacher

log = logging.getLogger(__name__)

LEAST_LEAF = 0.05  # of a box, below which its plant was not found
LEAST_FOUND = 0.5  # of the boxes
TAUGHT_PICTURES = 40
POINTS = 4  # of each class in each

# The leaves of a picture and, if it can tell, which of them are crop.
Finder = Callable[[Bgr], tuple[Mask, Mask | None]]


def outline_boxes(labels: LabelSet, crops: Collection[str], teacher: Teacher | None = None) -> LabelSet:
    """By `plants`, or by the teacher. The same set where nothing is to be done, or few of the plants are found."""
    images = [image for name in ("train", "val") for image in labels.splits[name]]
    if not (boxed := [image for image in images if not all(plant.polygons for plant in image.plants)]):
        return labels
    log.info(f"outlining the boxes of {len(boxed)} pictures, by {'the teacher' if teacher else 'plants'}")
    leaves = LeafFinder()
    find = _taught(labels.splits["train"], crops, teacher, leaves) if teacher else lambda bgr: (leaves(bgr) > 0.5, None)
    traced = {image: trace_boxes(image, crops, *find(read_image(image.path))) for image in boxed}
    boxes = sum(not plant.polygons for image in boxed for plant in image.plants)
    found = boxes - sum(not plant.polygons for plants in traced.values() for plant in plants)
    if found < LEAST_FOUND * boxes:
        log.info(
            f"only {found} of {boxes} boxes show leaves, so they stay boxes{'; try --outlines teacher' * (not teacher)}"
        )
        return labels
    log.info(
        f"{found} of {boxes} boxes have model-labelled outlines, on which the figures will rest; the rest, ellipses"
    )
    done = {image: replace(image, plants=tuple(map(_or_ellipse, plants))) for image, plants in traced.items()}
    return replace(labels, splits={name: [done.get(i, i) for i in split] for name, split in labels.splits.items()})


def trace_boxes(image: LabelledImage, crops: Collection[str], leaf: Mask, crop: Mask | None) -> list[Plant]:
    """Where boxes overlap, the smaller takes the leaves of its class or, for want of `crop`, those in its middle."""
    stretch = np.divide((image.width, image.height), leaf.shape[::-1]).astype(np.float32)
    free = leaf & ~_covered(image, [plant for plant in image.plants if plant.polygons], leaf.shape)
    windows = {}
    for number, plant in enumerate(image.plants):
        if not plant.polygons:
            low, high = np.reshape(plant.xyxy, (2, 2)).clip(0) / stretch
            windows[number] = np.s_[int(low[1]) : int(np.ceil(high[1])), int(low[0]) : int(np.ceil(high[0]))]
    owners = np.full(leaf.shape, -1, np.int32)
    for number, window in sorted(windows.items(), key=lambda item: -leaf[item[1]].size):
        rows, columns = (np.linspace(-1, 1, side) for side in leaf[window].shape)
        is_crop = image.plants[number].name in crops
        claim = np.hypot(rows[:, None], columns) <= 1 if crop is None else crop[window] == is_crop
        owners[window][free[window] & (claim | (owners[window] < 0))] = number
    plants = list(image.plants)
    for number, window in windows.items():
        if (own := owners[window] == number).any() and own.mean() >= LEAST_LEAF:
            outline = stretched(masked_plant("", own, window[1].start, window[0].start), stretch)
            plants[number] = replace(plants[number], polygons=outline.polygons)
    return plants


def _or_ellipse(plant: Plant) -> Plant:
    low, high = np.reshape(plant.xyxy, (2, 2))
    return replace(plant, polygons=plant.polygons or elliptic_plant("", (low + high) / 2, (high - low) / 2).polygons)


def _covered(image: LabelledImage, plants: Sequence[Plant], shape: tuple[int, ...]) -> Mask:
    matrix = np.eye(2, 3) * np.divide(shape[::-1], (image.width, image.height))[:, None]
    mask = np.zeros(shape, np.uint8)
    fill(mask, [ring for plant in plants for ring in outlines(plant, matrix)])
    return mask > 0


def _taught(images: Sequence[LabelledImage], crops: Collection[str], teacher: Teacher, leaves: LeafFinder) -> Finder:
    """The boxes click for the user: on soil outside all of them, and on leaves that only one class's boxes cover."""
    rng = np.random.default_rng(0)
    samples: list[Sample] = []
    labels: list[Label] = []
    weedy = [image for image in images if any(plant.name not in crops for plant in image.plants)]
    for image in dict.fromkeys([*spread(weedy, TAUGHT_PICTURES // 2), *spread(images, TAUGHT_PICTURES // 2)]):
        seen = Seen(teacher(picture := read_image(image.path)), leaves(picture))
        crop, weed = (
            _covered(image, [plant for plant in image.plants if (plant.name in crops) == is_crop], seen.leaf.shape)
            for is_crop in (True, False)
        )
        for label, area in zip(CLASSES, (crop & ~weed, weed & ~crop, ~crop & ~weed), strict=True):
            if len(places := np.argwhere(area)):
                # Where `plants` sees no leaf, the middle of a box is the best guess.
                depth = cv2.distanceTransform(np.pad(area, 1).view(np.uint8), cv2.DIST_L1, 3)[1:-1, 1:-1][area]
                odds = np.ones(len(places)) if label == "soil" else (seen.leaf[area] + 0.01) * depth.astype(float)
                for y, x in (rng.choice(places, POINTS, p=odds / odds.sum()) + 0.5) / area.shape:
                    samples.append(seen.sample(x, y))
                    labels.append(label)
    if "soil" not in labels or len(set(labels)) < 2:
        raise WeedError("the teacher needs both plants in boxes and soil outside them; use --outlines plants")
    head = Head(samples, labels)

    def find(bgr: Bgr) -> tuple[Mask, Mask]:
        painting = Painting(head, Seen(teacher(bgr), leaves(bgr)))
        return painting.plant, painting.crop

    return find
