"""The real nodes in a private namespace, wired to a pymodbus server on loopback, for the valve benchmarks."""

import copy
import os
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import get_context
from multiprocessing.managers import BaseManager
from pathlib import Path

import cv2
import rclpy

from weed_ros.environment import use_fast_transport

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT), str(ROOT / "test/support")]
from modbus_device import ModbusDevice  # noqa: E402
from ros_graph import Graph  # noqa: E402
from sprayer_drive import NO_STOPS  # noqa: E402
from spraying_rig import NOZZLES, Drive, write_rig  # noqa: E402

FRAME = ROOT.parent / "shared/data/soy/test/20230103-GX010195_00880.jpg"


class HostedDevice:
    """In a process of its own and ahead of the others, as a device has a processor of its own."""

    def __init__(self, kind):
        with suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(30))
        self._device = ModbusDevice(kind).__enter__()

    def settings(self):
        return self._device.settings(nozzle_count=NOZZLES)

    def get(self, name):
        return copy.copy(getattr(self._device, name))  # the device goes on while it is pickled

    def set(self, name, value):
        setattr(self._device, name, value)


class Host(BaseManager):
    pass


Host.register("Device", HostedDevice)


class LiveRig:
    def __init__(self, graph, device, drive):
        self.graph, self.device, self.drive = graph, device, drive
        self.rig_file = write_rig(graph.folder / "rig.yaml")

    def start_valves(self, **settings):
        return self.graph.start(
            "weed_sprayer.valves_node", **self.device.settings() | {"estop_topics": ["none"]} | settings
        )

    def start_sprayer(self, **settings):
        return self.graph.start("weed_sprayer.sprayer_node", rig=self.rig_file, crop_height=0.0, **NO_STOPS | settings)

    def wait(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.graph.executor.spin_once(timeout_sec=0.02)


@contextmanager
def live_rig(watchdog="wago", **drive):
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    use_fast_transport()
    with ExitStack() as stack:
        device = stack.enter_context(Host(ctx=get_context("spawn"))).Device(watchdog)
        rclpy.init(args=[])
        stack.callback(rclpy.try_shutdown)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["ROS_HOME"] = str(folder)  # for the spray log
        graph = stack.enter_context(Graph(f"/bench_{os.getpid()}", folder))
        yield LiveRig(graph, device, stack.enter_context(Drive(graph, **drive)))


def read_frame(path, size):
    image = cv2.imread(str(path))
    if image is None:
        sys.exit(f"cannot read {path}: give a picture of a crop row with --frame")
    return cv2.resize(image, size)
