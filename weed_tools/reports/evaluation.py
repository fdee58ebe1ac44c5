"""Scores one part of a model and writes its page."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from weed_classifier import Classifier
from weed_core.detections import CROP, LABELS, WEED
from weed_core.errors import WeedError
from weed_core.images import read_image
from weed_detector import Detector
from weed_tools.reports.page import figure_uri, new_figure, percent, picture_uri, write_page
from weed_tools.reports.spray_section import KEY, SpraySection, drive_over
from weed_training.classifier.evaluation import all_paths_figures, classify_all
from weed_training.classifier.specimens import specimens_of
from weed_training.detector.evaluation import SOIL, detect_all
from weed_training.detector.heat_maps import attention_heat_maps
from weed_training.detector.scoring import precision_curves
from weed_training.drive.machine import Machine
from weed_training.labels.types import LabelledImage
from weed_training.scores import confusion_matrix, f_score

MISTAKES = 12
HEAT_MAPS = 6
CLOSE_UP = 240
# The worst first: a killed crop plant, a weed left standing, wasted spray.
MISTAKE_HEADINGS = {
    (CROP, WEED): "Crop taken for weed",
    (WEED, CROP): "Weeds taken for crop",
    (WEED, SOIL): "Weeds missed",
    (SOIL, WEED): "Weed boxes that fit no labelled plant",
}


class Evaluation(NamedTuple):
    figures: dict[str, float]
    spray: SpraySection | None = None

    def as_json(self) -> dict[str, object]:
        spray = {"verdict": self.spray.score.verdict, **self.spray.score.figures()} if self.spray else {}
        return {**spray, **self.figures}

    def lines(self) -> list[str]:
        width = max(map(len, self.figures))
        figures = [f"  {name:<{width}}  {figure:.3f}" for name, figure in self.figures.items()]
        return [*self.spray.lines(), "its boxes:", *figures] if self.spray else figures


def evaluate(
    model: str | Path,
    part: str,
    images: Sequence[LabelledImage],
    crops: Collection[str],
    device: str,
    report: Path,
    machine: Machine,
    all_paths: bool = False,
) -> Evaluation:
    if not any(image.plants for image in images):
        raise WeedError("the pictures to score have no labelled plants")
    if part == "detector":
        return _evaluate_detector(model, images, crops, device, report, machine)
    return Evaluation(_evaluate_classifier(model, images, device, report, all_paths))


def _chart(lines: Mapping[str, tuple[ArrayLike, ArrayLike]], x_name: str, y_name: str) -> str:
    figure = new_figure(6.5, 4)
    axes = figure.subplots()
    for index, (name, (x, y)) in enumerate(lines.items()):
        axes.plot(x, y, "-" if index < 10 else "--", label=name)
    axes.set(xlabel=x_name, ylabel=y_name, xlim=(0, 1), ylim=(0, 1.02))
    figure.legend(loc="outside right upper")
    return figure_uri(figure)


def _close_up(image: LabelledImage, xyxy: ArrayLike) -> str:
    corners = np.reshape(xyxy, (2, 2))
    side = min(1.5 * np.ptp(corners, axis=0).max() + 16, max(image.width, image.height))
    scale, origin = CLOSE_UP / side, corners.mean(0) - side / 2
    picture = cv2.warpAffine(read_image(image.path), np.column_stack([np.eye(2), -origin]) * scale, (CLOSE_UP,) * 2)
    low, high = ((corners - origin) * scale).round().astype(int).tolist()
    return picture_uri(np.asarray(cv2.rectangle(picture, low, high, (255, 255, 255), 2), np.uint8))


def _by_class(figures: Mapping[str, float], names: Iterable[str], columns: list[str]) -> list[list[str]]:
    return [[name, *(percent(figures.get(f"{name} {column}")) for column in columns)] for name in names]


def _evaluate_detector(
    model: str | Path,
    images: Sequence[LabelledImage],
    crops: Collection[str],
    device: str,
    report: Path,
    machine: Machine,
) -> Evaluation:
    detector = Detector(model, device)
    crops = () if detector.manifest.fallow_only else crops
    spray = drive_over(detector, images, crops, machine)
    thresholds = detector.crop_threshold, detector.threshold
    results = detect_all(detector, images, crops)
    figures = results.figures(thresholds)
    outcomes = sorted(results.outcomes(thresholds), key=lambda one: (-one.score, -(one.xyxy[2:] - one.xyxy[:2]).prod()))
    kinds, columns, steps = [*LABELS, SOIL], ["AP50", "precision", "recall", "F1"], np.linspace(0, 1, 101)
    matrix = confusion_matrix(((one.truth, one.answer) for one in outcomes), kinds, kinds)
    precisions = precision_curves(results.truth, results.found, [0.5])[0].T
    curves = {label: (steps, precision) for label, precision in zip(LABELS, precisions, strict=True)}
    f1_curves = {label: (steps, f_score(*results.precision_and_recall(label, steps))) for label in LABELS}
    galleries = []
    for mistake, heading in MISTAKE_HEADINGS.items():
        worst = [one for one in outcomes if (one.truth, one.answer) == mistake][:MISTAKES]
        pictures = [(_close_up(o.image, o.xyxy), o.image.path.name + f", {o.score:.2f}" * (o.score > 0)) for o in worst]
        galleries.append((heading, pictures, 160))
    shown = images[:: max(len(images) // HEAT_MAPS, 1)][:HEAT_MAPS]
    heat_maps = attention_heat_maps(model, (read_image(image.path) for image in shown))
    pictures = [(picture_uri(heat), image.path.name) for heat, image in zip(heat_maps, shown, strict=True)]
    write_page(
        report,
        "evaluation.html",
        title=f"Detector for {detector.manifest.crop}",
        method=f"{len(images)} pictures; {detector.engine.description}; thresholds {thresholds[0]} for crop and "
        f"{thresholds[1]} for weeds; a box fits a plant from IoU 0.5.",
        headlines=[
            (percent(figures[name]), name) for name in figures if name.startswith(("mAP", "weeds ", "crop mis"))
        ],
        columns=columns,
        by_class=_by_class(figures, LABELS, columns),
        charts=[
            (_chart(curves, "recall", "precision"), "Precision against recall"),
            (_chart(f1_curves, "threshold", "F1"), "F1 against the threshold"),
        ],
        answers=kinds,
        confusion=[[kind, *row] for kind, row in zip(kinds, matrix, strict=True)],
        paths=[],
        spray=spray,
        spray_key=KEY,
        galleries=[*galleries, ("Attention heat maps", pictures, 340)],
    )
    return Evaluation(figures, spray)


def _evaluate_classifier(
    model: str | Path, images: Sequence[LabelledImage], device: str, report: Path, all_paths: bool
) -> dict[str, float]:
    classifier, specimens = Classifier(model, device), specimens_of(images)
    manifest, results = classifier.manifest, classify_all(classifier, specimens)
    figures = results.figures(manifest.threshold) | (all_paths_figures(model, specimens) if all_paths else {})
    searched = {name.removeprefix("val "): figure for name, figure in manifest.accuracy.items()}
    by_path = figures if all_paths else searched
    names, columns = list(manifest.classes), ["precision", "recall", "F1"]
    curves = {name: results.precision_recall_curve(name)[::-1] for name in names}
    answers, scores = results.probabilities.argmax(1), results.probabilities.max(1)
    pictures = []
    for index in sorted(np.flatnonzero(answers != results.truth), key=lambda index: -scores[index])[: 2 * MISTAKES]:
        image, plant = specimens[index]
        caption = f"{plant.name} taken for {names[answers[index]]}, {scores[index]:.2f} ({image.path.name})"
        pictures.append((_close_up(image, plant.xyxy), caption))
    write_page(
        report,
        "evaluation.html",
        title=f"Classifier for {manifest.crop}",
        method=f"{len(specimens)} plants; {classifier.engine.description}; unknown below {manifest.threshold}.",
        headlines=[(percent(figures[name]), name) for name in ("accuracy", "balanced accuracy", "unknown")],
        columns=columns,
        by_class=_by_class(figures, names, columns),
        charts=[(_chart(curves, "recall", "precision"), "Precision against recall")],
        answers=names,
        confusion=[[name, *row] for name, row in zip(names, results.confusion(), strict=True)],
        paths=_by_class(
            by_path, [key.removesuffix(" chosen") for key in by_path if key.endswith(" chosen")], ["accuracy", "chosen"]
        ),
        paths_note=f"Path {manifest.architecture.path} is deployed. "
        + ("On these plants, in float." if all_paths else "On the validation split, when the vote was taken."),
        spray=None,
        galleries=[("The worst mistakes", pictures, 160)],
    )
    return figures
