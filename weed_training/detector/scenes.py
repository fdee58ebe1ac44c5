"""Augmented training pictures: mosaics of turned and scaled frames, with plants pasted in, under another light."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from weed_training import light, photometry
from weed_training.detector.canvas import DOUBTFUL, Matrix, Scene, fill, log_uniform, moved, outlines, turn, warp
from weed_training.detector.fields import Field, draw_field
from weed_training.detector.pasting import paste_plant
from weed_training.detector.straw import strew_straw
from weed_training.image_cache import ImageCache
from weed_training.labels.types import LabelledImage, Plant
from weed_training.recipe import DetectorRecipe

SMALLEST_SIDE = 3.0
SMALLEST_VISIBLE_SHARE = 0.15
SCALE_RANGE = (0.62, 1.55)
CLOSE_UP_RANGE = (1.55, 3.2)
MAX_TURN = math.radians(20)
PASTED_CROP_SHARE = 0.25
RARE_WEED_SHARE = 0.25
PASTED_IF_RARE = 4.0


def _visible_box(polygons: Sequence[Matrix], width: int, height: int) -> Matrix | None:
    """The box round the part of a plant that lies in a tile, unless that is a mere sliver."""
    points = np.concatenate(polygons)
    low, high = points.min(0), points.max(0)
    whole = (high - low).prod()
    if low.min() < 0 or high[0] > width or high[1] > height:
        mask = np.zeros((height, width), np.uint8)
        fill(mask, polygons)
        x, y, w, h = cv2.boundingRect(mask)
        low, high = np.array([x, y], float), np.array([x + w, y + h], float)
    size = high - low
    if size.min() < SMALLEST_SIDE or size.prod() < min(SMALLEST_VISIBLE_SHARE * whole, 400):
        return None
    return np.concatenate([low, high])


def _plants_in_tile(image: LabelledImage, matrix: Matrix, width: int, height: int) -> list[Plant]:
    boxes = np.reshape([plant.xyxy for plant in image.plants], (-1, 4))
    corners = moved(boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]], matrix)
    inside = (corners.max(1) > 0).all(1) & (corners.min(1) < (width, height)).all(1)
    return [image.plants[index] for index in np.flatnonzero(inside)]


class SceneMaker:
    """`lenders` are fields that give only their weeds."""

    def __init__(
        self, fields: Sequence[Field], size: tuple[int, int], recipe: DetectorRecipe, lenders: Sequence[Field] = ()
    ) -> None:
        self._fields, self._lenders, self._size, self._recipe = fields, lenders, size, recipe
        self._cache = ImageCache(image.path for field in (*fields, *lenders) for image in field.images)

    def __call__(self, rng: Generator) -> Scene:
        width, height = self._size
        scene = Scene(np.empty((height, width, 3), np.uint8), np.zeros((DOUBTFUL + 1, height, width), np.uint8))
        field = draw_field(self._fields, rng)
        tiles = [(0, 0, width, height)]
        if rng.random() < self._recipe.mosaic:
            x, y = (int(side * rng.uniform(0.25, 0.75)) for side in self._size)
            tiles = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
        for tile in tiles:
            self._draw_tile(scene, field, tile, rng)
        self._paste_plants(scene, field, rng)
        if self._recipe.straw and rng.random() < self._recipe.straw:
            strew_straw(scene, rng)
        pixels = scene.plain = scene.pixels
        if self._recipe.jitter or len(tiles) > 1:
            pixels = light.another_day(pixels, self._recipe.harsh_light, rng)
        pixels = photometry.sometimes(photometry.ENHANCEMENTS, self._recipe.enhancement, pixels, rng)
        scene.pixels = photometry.sometimes(photometry.NOISES, self._recipe.noise, pixels, rng)
        return scene

    def _paste_plants(self, scene: Scene, host: Field, rng: Generator) -> None:
        usual = PASTED_IF_RARE if host.weed_share < RARE_WEED_SHARE else float(len(self._fields) > 1)
        for _ in range(rng.poisson(usual if self._recipe.pasted_plants is None else self._recipe.pasted_plants)):
            # Crop is pasted too, or the seam itself would mark a weed.
            label = int(rng.random() >= PASTED_CROP_SHARE)
            donors = [*self._fields, *(self._lenders if label else ())]
            paste_plant(scene, label, draw_field(donors, rng), host, self._cache, rng)

    def _placement(self, field: Field, image: LabelledImage, width: int, height: int, rng: Generator) -> Matrix:
        # A turned box no longer fits its plant, so only outlined plants turn freely.
        outlined = all(plant.polygons for plant in image.plants)
        angle = rng.uniform(-MAX_TURN, MAX_TURN) if outlined and rng.random() < 0.5 else 0.0
        if rng.random() < (0.5 if image.width == image.height else 0.3 * (width < self._size[0])):
            angle += math.pi / 2
        scales = CLOSE_UP_RANGE if rng.random() < self._recipe.close_ups else SCALE_RANGE
        # A picture that fills the scene is shrunk little, since its empty border would teach nothing.
        least = max(scales[0], 0.9) if (width, height) == self._size else scales[0]
        linear = turn(angle, rng) * field.deployed_scale(image) * log_uniform(least, scales[1], rng)
        linear *= rng.uniform(0.92, 1.08, 2)
        if not self._recipe.jitter and (width, height) == self._size:
            linear = turn(0, rng) * field.deployed_scale(image)
        half_tile = np.array([width, height]) / 2
        half_image = np.array([image.width, image.height]) / 2
        slack = np.abs(half_image - np.abs(np.linalg.inv(linear)) @ half_tile)
        offset = rng.uniform(-1, 1, 2) * slack
        if scales is SCALE_RANGE and rng.random() < 0.5 and (weeds := list(filter(field.label, image.plants))):
            weed = np.reshape(weeds[rng.integers(len(weeds))].xyxy, (2, 2)).mean(0)
            offset = np.clip(weed - half_image + rng.uniform(-0.7, 0.7, 2) * (half_image - slack), -slack, slack)
        return np.column_stack([linear, half_tile - linear @ (half_image + offset)])

    def _draw_tile(self, scene: Scene, field: Field, tile: tuple[int, int, int, int], rng: Generator) -> None:
        left, top, right, bottom = tile
        width, height = right - left, bottom - top
        image = field.draw(rng)
        matrix = self._placement(field, image, width, height, rng)
        scene.pixels[top:bottom, left:right] = warp(self._cache[image.path], matrix, width, height)
        masks = np.zeros((DOUBTFUL + 1, height, width), np.uint8)
        fill(masks[DOUBTFUL], [moved(polygon, matrix) for polygon in image.doubtful])
        for plant in _plants_in_tile(image, matrix, width, height):
            polygons = outlines(plant, matrix)
            fill(masks[field.label(plant)], polygons)
            if (box := _visible_box(polygons, width, height)) is not None:
                scene.boxes.append((field.label(plant), *np.add(box, (left, top, left, top))))
        # A crop's outline often takes in the weeds that grow through it.
        masks[0] &= ~masks[1]
        scene.masks[:, top:bottom, left:right] = masks
