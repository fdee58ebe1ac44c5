"""A vehicle on a straight drive, as the sprayer hears it, with the real sprayer and valves processes beside it."""

import threading
import time
from contextlib import contextmanager

import numpy as np
import yaml
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Empty, Header
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2DArray
from weed_msgs.msg import ModelInfo, SprayCommand, SprayerStatus

from weed_core.detections import Detections
from weed_ros.boxes import write_boxes, write_detections
from weed_ros.messages import image_message, to_stamp
from weed_ros.qos import LATCHED
from weed_ros.topics import camera_topic
from weed_sprayer.geometry.rig import example_rig_path

WIDTH, HEIGHT = 864, 486
PIXELS_A_METRE = WIDTH / 1.1  # from 1 m up
CAMERA_X = 0.8
NOZZLES = 25


def lanes_of_weeds(near, far):
    """(x, y, radius) of weeds before nozzles 2, 7, 17 and 22, so close together that some valve is always open."""
    return [
        (0.06 * row, (0.4, -0.2, 0.2, -0.4)[row % 4], 0.045) for row in range(int(near / 0.06), int(far / 0.06) + 1)
    ]


@contextmanager
def changed(thing, name, value):
    before = getattr(thing, name)
    setattr(thing, name, value)
    try:
        yield
    finally:
        setattr(thing, name, before)


def write_rig(path, **sections):
    path.write_text(yaml.safe_dump(yaml.safe_load(example_rig_path().read_text()) | {"example": False} | sections))
    return str(path)


class Camera:
    """Looks straight down. It publishes a detector's output, or `picture`s for a real detector."""

    def __init__(self, graph, name, y):
        self.y = y
        self.frame = f"{name or 'camera'}_optical"
        self.topic = lambda topic: camera_topic(name, topic)
        self.info = graph.publisher(CameraInfo, self.topic("camera_info"))
        self.detections = self.images = self.masks = self.species = None
        self.picture = self.mask = self.species_name = None
        self.focal, self.stamp_error, self.silent = PIXELS_A_METRE, 0.0, False

    def show(self, graph, frame):
        """Publish this picture, rolling by at the vehicle's speed."""
        self.images = graph.publisher(Image, self.topic("image_raw"), 1)
        self.picture = lambda travelled: np.roll(frame, round(travelled * PIXELS_A_METRE), axis=0)
        self.silent = False

    def publish(self, now, travelled, plants):
        if self.silent:
            return
        header = Header(stamp=to_stamp(now + self.stamp_error), frame_id=self.frame)
        k = [self.focal, 0.0, (WIDTH - 1) / 2, 0.0, self.focal, (HEIGHT - 1) / 2, 0.0, 0.0, 1.0]
        self.info.publish(CameraInfo(header=header, width=WIDTH, height=HEIGHT, k=k))
        if self.picture:
            self.images.publish(image_message(self.picture(travelled), header))
            return
        x, y, radius = np.reshape(plants(travelled + CAMERA_X - 0.25, travelled + CAMERA_X + 0.25), (-1, 3)).T
        centres = np.column_stack([self.y - y, travelled + CAMERA_X - x]) * PIXELS_A_METRE + [WIDTH / 2, HEIGHT / 2]
        half = radius[:, None] * PIXELS_A_METRE
        xyxy = np.hstack([centres - half, centres + half])[
            ((centres > half) & (centres < [WIDTH, HEIGHT] - half)).all(1)
        ]
        found = Detections(xyxy.astype(np.float32), np.full(len(xyxy), 0.9, np.float32), np.full(len(xyxy), "weed"))
        nanoseconds = header.stamp.sec * 10**9 + header.stamp.nanosec
        self.detections.publish(write_detections(nanoseconds, self.frame, found))
        if self.mask is not None:  # after its boxes, as the network may deliver it
            self.masks.publish(image_message(self.mask, header))
        if self.species_name:
            self.species.publish(write_boxes(nanoseconds, self.frame, xyxy, [[(self.species_name, 0.9)]] * len(xyxy)))


class Drive:
    """Publishes from a thread of its own. Set its attributes, and its cameras', to plant faults."""

    def __init__(self, graph, cameras=None, plants=lanes_of_weeds, speed=1.0, real_detector=False):
        self.graph, self.plants, self.speed = graph, plants, speed
        self.travelled = self.odometry_stamp_error = self.pose_error = self.heading_error = 0.0
        self.odometry_on = self.heartbeat_on = self.orientation_valid = True
        self.pose_frozen, self._x = False, 0.0
        self.cameras = {name: Camera(graph, name, y) for name, y in (cameras or {"": 0.0}).items()}
        if real_detector:
            self.cameras[""].silent = True  # until it is given a picture
        else:
            self.announcer = graph.publisher(ModelInfo, "detector_info", LATCHED)
            self.announcer.publish(ModelInfo(crop="soy"))
            for camera in self.cameras.values():
                camera.detections = graph.publisher(Detection2DArray, camera.topic("detections"))
        self._odometry = graph.publisher(Odometry, "odom")
        self._heartbeat = graph.publisher(Empty, "heartbeat")
        self._statuses = graph.collect(SprayerStatus, "sprayer_status")
        self.commands = graph.collect(SprayCommand, "spray_command", 1000)
        self.arm_client = graph.node.create_client(SetBool, "arm")
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    @property
    def status(self):
        return self._statuses[-1] if self._statuses else SprayerStatus()

    def says(self, text):
        return any(text in line for line in [*self.status.reasons, *self.status.notes])

    def request_arm(self, armed=True):
        return self.graph.call(SetBool, "arm", data=armed)

    def arm(self):
        """Waits until the sprayer agrees, and sprays."""
        asked = []

        def answered():  # one sent to a killed sprayer never is
            return not asked or asked[-1][0].done() or time.monotonic() - asked[-1][1] > 2

        def ask():
            if not self.status.armed and answered():
                asked.append((self.arm_client.call_async(SetBool.Request(data=True)), time.monotonic()))

        self._statuses.clear()
        self.graph.until(lambda: self.status.state == "spraying" and answered(), ask)

    def wait_for_commands(self, count):
        """The next commands."""
        start = len(self.commands)
        self.graph.until(lambda: len(self.commands) >= start + count)
        return self.commands[start:]

    def _run(self):
        last, next_odometry, next_frame = time.time(), 0.0, 0.0
        while not self._done.wait(min(next_odometry, next_frame) - time.time()):
            now = time.time()
            self.travelled += self.speed * (now - last)
            last = now
            if now >= next_odometry:
                next_odometry = max(next_odometry + 0.02, now)
                self._publish_odometry(now)
            if now >= next_frame:
                next_frame = max(next_frame + 1 / 30, now + 0.01)
                for camera in self.cameras.values():
                    camera.publish(now, self.travelled, self.plants)

    def _publish_odometry(self, now):
        if self.heartbeat_on:
            self._heartbeat.publish(Empty())
        if self.odometry_on:
            header = Header(stamp=to_stamp(now + self.odometry_stamp_error), frame_id="odom")
            message = Odometry(header=header, child_frame_id="base_link")
            self._x = self._x if self.pose_frozen else self.travelled + self.pose_error
            message.pose.pose.position.x, message.twist.twist.linear.x = self._x, self.speed
            turn = self.orientation_valid * np.exp(0.5j * self.heading_error).item()
            message.pose.pose.orientation.w, message.pose.pose.orientation.z = turn.real, turn.imag
            self._odometry.publish(message)
