"""Starts the real nodes in a private namespace, and drives the example rig over a strip of ground."""

from __future__ import annotations

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from weed_msgs.msg import ModelInfo

from weed_bringup.pipeline import Pipeline, ros_arguments
from weed_bringup.supervisor import Supervisor
from weed_core.detections import Detections
from weed_core.errors import WeedError
from weed_ros.boxes import read_boxes
from weed_ros.messages import image_message, stamp_from_nanoseconds
from weed_ros.qos import LATCHED
from weed_sprayer.geometry.rig import Rig
from weed_tools.demo.strip import FRAME_WIDTH, GroundStrip
from weed_tools.replay.player import Player, player_node
from weed_tools.replay.timeline import CAMERA_INFO, IMAGE, Arrival, at_steady_speed

FRAME_PERIOD = 50_000_000  # ns
ROUGH_SPEED = 1.5  # m/s
RUN_UP, RUN_OUT = 0.3, 0.3  # m before the camera sees the first plant, and after the boom has passed the last

# By node and key in /diagnostics.
STAGES = {
    ("detector", "processing (ms)"): "detector, a frame",
    ("classifier", "processing (ms)"): "classifier, a frame",
    ("sprayer", "camera_tracking_ms"): "sprayer: tracking, a frame",
    ("sprayer", "planning_ms"): "sprayer: planning, a step",
    ("valves", "handling_ms"): "valves, a command",
}
ROUND_TRIP = "image sent to detections received"


class Route:
    """Frame 0 shows exactly the strip's first frame length, and every `per_picture`th after it the next."""

    def __init__(self, strip: GroundStrip, rig: Rig) -> None:
        mount = rig.cameras["camera"].mount
        assert mount
        self.strip, self.lead, self.period = strip, mount.x, FRAME_PERIOD * 1e-9
        self.per_picture = round(strip.frame_length / (ROUGH_SPEED * self.period))
        self._step = strip.frame_length / self.per_picture
        self.speed = self._step / self.period
        last = strip.length + mount.x - rig.boom.x + RUN_OUT - strip.frame_length / 2
        self.frames = range(-round((strip.frame_length + RUN_UP) / self._step), round(last / self._step) + 1)
        self._start = time.time_ns() // 10**9 * 10**9  # the time of frame 0

    def camera_at(self, frame: int) -> float:
        return self.strip.frame_length / 2 + frame * self._step

    def vehicle_at(self, seconds: float) -> float:
        return self.camera_at(0) - self.lead + self.speed * (seconds - self._start * 1e-9)

    def frame_at(self, nanoseconds: int) -> int:
        return round((nanoseconds - self._start) / FRAME_PERIOD)

    def arrivals(self) -> Iterator[Arrival]:
        return at_steady_speed(self._camera_arrivals(), self.speed, self.camera_at(self.frames[0]) - self.lead)

    def _camera_arrivals(self) -> Iterator[Arrival]:
        for frame in self.frames:
            now = self._start + frame * FRAME_PERIOD
            header = Header(stamp=stamp_from_nanoseconds(now), frame_id="camera")
            yield Arrival(
                now, CAMERA_INFO, "", CameraInfo(header=header, width=FRAME_WIDTH, height=self.strip.frame_height)
            )
            yield Arrival(now, IMAGE, "", image_message(self.strip.view(self.camera_at(frame)), header))


@dataclass
class Observed:
    """What came back over the topics."""

    model: str = ""
    detections: dict[int, Detections] = field(default_factory=dict)  # by frame
    switches: list[tuple[int, bool, float]] = field(default_factory=list)  # nozzle, opened, time
    milliseconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    arrivals: list[float] = field(default_factory=list)  # of the detections, in real time

    def stage_times(self) -> list[tuple[str, float]]:
        stages = [*STAGES.values(), ROUND_TRIP]
        return [(stage, statistics.median(self.milliseconds[stage])) for stage in stages if self.milliseconds[stage]]


def drive(pipeline: Pipeline, route: Route, node_log: Path, on_frame: Callable[[], None]) -> Observed:
    """What the nodes print goes to `node_log`."""
    observed = Observed()

    def on_detections(_: str, data: bytes, seconds: float) -> None:
        boxes = read_boxes(data)
        observed.detections[route.frame_at(boxes.nanoseconds)] = boxes.detections
        observed.milliseconds[ROUND_TRIP].append(1000 * seconds)
        observed.arrivals.append(time.monotonic())
        on_frame()

    def on_diagnostics(message: Any) -> None:
        for status in message.status if observed.arrivals else ():
            for pair in status.values:
                if (stage := STAGES.get((status.name.rpartition("/")[2], pair.key))) and float(pair.value):
                    observed.milliseconds[stage].append(float(pair.value))

    def on_model(info: Any) -> None:
        observed.model = f"{info.model} on {info.engine}"

    with (
        node_log.open("w") as output,
        Supervisor(pipeline, output) as supervisor,
        player_node(ros_arguments(pipeline, pipeline.overrides)) as node,
    ):
        player = Player(node, {"": Image}, lambda: require_running(supervisor, node_log))
        player.on_detections = on_detections
        player.on_valves = lambda status: observed.switches.extend(
            zip(status.switched_nozzle, status.switched_open, status.switched_at, strict=True)
        )
        node.create_subscription(DiagnosticArray, "/diagnostics", on_diagnostics, 10)
        node.create_subscription(ModelInfo, "detector_info", on_model, LATCHED)
        player.play(route.arrivals())
    return observed


def require_running(supervisor: Supervisor, node_log: Path) -> None:
    """A restarted node would spoil the figures."""
    if ended := [name for name, child in supervisor.children.items() if child.poll() is not None]:
        lines = node_log.read_text(errors="replace").splitlines()
        cause = next((line.removeprefix("error: ") for line in lines if line.startswith("error: ")), "")
        raise WeedError(cause or f"{ended[0]} crashed; see {node_log}")
