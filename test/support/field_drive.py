"""Drives a pipeline that was started in a test's namespace over painted ground."""

import os
import signal
import time
from pathlib import Path

import yaml
from camera_frames import encode, painted_ground
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2DArray
from weed_msgs.msg import SprayCommand, SprayerStatus, ValveStatus

from weed_ros.boxes import read_boxes

WIDTH, HEIGHT, FOCAL = 640, 360, 582.0  # px; from the example rig's 1 m, the camera sees 1.1 m across
SPEED = 0.5  # m/s
LOOP = 8 * HEIGHT  # px after which the ground repeats


def write_parameters(path):
    """Fallow mode and a low threshold make any weights spray; long timeouts suit a busy machine."""
    sections = {
        "detector": {"threshold": 0.05, "device": "cpu"},
        "sprayer": {"mode": "fallow", "image_timeout": 5, "odometry_timeout": 2, "valves_timeout": 5},
    }
    path.write_text(yaml.safe_dump({node: {"ros__parameters": values} for node, values in sections.items()}))
    return path


class Drive:
    def __init__(self, graph, image="image_raw", camera_info="camera_info", odom="odom"):
        self.graph, self.started = graph, time.time()
        self.ground = painted_ground(WIDTH, LOOP, plants=40)
        self.images = graph.publisher(Image, image, 1)
        self.infos, self.odometry = graph.publisher(CameraInfo, camera_info), graph.publisher(Odometry, odom)
        self.detections = graph.collect(Detection2DArray, "detections", raw=True)
        self.commands = graph.collect(SprayCommand, "spray_command")
        self.statuses = graph.collect(SprayerStatus, "sprayer_status")
        self.valves = graph.collect(ValveStatus, "valve_status")
        graph.node.create_timer(0.05, self._step)

    def _step(self):
        now = self.graph.node.get_clock().now()
        travelled = SPEED * (now.nanoseconds * 1e-9 - self.started)
        odometry = Odometry(child_frame_id="base_link")
        odometry.header.stamp, odometry.header.frame_id = now.to_msg(), "odom"
        odometry.pose.pose.position.x, odometry.twist.twist.linear.x = travelled, SPEED
        self.odometry.publish(odometry)
        top = -round(travelled * FOCAL)
        image = encode(self.ground.take(range(top, top + HEIGHT), 0, mode="wrap"), stamp=now.to_msg())
        k = [FOCAL, 0.0, (WIDTH - 1) / 2, 0.0, FOCAL, (HEIGHT - 1) / 2, 0.0, 0.0, 1.0]
        self.infos.publish(CameraInfo(header=image.header, width=WIDTH, height=HEIGHT, k=k))
        self.images.publish(image)

    def spray(self):
        """Returns once boxes have become commands, and those have opened a valve."""
        graph = self.graph
        graph.until(lambda: self.detections and len(read_boxes(self.detections[-1]).detections))
        graph.until(lambda: self.valves and self.valves[-1].ready)
        graph.until(lambda: graph.call(SetBool, "arm", data=True).success)
        graph.until(lambda: any(len(command.nozzle) for command in self.commands))
        graph.until(lambda: any(any(status.switched_open) for status in self.valves))

    def crash_the_sprayer(self, parent):
        """Returns the first status of its successor."""
        victim = next(pid for pid, command in children(parent).items() if "sprayer_node" in command)
        os.kill(victim, signal.SIGKILL)
        self.graph.until(lambda: victim not in children(parent))
        killed_at = time.time()

        def successor():
            stamps = ((status, status.header.stamp) for status in self.statuses)
            return next((status for status, at in stamps if at.sec + at.nanosec * 1e-9 > killed_at), None)

        return self.graph.until(successor)


def children(parent):
    """Command lines by process id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if int((folder / "stat").read_text().rpartition(")")[2].split()[1]) == parent:
                found[int(folder.name)] = (folder / "cmdline").read_text()
        except OSError:
            continue
    return found


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
