"""Training against Ultralytics YOLO26n, in turn on the same cores and labels: whole time, and test scores."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from timing import processor
from versus.peer_environment import add_options, peer_python
from versus.python import accuracy, as_text
from versus.workers import Worker, environment, module

from weed_core.detections import LABELS
from weed_training.detector.scoring import true_detections
from weed_training.input_size import default_input_size
from weed_training.labels.reader import read_sound_labels


def write_for_peer(labels, crop, folder):
    """The training and validation splits in Ultralytics' layout, with crop and weed as the classes."""
    for split in ("train", "val"):
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        for number, image in enumerate(labels.splits[split]):
            shutil.copy(image.path, folder / "images" / split / f"{number}{image.path.suffix}")
            plants = true_detections(image, [crop])
            low, high = np.hsplit(plants.xyxy / ([image.width, image.height] * 2), 2)
            rows = np.column_stack([[LABELS.index(label) for label in plants.labels], (low + high) / 2, high - low])
            np.savetxt(folder / "labels" / split / f"{number}.txt", rows, "%g")
    description = {"path": str(folder), "train": "images/train", "val": "images/val", "names": list(LABELS)}
    (folder / "data.yaml").write_text(yaml.safe_dump(description))
    return folder / "data.yaml"


def report(name, training, contender, images, crop):
    started = time.perf_counter()
    subprocess.run(training, env=environment(), stdout=sys.stderr, check=True)
    minutes = (time.perf_counter() - started) / 60
    with Worker(contender) as trained:
        print(f"  {name:<32}{minutes:5.1f} min  {as_text(accuracy(trained, images, crop))}", flush=True)
    return minutes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="labels with train, val and test splits")
    parser.add_argument("--crop", required=True)
    parser.add_argument(
        "--minutes", type=float, nargs="+", help="a run of ours for each; default: a fifth of the peer's time"
    )
    parser.add_argument("--peer-epochs", type=int, default=50)
    add_options(parser)
    arguments = parser.parse_args()
    python, labels, crop = peer_python(arguments), read_sound_labels(arguments.data), arguments.crop
    test, side = labels.splits["test"], max(default_input_size(*labels.usual_size))
    print(processor())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        data = write_for_peer(labels, crop, folder / "data")
        training = module(python, "peer_training", data, side, arguments.peer_epochs, folder / "peer")
        contender = module(python, "contender", "peer", folder / "peer" / "weights" / "best.pt", side)
        theirs = report(f"YOLO26n, {arguments.peer_epochs} epochs, PyTorch", training, contender, test, crop)
        for minutes in arguments.minutes or [round(0.2 * theirs, 1)]:
            out = folder / f"ours-{minutes}"
            options = ["--crop", crop, "--out", out, "--minutes", str(minutes), "--device", "cpu"]
            training = [sys.executable, "-m", "weed_tools.cli", "train", "detector", arguments.data, *options]
            report(
                f"ours, --minutes {minutes:g}, INT8",
                training,
                module(sys.executable, "contender", "ours", out),
                test,
                crop,
            )


if __name__ == "__main__":
    main()
