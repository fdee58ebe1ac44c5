"""Records what every shipped model answers on one computer, and compares on another. Needs neither ROS nor PyTorch."""

import argparse
import platform
import sys
from pathlib import Path

import numpy as np

from weed_classifier import Classifier
from weed_core.detections import overlaps
from weed_core.images import read_image
from weed_core.models import has_part, shipped_names
from weed_detector import Detector

BOX_FIELDS = ("xyxy", "scores", "labels")
# A box that barely reaches its threshold on one computer may miss it on the other.
SCORE_MARGIN, SAME_BOX_IOU = 0.1, 0.6
# Shares of the boxes, and of a value's full scale. INT8's own rounding uses a part of each.
MOST_BOXES_LOST, MOST_MEAN_DIFFERENCE = 0.15, 0.03


def detect(model, device, picture):
    detector = Detector(model, device)
    found = detector(picture)
    answer = {name: value for name, value in vars(found).items() if value is not None}
    sure = found.scores > max(detector.threshold, detector.crop_threshold) + SCORE_MARGIN
    return detector, answer | {"sure": sure}


def classify(model, device, picture):
    classifier, (height, width) = Classifier(model, device), picture.shape[:2]
    boxes = np.array([(x, 0.4, x + 0.2, 0.7) for x in (0.02, 0.2, 0.4, 0.78)]) * (width, height, width, height)
    batches = [classifier(picture, batch).probabilities for batch in (boxes[:1], boxes[1:])]
    return classifier, {"probabilities": np.concatenate(batches)}


def sure_boxes_found_again(first, second):
    again = (overlaps(first["xyxy"], second["xyxy"]) > SAME_BOX_IOU) & (first["labels"][:, None] == second["labels"])
    return again.any(1)[first["sure"]]


def differences(here, recorded):
    """What was compared, how far it is off, and how far it may be."""
    if "xyxy" in recorded:
        again = np.concatenate([sure_boxes_found_again(here, recorded), sure_boxes_found_again(recorded, here)])
        yield f"lost of {len(again)} sure boxes", (~again).sum() / max(len(again), 1), MOST_BOXES_LOST
    for name in sorted(set(recorded) - {*BOX_FIELDS, "sure"}):
        right = recorded[name].astype(float)
        full_scale = 255 if recorded[name].dtype == np.uint8 else max(np.abs(right).max(), 1)
        yield name, np.abs(here[name] - right).mean() / full_scale, MOST_MEAN_DIFFERENCE


def agrees(here, recorded):
    verdicts = []
    for name, off, most in differences(here, recorded):
        verdicts.append(off <= most)
        print(f"    {'ok' if verdicts[-1] else 'WRONG'}: {name}, {off:.1%} (at most {most:.0%})", flush=True)
    return all(verdicts)


def shipped_parts():
    runs = {"detector": detect, "classifier": classify}
    return [(model, part, run) for model in shipped_names() for part, run in runs.items() if has_part(model, part)]


def demo_picture():
    from weed_tools.demo.field import GeneratedField

    return GeneratedField(length=2).strip.view(1.0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("record", "compare"))
    parser.add_argument("folder", type=Path, help="where the picture and the answers are kept")
    parser.add_argument("picture", type=Path, nargs="?", help="to record on; by default, one of the demo's field")
    arguments = parser.parse_args()
    picture_file, wrong = arguments.folder / "picture.npy", 0
    if arguments.action == "record":
        np.save(picture_file, read_image(arguments.picture) if arguments.picture else demo_picture())
    picture = np.load(picture_file)
    for model, part, run in shipped_parts():
        loaded, answer = run(model, "cpu", picture)
        print(f"{platform.machine()}: {model} {part}, {loaded.engine.description}", flush=True)
        if arguments.action == "record":
            np.savez(arguments.folder / f"{model}.{part}.npz", **answer)
        else:
            wrong += not agrees(answer, np.load(arguments.folder / f"{model}.{part}.npz"))
    return wrong > 0


if __name__ == "__main__":
    sys.exit(main())
