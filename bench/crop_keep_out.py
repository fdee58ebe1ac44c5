"""The real detector and sprayer on labelled soy frames: spray on crop, and weeds hit, by kind of keep-out.

Each frame is a field of its own, 1.1 m wide, under the example rig. The camera sees it at rest, as often as it takes to
confirm a weed, and the boom then drives over it. So the crop mask gains nothing from being gathered over frames.
"""

import argparse
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from weed_classifier import Classifier
from weed_classifier.looks import choose_looks
from weed_core.detections import Detections
from weed_detector import Detector
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import load_rig
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.settings import Settings
from weed_sprayer.sprayer import Sprayer

FRAME_WIDTH = 1.1  # m
SPEED = 1.5  # m/s
LOOKS = 4  # the classifier node's default
RIG = load_rig()
CAMERA_AHEAD = RIG.cameras["camera"].mount.x


def spray_frame(found: Detections, shape: tuple[int, int], settings: Settings, opinion=None) -> np.ndarray:
    """The pixels of the frame that get wet. `opinion` is the classifier's manifest, the boxes it saw and its answer."""
    height, width = shape
    sprayer = Sprayer(RIG, settings)
    sprayer.set_detector(settings.crop)
    sprayer.set_lens("camera", Lens(width, height))
    for step in range(-settings.confirmations, 50):
        now, driven = 10 + 0.02 * step, SPEED * 0.02 * max(step, 0)
        sprayer.set_valves(now, False, RIG.boom.nozzles)
        sprayer.add_odometry(now, Odometry(now, driven, 0, 0, SPEED * (step >= 0), 0, 0))
        if step < 0:
            sprayer.add_detections(now, "camera", now, found)
            if opinion:
                manifest, xyxy, species = opinion
                sprayer.set_classifier(manifest.crop, manifest.classes, manifest.crop_classes)
                sprayer.add_species(now, "camera", now, xyxy, species.labels, species.scores)
            sprayer.arm(now)
        sprayer.plan(now)
    scale = width / FRAME_WIDTH
    wet = np.zeros(shape, np.uint8)
    for pulse in sprayer.take_events().pulses:
        ends = [
            (round(width / 2 - y * scale), round(height / 2 - (x - CAMERA_AHEAD) * scale))
            for x, y in ((pulse.x0, pulse.y0), (pulse.x1, pulse.y1))
        ]
        cv2.line(wet, *ends, 1, round(RIG.boom.pattern_width * scale))
    return wet.astype(bool)


def read_truth(folder: Path):
    """For each frame: its path, its crop pixels, and the centres of the weeds under the boom."""
    labels = json.loads(next(folder.glob("*.json")).read_bytes())
    names = {category["id"]: category["name"] for category in labels["categories"]}
    for image in labels["images"]:
        crop, weeds = np.zeros((image["height"], image["width"]), np.uint8), []
        for plant in (plant for plant in labels["annotations"] if plant["image_id"] == image["id"]):
            x, y, width, height = plant["bbox"]
            if names[plant["category_id"]] == "soy_plant":
                for outline in plant["segmentation"]:
                    cv2.fillPoly(crop, [np.rint(np.reshape(outline, (-1, 2))).astype(np.int32)], 1)
            elif abs((x + width / 2) / image["width"] - 0.5) * FRAME_WIDTH <= RIG.boom.width / 2:
                weeds.append((int(y + height / 2), int(x + width / 2)))
        yield folder / image["file_name"], crop.astype(bool), weeds


def score(frames, settings: Settings) -> None:
    for name in ("whole boxes", "crop mask", "mask and classifier"):
        total, by_frame = Counter(), []
        for found, opinion, crop, weeds in frames:
            found = replace(found, crop_mask=None) if name == "whole boxes" else found
            wet = spray_frame(found, crop.shape, settings, opinion if name == "mask and classifier" else None)
            total.update(wet=wet.sum(), weeds=len(weeds), hit=sum(wet[centre] for centre in weeds))
            by_frame.append((wet & crop).sum())
        on_crop = np.sort(by_frame) / max(total["wet"], 1)
        print(
            f"{name:>20}: {total['hit']} of {total['weeds']} weeds hit ({total['hit'] / total['weeds']:.1%}), "
            f"{on_crop.sum():.2%} of the sprayed area on crop ({on_crop[-3:].sum():.2%} in the worst three frames)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("../shared/data/soy/test"))
    parser.add_argument("--model", default="soy")
    parser.add_argument("--mask-threshold", type=float, nargs="+", default=[Settings().crop_mask_threshold])
    arguments = parser.parse_args()
    detector = Detector(arguments.model, device="cpu")
    classifier = Classifier("soy", device="cpu")
    frames = []
    for path, crop, weeds in read_truth(arguments.folder):
        image = cv2.imread(str(path))
        found = detector(image)
        xyxy = found.xyxy[choose_looks(found, LOOKS)]
        frames.append((found, (classifier.manifest, xyxy, classifier(image, xyxy)), crop, weeds))
    for threshold in arguments.mask_threshold:
        print(f"{len(frames)} frames of {arguments.folder}, crop_mask_threshold {threshold:g}")
        # The long timeout stands for the frames that a moving camera would go on sending.
        score(frames, Settings(crop=detector.manifest.crop, crop_mask_threshold=threshold, image_timeout=5))


if __name__ == "__main__":
    main()
