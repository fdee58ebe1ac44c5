"""The valves node: it owns the device, and carries out one sender's spray commands until they expire, or `estop`."""

from __future__ import annotations

import itertools
import time
from collections import deque

from pydantic import Field
from weed_msgs.msg import SprayCommand, ValveStatus

from weed_core.errors import WeedError
from weed_ros.diagnostics import Health, Meter
from weed_ros.messages import to_seconds, to_stamp
from weed_ros.node import ManagedNode
from weed_ros.parameters import NodeSettings
from weed_ros.process import run_nodes
from weed_ros.topics import Cameras
from weed_sprayer.ros.stop_topics import StopTopics
from weed_sprayer.safety.stops import EstopSettings, StopInputs
from weed_sprayer.valves.driver import create_driver
from weed_sprayer.valves.executor import ValveExecutor
from weed_sprayer.valves.priority import favour
from weed_sprayer.valves.settings import MAX_NOZZLES, ValveSettings

STATUS_PERIOD = 0.04  # s
REVIEW_PERIOD = 0.1  # s
SLOWEST_SIMULATION = 0.01  # of real time


class ValvesNodeSettings(EstopSettings, ValveSettings, NodeSettings):
    cameras: Cameras = Field(default=[], description="Unused here, so that one line can set it for every node")
    realtime_priority: int = Field(
        default=20, ge=0, le=98, description="SCHED_FIFO priority with real valves, where allowed; 0 asks for none"
    )


class ValvesNode(ManagedNode[ValvesNodeSettings]):
    def __init__(self) -> None:
        super().__init__("valves", ValvesNodeSettings)
        self._sequence = itertools.count()

    def configure(self) -> None:
        driver = create_driver(self.settings)
        self._simulated = bool(self.get_parameter("use_sim_time").value)
        if driver.hardware and self._simulated:
            raise WeedError(f"use_sim_time is on, so the {self.settings.driver} driver may not switch real valves")
        self._valves = ValveExecutor(driver)
        self._stops = StopInputs(self.settings)
        self._stop_topics = StopTopics(self, self._stops, time.monotonic, self._obey_stops)
        self._obey_stops()
        self._slowness = favour(self._valves.start(), self.settings.realtime_priority if driver.hardware else 0)
        if self._slowness:
            self.get_logger().warning(self._slowness)
        wiring = f"{len(driver.wiring)} valves, {driver.watchdog or 'no watchdog'}" if driver.hardware else "a dry run"
        self.get_logger().info(f"driver {self.settings.driver}: {wiring}")

    def activate(self) -> None:
        self._nozzle_count = len(self._valves.driver.wiring)
        self._clocks: deque[tuple[float, float]] = deque(maxlen=12)
        self._commands, self._handling = Meter(), Meter()
        self._status = ValveStatus()
        self._statuses = self.publisher(ValveStatus, "valve_status", 50)
        self._listener = self.subscribe(SprayCommand, "spray_command", self._on_command, depth=1)
        self.every(REVIEW_PERIOD, self._stop_topics.review, steady=True)
        self.every(STATUS_PERIOD, self._publish_status, steady=True)

    def deactivate(self) -> None:
        self._valves.close_all()

    def cleanup(self) -> None:
        self._valves.stop()
        self._stop_topics.close()

    def health(self) -> Health:
        status = self._status
        values = {
            "driver": status.driver,
            "watchdog": status.watchdog or "none",
            "command_rate_hz": self._commands.rate(),
            "command_age_ms": self._commands.median_ms(),
            "handling_ms": self._handling.median_ms(),
            "driver_errors": status.fault_count,
        }
        return Health(values, [self._slowness] if self._slowness else [], [status.reason] if status.reason else [])

    def _obey_stops(self) -> None:
        self._valves.set_stop(self._stops.reason(time.monotonic(), self._valves.driver.hardware))

    def _on_command(self, command: SprayCommand) -> None:
        started = time.monotonic()
        # Only for the nameless, because a sender that was killed stays in the count for many seconds.
        if not command.sender and self.count_publishers(self._listener.topic) > 1:
            self._valves.notice_rivals("one of them gives no name")
        age, rate = self.now() - to_seconds(command.header.stamp), self._clock_rate()
        self._valves.submit(
            command.nozzle,
            [seconds / rate for seconds in command.open_at],
            [seconds / rate for seconds in command.close_at],
            nozzle_count=command.nozzle_count,
            lifetime=command.lifetime / rate,
            age=age / rate,
            sender=command.sender,
            limited=not (command.fallow or self._simulated),  # simulated time may crawl
        )
        self._commands.add(age)
        self._handling.add(time.monotonic() - started)
        self._nozzle_count = len(self._valves.driver.wiring) or min(command.nozzle_count, MAX_NOZZLES)

    def _publish_status(self) -> None:
        self._obey_stops()
        report, driver = self._valves.report(), self._valves.driver
        steady, now = time.monotonic(), self.now()
        self._clocks.append((steady, now))
        rate = self._clock_rate()
        reason = report.reason or ("" if self._nozzle_count else "waiting for the first spray_command")
        if report.reason and report.reason != self._status.reason:
            self.complain(report.reason, kind=report.reason[:40])
        self._status = ValveStatus(
            driver=self.settings.driver,
            hardware=driver.hardware,
            nozzle_count=self._nozzle_count,
            watchdog=driver.watchdog,
            ready=not reason,
            reason=reason,
            fault_count=report.fault_count,
            last_fault=report.last_fault,
            open=[nozzle in report.open_nozzles for nozzle in range(self._nozzle_count)],
            switched_nozzle=[switch.nozzle for switch in report.switches],
            switched_open=[switch.opened for switch in report.switches],
            switched_at=[now - (steady - switch.time) * rate for switch in report.switches],
            write_time=float(driver.write_time),
            sequence=next(self._sequence) % 2**32,
        )
        self._status.header.stamp = to_stamp(now)
        self._statuses.publish(self._status)

    def _clock_rate(self) -> float:
        """Seconds of ROS time in a real second: a bag or a simulator may run at any speed."""
        if not self._simulated or len(self._clocks) < 2:
            return 1.0
        (first_steady, first), (last_steady, last) = self._clocks[0], self._clocks[-1]
        return max((last - first) / (last_steady - first_steady), SLOWEST_SIMULATION)


def main() -> None:
    run_nodes(ValvesNode)


if __name__ == "__main__":
    main()
