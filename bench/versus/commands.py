"""`weedctl detect` and `weedctl replay` against scripts round the peer."""

import itertools
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

import cv2
from timing import in_turns, print_ratios

from versus.cases import JPEG_QUALITY, SIZES
from versus.workers import Worker, environment, module
from weed_core.models import load_manifest
from weed_detector.boxes import fit_input
from weed_ros.messages import stamp_from_nanoseconds
from weed_tools.sources import Source

FRAMES = 300


def write_folder(path, case, count):
    path.mkdir()
    pictures = [cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1] for frame in case.frames()]
    for number, picture in zip(range(count), itertools.cycle(pictures)):
        (path / f"{number}.jpg").write_bytes(picture)
    return path


def write_video(path, case, count):
    """It pans across each frame, as a drive does."""
    path.mkdir()
    video = cv2.VideoWriter(str(path / "drive.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 30, case.size)
    ground = cv2.vconcat(case.frames())
    for number in range(count):
        top = number * case.size[1] // 20 % (len(ground) - case.size[1])
        video.write(ground[top : top + case.size[1]])
    video.release()
    return path / "drive.mp4"


def write_images_bag(path, case, count):
    from drive_bag import START, write_bag

    def rows():
        for number, image in zip(range(count), itertools.cycle(case.messages())):
            image.header.stamp = stamp_from_nanoseconds(now := START + number * 10**9 // 30)
            yield "/image_raw", now, image

    return write_bag(path, rows())


def arguments_of(side, verb, source):
    if side.is_ours:
        return [verb, str(source), "--device", "cpu", "--model", side.model]
    return [{"detect": "files", "replay": "bag"}[verb], side.model, str(source)]


def seconds_from_start(side, source):
    program = [sys.executable, "-m", "weed_tools.cli"] if side.is_ours else module(side.python, "peer")
    started = time.perf_counter()
    subprocess.run(
        [*program, *arguments_of(side, "detect", source)], env=environment(), check=True, capture_output=True
    )
    return time.perf_counter() - started


def seconds_of_decoding(source, size):
    """What `weedctl detect` would take if loading a model and running it cost nothing."""
    started = time.perf_counter()
    for _ in Source(source).shrunk(partial(fit_input, size), keep_whole=False):
        pass
    return time.perf_counter() - started


def compare_commands(sides, field, folder):
    picture = write_folder(folder / "picture", field, 1)
    timed = {side.name: partial(seconds_from_start, side, picture) for side in sides}
    print_ratios("weedctl detect, one picture: from start to end", in_turns(timed, rounds=3))
    sized = [field._replace(size=size) for size in (SIZES[0], field.size, SIZES[-1])]
    jobs = [
        *(("a folder", "detect", write_folder, case) for case in sized),
        *(("a video", "detect", write_video, case) for case in sized),
        ("a raw bag", "replay", write_images_bag, field),
        ("a JPEG bag", "replay", write_images_bag, field._replace(encoding="jpeg")),
    ]
    input_size = load_manifest(sides[0].model, "detector").input_size
    with ExitStack() as stack:
        runners = {
            s: stack.enter_context(Worker(module(s.python, "runner", "ours" if s.is_ours else "peer"))) for s in sides
        }
        for title, verb, write, case in jobs:
            source = write(folder / "input", case, FRAMES)
            timed = {s.name: partial(one.ask, arguments=arguments_of(s, verb, source)) for s, one in runners.items()}
            timed["our decoding alone"] = partial(seconds_of_decoding, source, input_size)
            print_ratios(
                f"weedctl {verb}, {title} of {FRAMES} frames, {case}: after imports", in_turns(timed, rounds=3)
            )
            shutil.rmtree(folder / "input")
