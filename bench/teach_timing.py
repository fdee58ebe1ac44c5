"""Times `weedctl teach` on a 1080p video, by the requests that its page makes, with an empty cache.

    python bench/teach_timing.py FIELD --crop CLASS [--minutes 5] [--no-model]

The video slides along FIELD's training pictures at 30 Hz, and the clicks come from their labels, one a second.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import cv2
import numpy as np
import psutil
from huggingface_hub.constants import HF_HOME
from teach import CLASSES, WEEDCTL, class_map
from timing import megabytes_of

from weed_core.images import read_image
from weed_training.labels.reader import read_sound_labels
from weed_training.labels.types import LabelledImage

SIZE, RATE = (1920, 1080), 30
STEP = 61  # px a frame
CLICKS = 60


class Ground:
    def __init__(self, images: Sequence[LabelledImage], crop: str) -> None:
        self._count = len(images)
        self.pixels = lru_cache(3)(lambda n: cv2.resize(read_image(images[n].path), SIZE))
        self.classes = lru_cache(3)(lambda n: cv2.resize(class_map(images[n], crop), SIZE, interpolation=0))

    def view(self, layer: Any, frame: int) -> np.ndarray:
        number, top = divmod(frame * STEP, SIZE[1])
        return np.vstack([layer(number % self._count)[top:], layer((number + 1) % self._count)[:top]])


def measure(link: str, ground: Ground, started: float, server: psutil.Process, make: bool) -> dict[str, Any]:
    def ask(path: str, body: object = None) -> Any:
        with urlopen(link + path, None if body is None else json.dumps(body).encode()) as answer:
            return json.load(answer) if answer.headers.get_content_type() == "application/json" else answer.read()

    def cpu() -> float:
        return round(sum(server.cpu_times()[:2]), 1)

    def peak() -> int:
        return round(megabytes_of(server.pid, "VmHWM"))

    ask(f"frames/{ask('state')['offered'][0]}")
    figures: dict[str, Any] = {"first_frame_s": round(time.monotonic() - started, 1), "first_frame_cpu_s": cpu()}
    rng, delays = np.random.default_rng(0), []
    for number in range(CLICKS):
        time.sleep(1)
        state = ask("state")
        frame = state["offered"][min(number // 9, len(state["offered"]) - 1)]
        classes = ground.view(ground.classes, int(state["frames"][frame]["title"].split()[-1]))
        if len(places := np.argwhere(classes == number % 3)):
            y, x = (rng.choice(places) + 0.5) / classes.shape
            ask(f"paintings/{frame}")  # as opening it does
            clicked = time.monotonic()
            ask("click", {"frame": frame, "x": x, "y": y, "label": CLASSES[number % 3]})
            ask(f"paintings/{frame}")
            delays.append(time.monotonic() - clicked)
    figures["click_s_median_95th_worst"] = np.percentile(delays, [50, 95, 100]).round(3).tolist()
    figures["clicking_peak_mb"] = peak()
    if make:
        pressed, state = time.monotonic(), ask("make", {})
        while state["progress"]:
            time.sleep(1)
            state = ask("state")
        figures |= {"model_s": round(time.monotonic() - pressed), "problem": state["problem"]}
    return figures | {"cpu_s": cpu(), "peak_mb": peak()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("field", type=Path)
    parser.add_argument("--crop", required=True, help="the crop's class")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--no-model", action="store_true", help="stop before the button")
    arguments = parser.parse_args()
    ground = Ground(read_sound_labels(arguments.field).splits["train"], arguments.crop)
    with tempfile.TemporaryDirectory() as scratch:
        writer = cv2.VideoWriter(video := f"{scratch}/drive.mp4", cv2.VideoWriter.fourcc(*"mp4v"), RATE, SIZE)
        for frame in range(round(arguments.minutes * 60 * RATE)):
            writer.write(ground.view(ground.pixels, frame))
        writer.release()
        command = [WEEDCTL, "teach", video, "--crop", arguments.crop, "--out", f"{scratch}/model", "--no-browser"]
        environment = os.environ | {"XDG_CACHE_HOME": scratch, "HF_HOME": HF_HOME}
        started = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
            try:
                link = next(line for line in server.stdout or () if line.startswith("http")).strip()
                print(json.dumps(measure(link, ground, started, psutil.Process(server.pid), not arguments.no_model)))
            finally:
                server.kill()


if __name__ == "__main__":
    main()
