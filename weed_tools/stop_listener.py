"""The machine's stops, for a command that opens valves with no sprayer running."""

from __future__ import annotations

import time

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Empty

from weed_core.errors import WeedError
from weed_sprayer.ros.stop_topics import StopTopics
from weed_sprayer.safety.faults import Fault
from weed_sprayer.safety.freshness import Freshness
from weed_sprayer.safety.stops import StopInputs
from weed_sprayer.settings import Settings

DISCOVERY = 4.0  # s after which a topic that has not been heard is taken to be silent; DDS can take 2 to find one
REVIEW_PERIOD = 0.1  # s


class StopListener:
    def __init__(self, node: Node, settings: Settings) -> None:
        self._settings, self._stops = settings, StopInputs(settings)
        self._heartbeat = Freshness(Fault.NO_HEARTBEAT, Fault.NO_HEARTBEAT)
        self._executor = node.executor
        self._topics = StopTopics(node, self._stops, time.monotonic)
        node.create_timer(REVIEW_PERIOD, self._topics.review)
        node.create_subscription(
            Empty, "heartbeat", lambda _: self._heartbeat.hear(time.monotonic()), qos_profile_sensor_data
        )

    def meet_the_machine(self) -> None:
        """Listen until every stop has had its say, and raise if one of them forbids spraying."""
        end = time.monotonic() + DISCOVERY
        while time.monotonic() < end and self._awaited() and not self._stops.emergency:
            self._executor.spin_once(timeout_sec=REVIEW_PERIOD)
        self._topics.review()
        self.wait(0)

    def wait(self, seconds: float) -> None:
        """Raises as soon as something says stop. The job then ends: nobody expects spray when a stop is released."""
        end = time.monotonic() + seconds
        for _ in range(2 * len(self._stops.switches) + 2):  # what arrived meanwhile, one callback a turn
            self._executor.spin_once(timeout_sec=0)
        while not (reason := self._reason()):
            if (left := end - time.monotonic()) <= 0:
                return
            self._executor.spin_once(timeout_sec=left)
        raise WeedError(f"stopped: {reason}")

    def _awaited(self) -> bool:
        inputs = [switch.fresh for switch in self._stops.switches.values()]
        return any(each.heard < 0 for each in inputs + [self._heartbeat] * self._settings.require_heartbeat)

    def _reason(self) -> str:
        now, settings = time.monotonic(), self._settings
        silent = self._heartbeat.alarms(now, settings.heartbeat_timeout) if settings.require_heartbeat else []
        return self._stops.reason(now, hardware=True) or "".join(alarm.text for alarm in silent)
