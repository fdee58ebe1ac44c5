"""A lesson's frames and their labels as a COCO folder."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weed_core.detections import WEED
from weed_training.labels.types import Plant
from weed_training.teaching.head import Head
from weed_training.teaching.labeller import Labeller
from weed_training.teaching.pupil import MODEL_LABELLED, stills_by_drive

TOLERANCE = 0.5  # px; an outline with a corner at every pixel cannot be corrected by hand
LONGEST_STEM = 60


def export_coco(labeller: Labeller, head: Head, folder: Path) -> int:
    """Returns the number of pictures. COCO cannot say "doubtful", so every pixel has its likelier class."""
    contents = labeller.lesson.contents
    names = [contents.crop, WEED]
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    folder.mkdir()
    for drive, stills in enumerate(stills_by_drive(contents), 1):
        for still in stills:
            stem = f"{still.number:06}" + (f"_{Path(still.name).stem[:LONGEST_STEM]}" if still.name else "")
            path = folder / f"{MODEL_LABELLED}_{drive}_{stem}_{still.id[:4]}.jpg"
            shutil.copyfile(labeller.lesson.path(still.id), path)
            images.append({"id": len(images) + 1, "file_name": path.name, "width": still.width, "height": still.height})
            painting = labeller.paint(head, still.id)
            for plant in painting.labelled(path, still.width, still.height, contents.crop, with_doubt=False).plants:
                links = {"image_id": len(images), "category_id": names.index(plant.name) + 1}
                annotations.append({"id": len(annotations) + 1, **links, **_shape(plant)})
    description = (
        f"{MODEL_LABELLED} by weedctl teach, from {len(contents.clicks)} clicks; no person drew these outlines"
    )
    document = {
        "info": {"description": description},
        "licenses": [],
        "categories": [{"id": number, "name": name, "supercategory": ""} for number, name in enumerate(names, 1)],
        "images": images,
        "annotations": annotations,
    }
    (folder / f"{MODEL_LABELLED}.json").write_text(json.dumps(document), "utf-8")
    return len(images)


def _shape(plant: Plant) -> dict[str, Any]:
    x1, y1, x2, y2 = plant.xyxy
    simpler = [cv2.approxPolyDP(ring, TOLERANCE, True) for ring in plant.polygons]
    rings = [simple if len(simple) > 2 else ring for simple, ring in zip(simpler, plant.polygons, strict=True)]
    return {
        "bbox": np.round([x1, y1, x2 - x1, y2 - y1], 2).tolist(),
        "segmentation": [ring.astype(float).round(2).ravel().tolist() for ring in rings],
        "area": round(sum(map(cv2.contourArea, rings)), 1),
        "iscrowd": 0,
    }
