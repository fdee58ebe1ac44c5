"""How closely a Modbus server's coils follow the sprayer's plan, alone and beside the detector.

python bench/valve_timing.py
"""

import argparse
import itertools
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
from live_rig import FRAME, live_rig, read_frame
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from weed_ros.messages import image_message, to_seconds, to_stamp


def scattered_weeds(near, far):
    """Ten a square metre, 2 to 10 cm across."""
    metres = range(int(near), int(far) + 1)
    weeds = np.vstack([np.random.default_rng(x).uniform([x, -0.5, 0.01], [x + 1, 0.5, 0.05], (10, 3)) for x in metres])
    return weeds[(weeds[:, 0] > near) & (weeds[:, 0] < far)]


def planned_edges(commands):
    """{(nozzle, opens): times}, where each command is the plan from its stamp until the next one's or its expiry."""
    spans = defaultdict(list)
    for command, following in itertools.pairwise(commands):
        stamp = to_seconds(command.header.stamp)
        until = min(to_seconds(following.header.stamp), stamp + command.lifetime)
        for nozzle, opens, closes in zip(command.nozzle, command.open_at, command.close_at, strict=True):
            start, end = stamp + max(opens, 0), min(stamp + closes, until)
            if start < end and spans[nozzle] and start - spans[nozzle][-1][1] < 1e-5:
                spans[nozzle][-1][1] = end
            elif start < end:
                spans[nozzle].append([start, end])
    return {(nozzle, side == 0): [span[side] for span in each] for nozzle, each in spans.items() for side in (0, 1)}


def errors_ms(commands, edges, start, end):
    """From each planned edge to the nearest real one of its coil and direction, and how many real ones there were."""
    real = defaultdict(list)
    for edge in edges:
        real[edge.coil, edge.on].append(edge.time)
    errors = [
        np.abs(np.array([*real[key], np.inf]) - planned).min()
        for key, times in planned_edges(commands).items()
        for planned in times
        if start < planned < end
    ]
    return 1000 * np.array(errors), sum(start < edge.time < end for edge in edges)


@contextmanager
def detector_running(rig, frame):
    """The perception process on 1080p frames at 30 Hz, on topics of its own, so that the plan stays the same."""
    remaps = {"__ns": f"{rig.graph.namespace}/load"}
    child = rig.graph.start("weed_bringup.perception", remaps=remaps, detector={"device": "cpu"})
    images = rig.graph.publisher(Image, "load/image_raw", 1)
    results = rig.graph.collect(Detection2DArray, "load/detections", raw=True)
    picture = read_frame(frame, (1920, 1080))
    messages = itertools.cycle([image_message(np.roll(picture, 200 * step, axis=0), Header()) for step in range(2)])
    done = threading.Event()

    def camera():
        while not done.wait(-time.time() % (1 / 30)):
            message = next(messages)
            message.header.stamp = to_stamp(time.time())
            images.publish(message)

    thread = threading.Thread(target=camera)
    thread.start()
    try:
        rig.graph.until(lambda: len(results) > 30)
        yield results
    finally:
        done.set()
        thread.join()
        child.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="for each row")
    parser.add_argument("--frame", type=Path, default=FRAME)
    options = parser.parse_args()
    print("| Detector | Real-time priority | Planned edges | Real edges | Median | 99th percentile | Worst |")
    print("| --- " * 7 + "|")
    with live_rig(plants=scattered_weeds, speed=2.0) as rig:
        rig.start_sprayer(crop="soy")
        for priority in (20, 0):
            valves = rig.start_valves(realtime_priority=priority)
            rig.graph.until(lambda valves=valves: "modbus_tcp" in valves.output)
            granted = "yes" if priority and "real-time priority" not in valves.output else "no"
            for loaded in (False, True):
                with detector_running(rig, options.frame) if loaded else nullcontext([]) as results:
                    rig.wait(1)
                    rig.drive.arm()
                    start, frames = time.time(), len(results)
                    rig.wait(options.seconds)
                    end, frames = time.time(), len(results) - frames
                    rig.wait(0.3)
                    errors, real = errors_ms(rig.drive.commands, rig.device.get("edges"), start, end)
                detector = f"{frames / options.seconds:.0f} frames/s" if loaded else "off"
                figures = " | ".join(f"{value:.2f} ms" for value in np.percentile(errors, [50, 99, 100]))
                print(f"| {detector} | {granted} | {len(errors)} | {real} | {figures} |", flush=True)
            valves.close()


if __name__ == "__main__":
    main()
