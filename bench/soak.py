"""Runs the real nodes, armed, for a long time: do memory and latency stay flat through camera restarts and bad frames?

    python bench/soak.py SOY/test --minutes 30
    python bench/soak.py SOY/test --minutes 1 --rate 120 --size 1920 1080
    python bench/soak.py SOY/test --minutes 1 --plants 200
    python bench/soak.py SOY/test --minutes 1 --cameras 6 --own-cameras

The camera is a process of its own. In a run of ten minutes or more it is stopped and started again, in turn reliable
and best effort, and in turn at the full and at half the size. One frame in a hundred is truncated, in an unknown
encoding, or black. With --own-cameras, perception plays an uncompressed video itself, with no bad frame.
"""

from __future__ import annotations

import argparse
import itertools
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from std_srvs.srv import SetBool
from timing import megabytes_of, processor_seconds_of
from versus.cases import write_uncompressed
from vision_msgs.msg import Detection2DArray
from weed_msgs.msg import SprayerStatus

from weed_bringup.pipeline import Pipeline, private_namespace, resolve_parameters, ros_arguments
from weed_bringup.supervisor import Supervisor
from weed_core.models import load_manifest
from weed_core.resources import shipped_config
from weed_ros.boxes import read_boxes
from weed_ros.environment import use_fast_transport
from weed_ros.messages import image_message, to_stamp
from weed_ros.topics import camera_topic
from weed_tools.sources import Source

SPEED = 1.0  # m/s
VIEW_WIDTH = 1.1  # m, as in the example rig
START_UP = 60.0  # s
ROWS = 6  # of the table
MEMORY_SLACK = 10.0  # MB that a process may gain between the second row and the last
LATENCY_SLACK = 1.5  # times the second row's median


def looped_ground(options: argparse.Namespace, width: int, height: int, count: int) -> np.ndarray:
    """A loop, driven over again and again: it ends with its first frame."""
    if options.plants:
        from crowded import crowded_frames

        frames = crowded_frames(options.source, options.plants, width, height, count)
    else:
        pictures = itertools.islice(Source(Path(options.source)).frames(count), count)
        frames = [cv2.resize(frame.bgr, (width, height)) for frame in pictures]
    return np.vstack([*frames, frames[0]])


def write_loop(options: argparse.Namespace, path: Path) -> str:
    width, height = options.size
    ground = looped_ground(options, width, height, 12)
    count = round((len(ground) - height) / (SPEED / options.rate * width / VIEW_WIDTH))
    tops = np.linspace(len(ground) - height, 0, count, endpoint=False).round().astype(int)
    return str(write_uncompressed(path, (ground[top : top + height] for top in tops), options.size))


