"""A camera that perception opens itself, against a camera node and the baseline node on our transport.

Both play one uncompressed video. A frame is stamped when it has been read, which stands for its arrival from a driver.
"""

import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from timing import in_turns, print_ratios
from vision_msgs.msg import Detection2DArray

from versus.cases import write_uncompressed
from versus.workers import environment, module
from weed_bringup.parameter_file import parameter_sections
from weed_bringup.pipeline import private_namespace
from weed_ros.boxes import read_boxes
from weed_ros.environment import fast_transport_variables

FRAMES, SETTLING_FRAMES = 45, 10
START_UP = 120.0  # s


class Graph:
    """Its processes are held still between its turns."""

    def __init__(self, stack, *commands):
        namespace = private_namespace("versus")
        self._seconds, self._executor = [], SingleThreadedExecutor()
        self._executor.add_node(node := rclpy.create_node("listener", namespace=namespace))
        node.create_subscription(Detection2DArray, "detections", self._hear, 10, raw=True)
        self._processes = []
        for command in commands:
            command = [*command, "--ros-args", "-r", f"__ns:={namespace}", "--log-level", "error"]
            variables = environment() | fast_transport_variables() | {"OPENBLAS_NUM_THREADS": "1"}
            self._processes.append(
                stack.enter_context(subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL))
            )
        stack.callback(self._signal, signal.SIGCONT)
        stack.callback(self._signal, signal.SIGTERM)
        self.measure()

    def measure(self):
        self._signal(signal.SIGCONT)
        self._seconds, deadline = [], time.monotonic() + START_UP
        while len(self._seconds) < SETTLING_FRAMES + FRAMES:
            if time.monotonic() > deadline or any(process.poll() is not None for process in self._processes):
                raise TimeoutError("the node does not answer")
            self._executor.spin_once(1)
        self._signal(signal.SIGSTOP)
        return self._seconds[SETTLING_FRAMES:]

    def _hear(self, data):
        self._seconds.append(time.time() - read_boxes(data).stamp)

    def _signal(self, number):
        for process in self._processes:
            process.send_signal(number)


def compare_own_camera(sides, case, folder):
    ours, peer = sides
    ground, height = np.vstack(case.frames()), case.size[1]
    frames = (ground[top : top + height] for top in range(len(ground) - height, 0, -height // 18))
    video = write_uncompressed(folder / "camera.avi", frames, case.size)
    perception = [sys.executable, "-m", "weed_bringup.perception", "--ros-args"]
    detector = {"sources": [str(video)], "model": ours.model, "device": "cpu"}
    parameters = parameter_sections({"detector": detector, "classifier": {"device": "cpu"}})
    (file := folder / "own_camera.yaml").write_text(json.dumps(parameters))
    perception += ["--params-file", file]
    camera = [sys.executable, "-m", "weed_bringup.source_node", "--ros-args", "-p", f"source:={video}"]
    rclpy.init()
    with ExitStack() as stack:
        stack.callback(rclpy.shutdown)
        graphs = {
            f"{ours.name}, its own camera": Graph(stack, perception),
            f"{peer.name}, a camera node": Graph(stack, camera, module(peer.python, "peer", "node", peer.model)),
        }
        seconds = in_turns({name: graph.measure for name, graph in graphs.items()})
    print_ratios(f"{case}: from the driver to detections", {name: np.median(s, 1) for name, s in seconds.items()})
    print_ratios("the 99th percentile of all rounds", {name: np.percentile(s, [99]) for name, s in seconds.items()})
