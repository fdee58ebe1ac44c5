"""Scores for crop against weed, by pycocotools."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Collection, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from weed_core.detections import CROP, LABELS, WEED, Detections
from weed_training.detector.canvas import fill, outlines
from weed_training.labels.types import LabelledImage

# Average precision needs the faint boxes too.
SCORING_THRESHOLD = 0.001


def true_detections(image: LabelledImage, crops: Collection[str]) -> Detections:
    boxes = np.array([plant.xyxy for plant in image.plants], np.float32).reshape(-1, 4)
    labels = np.array([CROP if plant.name in crops else WEED for plant in image.plants], np.str_)
    return Detections(boxes, np.ones(len(boxes), np.float32), labels)


def true_masks(image: LabelledImage, crops: Collection[str]) -> NDArray[np.uint8]:
    """Crop and weed at the picture's size, as 0 or 255. Where outlines overlap, it is weed."""
    masks = np.zeros((len(LABELS), image.height, image.width), np.uint8)
    for plant in image.plants:
        fill(masks[int(plant.name not in crops)], outlines(plant, np.eye(2, 3)))
    masks[0] &= ~masks[1]
    return masks


def mask_overlaps(
    images: Sequence[LabelledImage], found: Sequence[Detections], crops: Collection[str]
) -> dict[str, float]:
    """The IoU of each mask that the model gives, cut at one half, over all the pictures."""
    shared, either = np.zeros((2, len(LABELS)))
    for image, frame in zip(images, found, strict=True):
        for label, (truth, mask) in enumerate(
            zip(true_masks(image, crops), (frame.crop_mask, frame.weed_mask), strict=True)
        ):
            if mask is not None:
                cells = cv2.resize(truth, mask.shape[::-1], interpolation=cv2.INTER_AREA) > 127
                shared[label] += (cells & (mask > 127)).sum()
                either[label] += (cells | (mask > 127)).sum()
    return {f"{name} IoU": float(shared[label] / either[label]) for label, name in enumerate(LABELS) if either[label]}


def _as_coco(frames: Sequence[Detections]) -> Any:
    annotations: list[dict[str, Any]] = []
    for image_id, frame in enumerate(frames):
        for (x1, y1, x2, y2), score, label in zip(frame.xyxy.tolist(), frame.scores, frame.labels, strict=True):
            box = {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1), "score": score, "iscrowd": 0}
            annotations.append(
                box | {"id": len(annotations) + 1, "image_id": image_id, "category_id": LABELS.index(label)}
            )
    coco = COCO()
    coco.dataset = {
        "images": [{"id": index} for index in range(len(frames))],
        "categories": [{"id": index} for index in range(len(LABELS))],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


def precision_curves(truth: Sequence[Detections], found: Sequence[Detections], ious: Sequence[float]) -> Any:
    """Precision by IoU, by recall in 101 steps, and by class; NaN for a class that has no labelled plant."""
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_as_coco(truth), _as_coco(found), "bbox")
        evaluation.params.iouThrs = np.array(ious)
        evaluation.params.areaRng, evaluation.params.maxDets = evaluation.params.areaRng[:1], [100]
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval["precision"][..., 0, 0]
    return np.where(precision < 0, np.nan, precision)


def average_precisions(truth: Sequence[Detections], found: Sequence[Detections]) -> dict[str, float]:
    by_iou = precision_curves(truth, found, np.linspace(0.5, 0.95, 10).tolist()).mean(1)
    scores = {"mAP50": np.nanmean(by_iou[0]), "mAP70": np.nanmean(by_iou[4]), "mAP50:95": np.nanmean(by_iou)}
    scores |= {f"{label} AP50": ap for label, ap in zip(LABELS, by_iou[0], strict=True) if not np.isnan(ap)}
    return {name: float(score) for name, score in scores.items()}