def camera(options: argparse.Namespace, arguments: list[str], turn: int, sent) -> None:
    use_fast_transport()
    rclpy.init(args=["--ros-args", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("camera")
    qos = qos_profile_sensor_data if turn % 2 else 1
    images = [node.create_publisher(Image, camera_topic(name, "image_raw"), qos) for name in options.names]
    infos = [node.create_publisher(CameraInfo, camera_topic(name, "camera_info"), 1) for name in options.names]
    width, height = (side // (1 + turn // 2 % 2) for side in options.size)
    ground = looped_ground(options, width, height, 16)
    truncated = Image(width=width, height=height, step=3 * width, encoding="bgr8")
    bad = itertools.cycle([truncated, Image(encoding="hsv8"), image_message(ground[:height] * 0, Header())])

    due = time.monotonic()
    for count in range(1, round(options.restart * options.rate) + 1):
        now = time.time()
        top = round(-SPEED * now * width / VIEW_WIDTH) % (len(ground) - height)
        message = image_message(ground[top : top + height], Header()) if count % 100 else next(bad)
        message.header.stamp = to_stamp(now)
        for image, info in zip(images, infos, strict=True):
            image.publish(message)
            info.publish(CameraInfo(header=message.header, width=width, height=height))
        sent.value += options.cameras
        due = max(due + 1 / options.rate, time.monotonic())
        time.sleep(max(due - time.monotonic(), 0))
    rclpy.shutdown()


class Vehicle:
    """Drives straight ahead, keeps the sprayer armed, and times the detections."""

    def __init__(self, cameras: list[str]) -> None:
        self.node = node = rclpy.create_node("vehicle")
        self.latencies: list[float] = []
        self.box_counts: list[int] = []
        self.skipped, self.status, self._started = 0, SprayerStatus(), time.time()
        self.classifier_is_up = False
        self._odometry, self._arm = node.create_publisher(Odometry, "odom", 10), node.create_client(SetBool, "arm")
        for topic in (camera_topic(name, "detections") for name in cameras):
            node.create_subscription(Detection2DArray, topic, self._on_detections, 10, raw=True)
        node.create_subscription(SprayerStatus, "sprayer_status", lambda status: setattr(self, "status", status), 1)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        node.create_timer(0.02, self._drive)
        node.create_timer(1.0, lambda: self.status.armed or self._arm.call_async(SetBool.Request(data=True)))

    def _drive(self) -> None:
        now, odometry = time.time(), Odometry()
        odometry.header.stamp = to_stamp(now)
        odometry.pose.pose.position.x, odometry.twist.twist.linear.x = SPEED * (now - self._started), SPEED
        self._odometry.publish(odometry)

    def _on_detections(self, data: bytes) -> None:
        boxes = read_boxes(data)
        self.latencies.append(1000 * (time.time() - boxes.stamp))
        self.box_counts.append(len(boxes.detections))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self.classifier_is_up |= message.status[0].name.endswith("/classifier")
        if message.status[0].name.endswith("/detector"):
            self.skipped = sum(int(pair.value) for pair in message.status[0].values if "skipped frames" in pair.key)


def soak(options: argparse.Namespace, supervisor: Supervisor, arguments: list[str]) -> bool:
    vehicle, executor, spawn = Vehicle(options.names), SingleThreadedExecutor(), multiprocessing.get_context("spawn")
    executor.add_node(vehicle.node)
    pids = [child.pid for child in supervisor.children.values()]
    sent, turns, process, rows = spawn.Value("q", 0), itertools.count(), None, []
    print(
        "minute  sent  answered  skipped so far  median ms  p99 ms  boxes  weeds sprayed  MB: perception sprayer valves"
    )
    deadline = time.monotonic() + START_UP
    while not vehicle.classifier_is_up and time.monotonic() < deadline:
        executor.spin_once()
    skipped_at_first, answered = 0, 0
    used = np.array([processor_seconds_of(pid) for pid in [*pids, os.getpid()]])
    for row in range(1, ROWS + 1):
        until = time.monotonic() + 60 * options.minutes / ROWS
        while time.monotonic() < until:
            if not options.own_cameras and (process is None or not process.is_alive()):
                process = spawn.Process(target=camera, args=(options, arguments, next(turns), sent), daemon=True)
                process.start()
            executor.spin_once()
        if any(child.poll() is not None for child in supervisor.children.values()) or not vehicle.latencies:
            print("a node has ended, or answers no more")
            return False
        median, p99 = np.percentile(vehicle.latencies, [50, 99])
        # Without shared memory, of which each new camera maps a segment.
        rows.append((median, np.array([megabytes_of(pid, "RssAnon") for pid in pids])))
        print(
            f"{row * options.minutes / ROWS:6.1f} {sent.value:5} {len(vehicle.latencies):9} {vehicle.skipped:>15} "
            f"{median:10.1f} {p99:7.1f} {np.median(vehicle.box_counts):6.0f} {vehicle.status.weeds_sprayed:14} {'':6}"
            + "".join(f"{megabytes:8.1f}" for megabytes in rows[-1][1]),
            flush=True,
        )
        skipped_at_first, answered = (
            (skipped_at_first, answered + len(vehicle.latencies)) if row > 1 else (vehicle.skipped, 0)
        )
        sent.value, vehicle.latencies, vehicle.box_counts = 0, [], []
    used = np.array([processor_seconds_of(pid) for pid in [*pids, os.getpid()]]) - used
    cores = [*used / (60 * options.minutes), processor_seconds_of(process.pid) / options.restart if process else 0]
    shares = dict(zip([*supervisor.children, "vehicle", "cameras"], cores, strict=True))
    skipped, rate = vehicle.skipped - skipped_at_first, answered / (60 * options.minutes * (ROWS - 1) / ROWS)
    print(f"after the first row: {skipped / (skipped + answered):.2%} skipped, {rate:.1f} answered a second")
    print("cores used:", ", ".join(f"{name} {share:.2f}" for name, share in shares.items()))
    print("core-ms a frame:", ", ".join(f"{name} {1000 * share / rate:.2f}" for name, share in shares.items()))
    print(f"the sprayer: {vehicle.status.state}", *vehicle.status.reasons, *vehicle.status.notes, sep="; ")
    (early_median, early_memory), (median, memory) = rows[1], rows[-1]
    return median <= LATENCY_SLACK * early_median and bool((memory <= early_memory + MEMORY_SLACK).all())


def wide_rig(cameras: list[str], folder: str) -> str:
    """The example rig, once for each camera, side by side."""
    rig = yaml.safe_load((shipped_config() / "example_rig.yaml").read_bytes())
    example, middle = rig["cameras"]["camera"], (len(cameras) - 1) / 2
    rig["cameras"] = {
        name: example | {"mount": example["mount"] | {"y": middle - place}} for place, name in enumerate(cameras)
    }
    rig["boom"]["nozzles"] *= len(cameras)
    (path := Path(folder, "rig.yaml")).write_text(yaml.safe_dump(rig))
    return str(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", help="pictures or a video of the crop")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rate", type=float, default=30, help="frames a second")
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720))
    parser.add_argument("--plants", type=int, help="fill each frame with this many labelled plants")
    parser.add_argument("--cameras", type=int, default=1, help="several fire together")
    parser.add_argument("--own-cameras", action="store_true", help="perception opens them, so no image crosses ROS")
    parser.add_argument("--model", default="soy")
    options = parser.parse_args()
    options.names = [f"camera{number}" for number in range(options.cameras)] if options.cameras > 1 else [""]
    # Seconds, so that every row has each kind of camera. A short run would spend itself on finding each new one.
    options.restart = 60 * options.minutes / (ROWS * 4 if options.minutes >= 10 else 1)

    logs = tempfile.TemporaryDirectory()
    overrides = {"sprayer": {"crop": load_manifest(options.model, "detector").crop, "log_folder": logs.name}}
    if options.own_cameras:
        loop = write_loop(options, Path(logs.name, "loop.avi"))
        overrides |= {"detector": {"sources": [loop] * options.cameras}, "source": {"rate": options.rate}}
    if options.cameras > 1:
        overrides["sprayer"] |= {"cameras": options.names, "rig": wide_rig(options.names, logs.name)}
    pipeline = Pipeline(model=options.model, namespace=private_namespace("soak"), private=True, overrides=overrides)
    arguments = ros_arguments(pipeline, resolve_parameters(pipeline))
    rclpy.init(args=["--ros-args", *arguments])
    with logs, tempfile.TemporaryFile("w+") as log, Supervisor(pipeline, log) as supervisor:
        flat = soak(options, supervisor, arguments)
        if not flat:
            log.seek(0)
            print("".join(log.readlines()[-20:]))
    print("flat" if flat else "NOT flat")
    sys.exit(not flat)


if __name__ == "__main__":
    main()
