"""Plays arrivals to the live nodes of a private pipeline, and gives them their clock.

The clock runs in real time where the nodes keep up and slows where they do not, so no frame is skipped and no
timeout falls, however busy the machine.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, NavSatFix
from std_msgs.msg import String
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray
from weed_msgs.msg import ModelInfo, SprayCommand, SprayerStatus, ValveStatus

from weed_core.errors import WeedError
from weed_ros.environment import use_fast_transport
from weed_ros.messages import stamp_from_nanoseconds, to_nanoseconds
from weed_ros.qos import LATCHED
from weed_ros.topics import camera_topic
from weed_tools.bags.bag import Message
from weed_tools.listening import tool_node
from weed_tools.replay.timeline import CAMERA_INFO, FIX, IMAGE, LONGEST_PAUSE, ODOM, TF_STATIC, Arrival

MS = 10**6  # ns
TICK = 0.005  # s of real time between two readings of the clock
# How far the clock may run ahead of what each node last showed that it knew.
SPRAYER_LEAD, VALVES_LEAD, DETECTOR_LEAD = 40 * MS, 70 * MS, 80 * MS
SPRAYER_LAG = 15 * MS  # a stamp further ahead of the sprayer's clock would be in its future
SLOWEST = 0.05  # of real time
START_PATIENCE, PATIENCE, FRAME_PATIENCE = 180.0, 60.0, 20.0  # s


def player_node(ros_arguments: list[str]) -> AbstractContextManager[Node]:
    use_fast_transport()
    return tool_node("player", ros_arguments)


class Player:
    """`image_types` is by camera. `poll` is called all the while, and may raise to end the play."""

    def __init__(
        self,
        node: Node,
        image_types: Mapping[str, Any],
        poll: Callable[[], None] = lambda: None,
        odometry_type: Any = Odometry,
    ) -> None:
        """`odometry_type` is None where the sprayer hears none."""
        self._node, self._poll = node, poll
        self.frames = self.answered = 0
        self.on_detections: Callable[[str, bytes, float], None] = lambda camera, data, seconds: None
        self.on_valves: Callable[[Any], None] = lambda status: None
        self.status: Any = None
        self.rate = 1.0
        self._now = self._sprayer_time = self._valves_time = 0
        self._ticked_at, self._held = time.monotonic(), False
        self._unanswered: dict[str, tuple[int, float]] = {}  # by camera: its arrival's time, and the real one
        self._unreadable: set[str] = set()
        self._announced = False
        self._arming: Any = None

        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._publishers = {
            ("", FIX): node.create_publisher(NavSatFix, FIX, 10),
            ("", TF_STATIC): node.create_publisher(TFMessage, TF_STATIC, LATCHED),
        }
        if odometry_type:
            self._publishers["", ODOM] = node.create_publisher(odometry_type, ODOM, 50)
        for camera, image_type in image_types.items():
            self._add_camera(camera, image_type)
        node.create_subscription(SprayCommand, "spray_command", self._on_command, 1)
        node.create_subscription(ValveStatus, "valve_status", self._on_valves, 50)
        node.create_subscription(SprayerStatus, "sprayer_status", lambda status: setattr(self, "status", status), 1)
        node.create_subscription(ModelInfo, "detector_info", lambda _: setattr(self, "_announced", True), LATCHED)
        self._arm = node.create_client(SetBool, "arm")

    def play(self, arrivals: Iterable[Arrival]) -> None:
        for arrival in arrivals:
            self._play(arrival)
        self._wait(lambda: not self._unanswered, "the detector")
        self._ask_to_arm(False)
        end = self._now + 2 * VALVES_LEAD
        self._wait(lambda: self._valves_time >= end or not self.frames, "the valves")

    def _play(self, arrival: Arrival) -> None:
        if not self._now:
            self._start(arrival.time)
        elif abs(arrival.time - self._now) > LONGEST_PAUSE // 2:
            self._leap(arrival.time)
        self._wait(lambda: self._sprayer_time >= arrival.time - SPRAYER_LAG, "the sprayer and the valves")
        if arrival.topic == IMAGE:
            self._wait(lambda: arrival.camera not in self._unanswered, "the detector")
            self._unanswered[arrival.camera] = arrival.time, time.monotonic()
            self.frames += 1
        message = arrival.message.data if isinstance(arrival.message, Message) else arrival.message
        self._publishers[arrival.camera, arrival.topic].publish(message)
        if not self.status.armed and (self._arming is None or self._arming.done()):
            self._arming = self._arm.call_async(SetBool.Request(data=True))

    def _add_camera(self, camera: str, image_type: Any) -> None:
        node = self._node
        self._publishers[camera, IMAGE] = node.create_publisher(image_type, camera_topic(camera, IMAGE), 2)
        self._publishers[camera, CAMERA_INFO] = node.create_publisher(CameraInfo, camera_topic(camera, CAMERA_INFO), 2)

        def on_detections(data: bytes) -> None:
            if sent := self._unanswered.pop(camera, None):
                self.answered += 1
                self.on_detections(camera, data, time.monotonic() - sent[1])

        def on_fault(fault: Any) -> None:
            (self._unreadable.add if fault.data == "unreadable" else self._unreadable.discard)(camera)

        node.create_subscription(Detection2DArray, camera_topic(camera, "detections"), on_detections, 10, raw=True)
        node.create_subscription(String, camera_topic(camera, "image_fault"), on_fault, LATCHED)

    def _start(self, first: int) -> None:
        """Until every node is up and the sprayer is armed, the clock stands at the first arrival."""
        self._now, self.rate = max(first, 1), 0.0
        heard = [publisher for (_, topic), publisher in self._publishers.items() if topic in (IMAGE, CAMERA_INFO, ODOM)]
        self._wait(
            lambda: (
                self._announced
                and self.status is not None
                and min(self._sprayer_time, self._valves_time) >= self._now - MS
                and all(publisher.get_subscription_count() for publisher in heard)
                and self._arm.service_is_ready()
            ),
            "the nodes",
            START_PATIENCE,
        )
        # The sprayer may not have heard the detector yet.
        deadline = time.monotonic() + FRAME_PATIENCE
        while not (answer := self._ask_to_arm(True)).success:
            if time.monotonic() > deadline:
                raise WeedError(f"the sprayer would not arm: {answer.message}")
            self._pause(0.1)
        self.rate = 0.3  # the valves node takes a moment to learn how fast the clock runs

    def _leap(self, to: int) -> None:
        """Over a long silence, or back to where a looped bag begins again."""
        self._wait(lambda: not self._unanswered, "the detector")
        rate, self.rate, self._now = self.rate, 0.0, max(to, 1)
        self._wait(
            lambda: max(abs(heard - self._now) for heard in (self._sprayer_time, self._valves_time)) < MS, "the nodes"
        )
        self.rate = rate

    def _ask_to_arm(self, armed: bool) -> Any:
        """An answer is lost if the sprayer has not yet discovered us, so ask again now and then."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            answer = self._arm.call_async(SetBool.Request(data=armed))
            self._pause(2.0, answer.done)
            if answer.done():
                return answer.result()
        raise WeedError("the sprayer does not answer")

    def _pause(self, seconds: float, unless: Callable[[], bool] = lambda: False) -> None:
        end = time.monotonic() + seconds
        self._wait(lambda: time.monotonic() >= end or unless(), "")

    def _wait(self, condition: Callable[[], bool], whom: str, patience: float = PATIENCE) -> None:
        deadline = time.monotonic() + patience
        while not condition():
            if time.monotonic() >= self._ticked_at + TICK:
                self._tick()
                self._poll()
                if self._ticked_at > deadline:
                    raise WeedError(f"gave up after waiting {patience:.0f} s for {whom}")
            self._node.executor.spin_once(timeout_sec=max(self._ticked_at + TICK - time.monotonic(), 0.0))

    def _tick(self) -> None:
        real = time.monotonic()
        elapsed, self._ticked_at = real - self._ticked_at, real
        # An unreadable frame is never answered.
        for camera, (_, sent) in list(self._unanswered.items()):
            if real - sent > (0.3 if camera in self._unreadable else FRAME_PATIENCE):
                del self._unanswered[camera]
        if self.rate:
            limits = [self._sprayer_time + SPRAYER_LEAD, self._valves_time + VALVES_LEAD]
            limit = min(limits + [sent + DETECTOR_LEAD for sent, _ in self._unanswered.values()])
            wanted = self._now + round(min(elapsed, 4 * TICK) * self.rate * 1e9)
            # The valves time their pulses by the clock's recent pace, so a steady slow clock beats one that halts.
            if wanted > limit and not self._held:
                self.rate = max(0.8 * self.rate, SLOWEST)
            self._held, self.rate = wanted > limit, min(self.rate * (1 + 0.3 * min(elapsed, 4 * TICK)), 1.0)
            self._now = max(min(wanted, limit), self._now)
        self._clock.publish(Clock(clock=stamp_from_nanoseconds(self._now)))

    def _on_command(self, command: Any) -> None:
        self._sprayer_time = to_nanoseconds(command.header.stamp)

    def _on_valves(self, status: Any) -> None:
        self._valves_time = to_nanoseconds(status.header.stamp)
        self.on_valves(status)
