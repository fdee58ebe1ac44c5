"""Our detector against Ultralytics YOLO26n, in turns on the same frames.

In Python, as commands and in the live graph.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import processor
from versus.cases import DISTINCT_FRAMES, Case, Side, crowded_cases
from versus.commands import compare_commands
from versus.live import compare_live
from versus.own_camera import compare_own_camera
from versus.peer_environment import add_options, peer_python
from versus.python import compare_on_one_core, compare_python

from weed_training.labels.reader import read_sound_labels

PARTS = ["python", "one-core", "commands", "own-camera", "live", "live-sweep"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", type=Path, help="the folder of the peer's weights: NAME.pt and NAME_openvino_model")
    parser.add_argument("frames", type=Path, help="labelled soy frames")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--plot", type=Path, help="where to draw accuracy against latency")
    parser.add_argument("--model", default="soy", help="ours, for the same crop")
    add_options(parser)
    arguments = parser.parse_args()
    python = peer_python(arguments)
    sides = [
        Side("soy, OpenVINO INT8", sys.executable, arguments.model),
        Side("YOLO26n, OpenVINO INT8", python, str(next(arguments.peer.glob("*_openvino_model")))),
        Side("YOLO26n, PyTorch", python, str(next(arguments.peer.glob("*.pt")))),
    ]
    images = read_sound_labels(arguments.frames).images
    field = Case("field frames", [str(image.path) for image in images[:: len(images) // DISTINCT_FRAMES + 1]])
    print(processor())
    with tempfile.TemporaryDirectory() as scratch:
        crowded = list(crowded_cases(arguments.frames, Path(scratch)))
        if "python" in arguments.only:
            paper = Side("soy-paper, OpenVINO INT8", sys.executable, "soy-paper")
            compare_python([*sides, paper], field, crowded, images, arguments.plot)
        if "one-core" in arguments.only:
            compare_on_one_core(sides[:2], field)
        if "own-camera" in arguments.only:
            compare_own_camera(sides[:2], field, Path(scratch))
        if "commands" in arguments.only:
            compare_commands(sides[:2], field, Path(scratch))
        if {"live", "live-sweep"} & set(arguments.only):
            compare_live(sides, field, crowded, "live-sweep" in arguments.only)


if __name__ == "__main__":
    main()
