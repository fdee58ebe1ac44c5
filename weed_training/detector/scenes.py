"""Augmented training pictures: mosaics of turned and scaled frames, with rare plants pasted in."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from weed_core.detections import LABELS
from weed_core.images import Bgr
from weed_detector.boxes import STRIDES, fit_input
from weed_training import photometry
from weed_training.image_cache import ImageCache
from weed_training.labels.types import LabelledImage, Plant
from weed_training.recipe import DetectorRecipe

Matrix = NDArray[np.float64]
SOIL_GREY = (114, 114, 114)
SMALLEST_SIDE = 3.0
SMALLEST_VISIBLE_SHARE = 0.15
SCALE_RANGE = (0.7, 1.5)
MAX_TURN = math.radians(20)
PASTED_CROP_SHARE = 0.25
RARE_WEED_SHARE = 0.25
PASTED_IF_RARE = 2.0
SUBPIXEL_BITS = 3


@dataclass
class Scene:
    """A picture with its boxes as (class, x1, y1, x2, y2), and a full-size mask for each class."""

    pixels: Bgr
    masks: NDArray[np.uint8]
    boxes: list[tuple[float, ...]] = field(default_factory=list)

    def coarse_masks(self) -> NDArray[np.float32]:
        factor = 1 / STRIDES[0]
        cells = [cv2.resize(mask, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA) for mask in self.masks]
        return np.asarray(np.stack(cells) / 255, np.float32)


def _moved(points: Any, matrix: Matrix) -> Matrix:
    return np.asarray(points @ matrix[:, :2].T + matrix[:, 2])


def _outlines(plant: Plant, matrix: Matrix) -> list[Matrix]:
    x1, y1, x2, y2 = plant.xyxy
    return [_moved(p, matrix) for p in plant.polygons or [np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])]]


def _fill(mask: Any, outlines: Sequence[Matrix], value: int = 255) -> None:
    for outline in outlines:
        corners = ((outline - 0.5) * 2**SUBPIXEL_BITS).round().astype(np.int32)
        cv2.fillPoly(mask, [corners], (value,), shift=SUBPIXEL_BITS)


def _warp(image: Bgr, matrix: Matrix, width: int, height: int) -> Bgr:
    # Labels count from a pixel's corner, OpenCV from its centre.
    centred = np.column_stack([matrix[:, :2], _moved(np.full(2, 0.5), matrix) - 0.5])
    return np.asarray(cv2.warpAffine(image, centred, (width, height), borderValue=SOIL_GREY), np.uint8)


def _visible_box(outlines: Sequence[Matrix], width: int, height: int) -> Matrix | None:
    """The box round the part of a plant that lies in a tile, unless that is a mere sliver."""
    points = np.concatenate(outlines)
    low, high = points.min(0), points.max(0)
    if high[0] <= 0 or high[1] <= 0 or low[0] >= width or low[1] >= height:
        return None
    whole = (high - low).prod()
    if low.min() < 0 or high[0] > width or high[1] > height:
        mask = np.zeros((height, width), np.uint8)
        _fill(mask, outlines)
        x, y, w, h = cv2.boundingRect(mask)
        low, high = np.array([x, y], float), np.array([x + w, y + h], float)
    size = high - low
    if size.min() < SMALLEST_SIDE or size.prod() < min(SMALLEST_VISIBLE_SHARE * whole, 400):
        return None
    return np.concatenate([low, high])


def _turn(angle: float, rng: Generator) -> Matrix:
    """A rotation after a random flip of each axis."""
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray(np.array([[cos, -sin], [sin, cos]]) * rng.choice([-1, 1], 2))


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


class SceneMaker:
    def __init__(
        self, images: Sequence[LabelledImage], crops: Collection[str], size: tuple[int, int], recipe: DetectorRecipe
    ) -> None:
        self._images, self._crops, self._size, self._recipe = images, crops, size, recipe
        self._cache = ImageCache()
        has_weeds = np.array([any(self._label(plant) for plant in image.plants) for image in images])
        # Pictures with weeds make up at least half of what is drawn.
        odds = np.where(has_weeds, max((~has_weeds).sum() / max(has_weeds.sum(), 1), 1), 1)
        self._cumulative_odds = np.cumsum(odds / odds.sum())
        rare = np.mean([self._label(plant) for image in images for plant in image.plants] or [0]) < RARE_WEED_SHARE
        self._pasted = float(PASTED_IF_RARE * rare) if recipe.pasted_plants is None else recipe.pasted_plants
        whole = [(image, plant) for image in images for plant in image.plants if self._can_paste(image, plant)]
        self._donors = [[pair for pair in whole if self._label(pair[1]) == label] for label in range(len(LABELS))]

    def __call__(self, rng: Generator) -> Scene:
        width, height = self._size
        scene = Scene(np.empty((height, width, 3), np.uint8), np.zeros((len(LABELS), height, width), np.uint8))
        tiles = [(0, 0, width, height)]
        if rng.random() < self._recipe.mosaic:
            x, y = (int(side * rng.uniform(0.25, 0.75)) for side in self._size)
            tiles = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
        for tile in tiles:
            self._draw_tile(scene, tile, rng)
        for _ in range(rng.poisson(self._pasted)):
            self._paste_plant(scene, rng)
        pixels = scene.pixels
        if self._recipe.jitter or len(tiles) > 1:
            pixels = photometry.sometimes((photometry.blur,), 0.25, photometry.jitter_colour(pixels, rng), rng)
        pixels = photometry.sometimes(photometry.ENHANCEMENTS, self._recipe.enhancement, pixels, rng)
        scene.pixels = photometry.sometimes(photometry.NOISES, self._recipe.noise, pixels, rng)
        return scene

    def _label(self, plant: Plant) -> int:
        return int(plant.name not in self._crops)

    def _deployed_scale(self, image: LabelledImage) -> Matrix:
        return np.asarray(np.divide(fit_input(self._size, image.width, image.height), (image.width, image.height)))

    def _can_paste(self, image: LabelledImage, plant: Plant) -> bool:
        x1, y1, x2, y2 = plant.xyxy
        cut_edges = (x1 < 2) + (y1 < 2) + (x2 > image.width - 2) + (y2 > image.height - 2)
        sides = self._deployed_scale(image) * (x2 - x1, y2 - y1)
        return bool(plant.polygons and not cut_edges and sides.min() >= 8 and sides.max() <= min(self._size) / 2)

    def _draw_tile(self, scene: Scene, tile: tuple[int, int, int, int], rng: Generator) -> None:
        left, top, right, bottom = tile
        width, height = right - left, bottom - top
        image = self._images[int(np.searchsorted(self._cumulative_odds[:-1], rng.random()))]
        # A turned box no longer fits its plant, so only outlined plants turn freely.
        outlined = all(plant.polygons for plant in image.plants)
        angle = rng.uniform(-MAX_TURN, MAX_TURN) if outlined and rng.random() < 0.5 else 0.0
        if rng.random() < (0.5 if image.width == image.height else 0.2 * (width < self._size[0])):
            angle += math.pi / 2
        linear = _turn(angle, rng) * self._deployed_scale(image) * _log_uniform(*SCALE_RANGE, rng)
        linear *= rng.uniform(0.92, 1.08, 2)
        if not self._recipe.jitter and (width, height) == self._size:
            linear = _turn(0, rng) * self._deployed_scale(image)
        half_tile = np.array([width, height]) / 2
        half_image = np.array([image.width, image.height]) / 2
        slack = np.abs(half_image - np.abs(np.linalg.inv(linear)) @ half_tile)
        offset = rng.uniform(-1, 1, 2) * slack
        if (weeds := [plant for plant in image.plants if self._label(plant)]) and rng.random() < 0.5:
            weed = np.reshape(weeds[rng.integers(len(weeds))].xyxy, (2, 2)).mean(0)
            offset = np.clip(weed - half_image + rng.uniform(-0.7, 0.7, 2) * (half_image - slack), -slack, slack)
        matrix = np.column_stack([linear, half_tile - linear @ (half_image + offset)])

        scene.pixels[top:bottom, left:right] = _warp(self._cache[image.path], matrix, width, height)
        masks = np.zeros((len(LABELS), height, width), np.uint8)
        for plant in image.plants:
            outlines = _outlines(plant, matrix)
            _fill(masks[self._label(plant)], outlines)
            if (box := _visible_box(outlines, width, height)) is not None:
                scene.boxes.append((self._label(plant), *np.add(box, (left, top, left, top))))
        scene.masks[:, top:bottom, left:right] = masks

    def _paste_plant(self, scene: Scene, rng: Generator) -> None:
        # Crop is pasted too, or the seam itself would mark a weed.
        label = int(rng.random() >= PASTED_CROP_SHARE)
        if not (donors := self._donors[label]):
            return
        image, plant = donors[rng.integers(len(donors))]
        linear = _turn(rng.uniform(0, math.tau), rng) * self._deployed_scale(image) * _log_uniform(0.6, 1.4, rng)
        points = np.concatenate(plant.polygons) @ linear.T
        rim = 3
        width, height = (int(side) + 2 * rim for side in np.ptp(points, axis=0))
        if width >= self._size[0] or height >= self._size[1]:
            return
        left, top = rng.integers(self._size[0] - width), rng.integers(self._size[1] - height)
        box = np.array([left + rim, top + rim, left + width - rim, top + height - rim], float)
        others = np.reshape(scene.boxes, (-1, 5))[:, 1:]
        hidden = (np.minimum(others[:, 2:], box[2:]) - np.maximum(others[:, :2], box[:2])).clip(0).prod(1)
        window = np.s_[top : top + height, left : left + width]
        if (hidden > 0.35 * (others[:, 2:] - others[:, :2]).prod(1)).any() or scene.masks[label][window].mean() > 10:
            return
        matrix = np.column_stack([linear, rim - points.min(0)])
        shape = np.zeros((height, width), np.uint8)
        _fill(shape, _outlines(plant, matrix))
        alpha = cv2.blur(cv2.dilate(shape, np.ones((3, 3), np.uint8)), (3, 3)).astype(np.float32) / 255
        patch = _warp(self._cache[image.path], matrix, width, height)
        scene.pixels[window] = cv2.blendLinear(patch, scene.pixels[window], alpha, 1 - alpha)
        scene.masks[1 - label][window] &= ~shape
        scene.masks[label][window] |= shape
        scene.boxes.append((label, *box))
