"""Teaches a model from clicks drawn at random from a field's training labels, and scores its spray.

    python bench/teach.py FIELD --crop CLASS --width M --scorer score_drive.py [--draws 0 1 2] [--wrong 0.1]
    python bench/teach.py FIELD --crop CLASS --width M --curve 18 36 72 144

FIELD has the COCO folders train, val and test. `weedctl teach` gets train and the clicks, and no scale or label.
`--curve` trains nothing: the ideal controller sprays by the teacher's own masks, on frames of val.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from weed_core.images import read_image
from weed_training.detector.canvas import fill, outlines
from weed_training.labels.reader import read_sound_labels
from weed_training.labels.types import LabelledImage, spread

CLASSES = ("crop", "weed", "soil")
FRAMES = 8
CURVE_FRAMES = 10
WEEDCTL = str(Path(sys.executable).with_name("weedctl"))


def class_map(image: LabelledImage, crop: str) -> np.ndarray:
    masks = np.zeros((2, image.height, image.width), np.uint8)
    for plant in image.plants:
        fill(masks[int(plant.name != crop)], outlines(plant, np.eye(2, 3)))
    return np.select([masks[1] > 0, masks[0] > 0], [1, 0], 2).astype(np.uint8)


def draw_clicks(images: Sequence[LabelledImage], crop: str, count: int, seed: int) -> list[dict]:
    """As many on each class, at random pixels of eight random frames that hold both crop and weed."""
    rng = np.random.default_rng(seed)
    mixed = [image for image in images if len({plant.name == crop for plant in image.plants}) == 2]
    frames = [mixed[index] for index in rng.choice(len(mixed), FRAMES, replace=False)]
    maps = np.stack([class_map(image, crop) for image in frames])
    return [
        {"file_name": frames[frame].path.name, "x": int(x), "y": int(y), "label": name}
        for label, name in enumerate(CLASSES)
        for frame, y, x in zip(
            *np.unravel_index(rng.choice(np.flatnonzero(maps == label), count // 3), maps.shape), strict=True
        )
    ]


def spoil(clicks: list[dict], share: float, seed: int) -> set[int]:
    """Gives that share another class, and returns their numbers, from 1."""
    rng = np.random.default_rng([seed, 1])
    wrong = rng.choice(len(clicks), round(share * len(clicks)), replace=False).tolist()
    for index in wrong:
        clicks[index]["label"] = CLASSES[(CLASSES.index(clicks[index]["label"]) + rng.integers(1, 3)) % 3]
    return {index + 1 for index in wrong}


def teach_and_score(arguments: argparse.Namespace, images: Sequence[LabelledImage], draw: int, folder: Path) -> None:
    clicks = draw_clicks(images, arguments.crop, arguments.clicks, draw)
    wrong = spoil(clicks, arguments.wrong, draw)
    model = folder / f"{arguments.field.name}-{draw}-{len(wrong)}-wrong"
    (file := model.with_suffix(".json")).write_text(json.dumps(clicks))
    command = [WEEDCTL, "teach", arguments.field / "train", "--crop", arguments.crop, "--out", model, "--clicks", file]
    before = sum(os.times()[2:4])
    taught = subprocess.run([*command, *arguments.options.split()], capture_output=True, text=True)
    if taught.returncode:
        sys.exit(taught.stderr)
    print(taught.stdout, file=sys.stderr)
    named = set(map(int, re.findall(r"click (\d+) says", taught.stderr)))
    result = {
        "field": arguments.field.name,
        "draw": draw,
        "wrong": len(wrong),
        "wrong and named": len(wrong & named),
        "named": len(named),
        "cpu_s": round(sum(os.times()[2:4]) - before),
        "peak_mb": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024,
    }
    for split in arguments.splits:
        drive = [
            arguments.field / split,
            "--crop",
            arguments.crop,
            "--width",
            str(arguments.width),
            "--weedctl",
            WEEDCTL,
        ]
        scoring = [sys.executable, arguments.scorer, *drive, "--", "--model", model]
        score = json.loads(subprocess.run(scoring, stdout=subprocess.PIPE, check=True).stdout)
        ratios = {
            f"{name} of ideal": round(score[name] / score[f"ideal_{name}"], 3) for name in ("weeds_hit", "ground")
        }
        print(json.dumps(result | {"split": split} | score | ratios), flush=True)


def curve(arguments: argparse.Namespace, splits: dict[str, list[LabelledImage]]) -> None:
    import torch

    from weed_tools.teach.footage import JPEG_QUALITY
    from weed_training.drive.machine import make_machine
    from weed_training.drive.strip import Strip
    from weed_training.teaching.head import Head, Seen
    from weed_training.teaching.labelling import Painting
    from weed_training.teaching.leaves import LeafFinder
    from weed_training.teaching.teacher import DEFAULT_TEACHER, Teacher

    teacher, leaves = Teacher(DEFAULT_TEACHER, torch.device("cpu")), LeafFinder()

    def look(image: LabelledImage) -> Seen:
        """At the picture as a lesson stores it."""
        jpeg = cv2.imencode(".jpg", read_image(image.path), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        return Seen(teacher(picture := np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)), leaves(picture))

    crop, by_name = arguments.crop, {image.path.name: image for image in splits["train"]}
    weedy = [image for image in splits["val"] if any(plant.name != crop for plant in image.plants)]
    frames = spread(weedy, CURVE_FRAMES)
    size, machine = (frames[0].width, frames[0].height), make_machine("", arguments.width)
    truth, seen = Strip(frames, [crop], size, machine), list(map(look, frames))
    clicked: dict[str, Seen] = {}
    for count in arguments.curve:
        figures = []
        for draw in arguments.draws:
            clicks = draw_clicks(splits["train"], crop, count, draw)
            spoil(clicks, arguments.wrong, draw)
            clicked |= {name: look(by_name[name]) for name in {click["file_name"] for click in clicks} - set(clicked)}
            samples = [
                clicked[c["file_name"]].sample((c["x"] + 0.5) / size[0], (c["y"] + 0.5) / size[1]) for c in clicks
            ]
            head = Head(samples, [click["label"] for click in clicks])
            labelled = [Painting(head, each).labelled(frames[0].path, *size, crop, with_doubt=False) for each in seen]
            tally, ideal = truth.tally(Strip(labelled, [crop], size, machine).ideal_spray), truth.ideal
            figures.append(
                (tally.weeds_hit / ideal.weeds_hit, tally.crop_wet, tally.ground_sprayed / ideal.ground_sprayed)
            )
        means = zip(("weeds_hit of ideal", "crop_wet", "ground of ideal"), np.mean(figures, 0).round(4), strict=True)
        print(json.dumps({"field": arguments.field.name, "clicks": count, **dict(means)}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("field", type=Path)
    parser.add_argument("--crop", required=True, help="the crop's class")
    parser.add_argument("--width", type=float, required=True, help="m of ground across a frame, for scoring")
    parser.add_argument("--scorer", type=Path, help="score_drive.py")
    parser.add_argument("--splits", nargs="+", default=["test"])
    parser.add_argument("--clicks", type=int, default=72)
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--wrong", type=float, default=0, help="share of the clicks that get another class")
    parser.add_argument("--curve", type=int, nargs="+", help="numbers of clicks")
    parser.add_argument("--options", default="", help="more for weedctl teach, in one word")
    parser.add_argument("--keep", type=Path, help="an empty folder for the models")
    arguments = parser.parse_args()
    if not (arguments.curve or arguments.scorer):
        parser.error("give --scorer or --curve")
    splits = read_sound_labels(arguments.field).splits
    if arguments.curve:
        curve(arguments, splits)
        return
    with tempfile.TemporaryDirectory() as scratch:
        for draw in arguments.draws:
            teach_and_score(arguments, splits["train"], draw, arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()
