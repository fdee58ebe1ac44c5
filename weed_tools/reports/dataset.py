"""The page of `weedctl dataset check`."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from weed_core.detections import Detections
from weed_core.drawing import draw_detections
from weed_core.images import read_image
from weed_tools.reports.page import figure_uri, new_figure, picture_uri, write_page
from weed_training.labels.survey import Survey, box_sizes
from weed_training.labels.types import LabelledImage, LabelSet

SAMPLES = 12
SAMPLE_WIDTH = 640
TICKS = [2**power for power in range(1, 13)]


def _size_chart(labels: LabelSet) -> str:
    figure = new_figure(8, 3.5)
    axes = figure.subplots()
    for name, sides in box_sizes(labels).items():
        shares = np.full(len(sides), 1 / len(sides))
        axes.hist(sides, np.geomspace(2, 4096, 56).tolist(), weights=shares, histtype="step", linewidth=1.5, label=name)
    axes.set(xscale="log", xlabel="box size (px)", ylabel="share of the class")
    axes.set_xticks(TICKS, list(map(str, TICKS)))
    axes.minorticks_off()
    if labels.names:
        figure.legend(loc="outside right upper")
    return figure_uri(figure)


def _sample(image: LabelledImage) -> str:
    scale = SAMPLE_WIDTH / max(image.width, image.height)
    bgr = np.asarray(cv2.resize(read_image(image.path), None, fx=scale, fy=scale), np.uint8)
    outlines = [(polygon * scale).astype(np.int32) for plant in image.plants for polygon in plant.polygons]
    cv2.polylines(bgr, outlines, True, (255, 255, 255))
    boxes = np.array([plant.xyxy for plant in image.plants], np.float32).reshape(-1, 4)
    plants = Detections(boxes, np.ones(len(boxes), np.float32), np.array([plant.name for plant in image.plants], str))
    return picture_uri(draw_detections(bgr, plants.scaled(scale, scale), scores=False))


def write_dataset_report(path: Path, labels: LabelSet, found: Survey) -> None:
    broken = {problem.file for problem in found.problems if problem.fatal}
    images = [image for image in labels.images if image.path not in broken]
    shown = images[:: max(len(images) // SAMPLES, 1)][:SAMPLES]
    write_page(
        path,
        "dataset.html",
        title=f"Labels in {labels.root.resolve().name}",
        survey=found,
        classes=[(name, count, *found.sizes[name]) for name, count in found.boxes.items()],
        problems=[("error" if problem.fatal else "note", problem.file, problem.text) for problem in found.problems],
        size_chart=_size_chart(labels),
        samples=[(_sample(image), image.path.relative_to(labels.root)) for image in shown],
    )
