"""The sprayer node: detections and odometry in, spray commands out. `Session` and `Sprayer` decide."""

from __future__ import annotations

import gc
import platform
import secrets
import time
from typing import Any, ClassVar

import cv2
from pydantic import Field
from sensor_msgs.msg import NavSatFix
from std_msgs.msg import Empty, Header
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray
from weed_msgs.msg import FireRequest, ModelInfo, PlantMap, SprayCommand, SprayerStatus, ValveStatus

from weed_core.errors import WeedError
from weed_ros.diagnostics import Health, Meter
from weed_ros.messages import to_seconds, to_stamp
from weed_ros.node import ManagedNode
from weed_ros.parameters import NodeSettings
from weed_ros.process import run_nodes
from weed_ros.qos import EVERY_LATCHED, LATCHED
from weed_ros.topics import Cameras
from weed_sprayer.command import PLAN_PERIOD
from weed_sprayer.records import Plant
from weed_sprayer.ros.announcements import DetectorAnnouncements
from weed_sprayer.ros.camera_topics import CameraTopics
from weed_sprayer.ros.job_log import LogSettings
from weed_sprayer.ros.markers import markers
from weed_sprayer.ros.odometry_topics import odometry_sources
from weed_sprayer.ros.outputs import command_message, plant_map_message, status_message
from weed_sprayer.ros.stop_topics import StopTopics
from weed_sprayer.safety import state
from weed_sprayer.session import Session
from weed_sprayer.settings import FIXED, Settings

STATUS_PERIOD = 0.1  # s
MAP_PERIOD = 0.2
START_UP = 60.0  # s in which what has not been heard is taken to be starting


class SprayerNodeSettings(LogSettings, Settings, NodeSettings):
    LIVE: ClassVar[frozenset[str]] = frozenset(Settings.model_fields.keys() - set(FIXED))

    rig: str = Field(default="", description="The rig file. Empty: the example, which cannot arm real valves")
    cameras: Cameras = Field(default=[])
    vehicle_frame: str = Field(
        default="base_link", description="The rig's frame on /tf_static, without odometry's poses"
    )
    rectified: bool = Field(default=False, description="The detector is fed image_rect, so camera_info's p applies")


class SprayerNode(ManagedNode[SprayerNodeSettings]):
    def __init__(self) -> None:
        super().__init__("sprayer", SprayerNodeSettings)
        self._sender = f"{self.get_name()} {secrets.token_hex(4)} on {platform.node()}"

    def configure(self) -> None:
        # The sprayer outlives a deactivation, and with it the memory of dosed ground and of a pressed stop.
        self._session = session = Session(self.settings, self.settings.new_log(), "field", self.complain)
        self._rig, self._sprayer, self._log = session.rig, session.sprayer, session.log
        self._forgotten: list[Plant] = []
        self._advised: set[bool] = set()
        self._stops = StopTopics(self, self._sprayer.stops, self.now, self._on_stop)
        if self._log.path:
            self.get_logger().info(f"spray log, from the first arming: {self._log.path}")
        gc.freeze()  # a full collection of start-up's objects would outlast a command

    def activate(self) -> None:
        session, sprayer = self._session, self._sprayer
        session.valves = None
        self._planning = Meter()
        self._commands = self.publisher(SprayCommand, "spray_command", 1)
        self._statuses = self.publisher(SprayerStatus, "sprayer_status")
        self._plant_maps = self.publisher(PlantMap, "plant_map")
        self._markers = self.publisher(MarkerArray, "markers", 1)

        self.subscribe(Empty, "heartbeat", lambda _: sprayer.heartbeat(self.now()), optional=True, depth=1)
        self.subscribe(ValveStatus, "valve_status", lambda status: session.on_valves(self.now(), status), depth=50)
        if sources := odometry_sources(self.settings.motion):
            self.listen(sources, lambda message: session.on_odometry(self.now(), message))
        self.subscribe(NavSatFix, "fix", lambda fix: session.on_fix(self.now(), fix), optional=True, depth=1)
        self.subscribe(ModelInfo, "classifier_info", self._on_classifier, optional=True, qos=LATCHED)
        if not all(camera.mount for camera in self._rig.cameras.values()):
            self.subscribe(TFMessage, "/tf_static", session.on_transforms, optional=True, qos=EVERY_LATCHED)
        self._cameras = [CameraTopics(self, session, name) for name in session.prefixes]
        topics = [camera.detections_topic for camera in self._cameras]
        self._detectors = DetectorAnnouncements(self, topics, session)
        self.subscribe(FireRequest, "fire", self._on_fire, optional=True)
        self.serve(SetBool, "arm", self._on_arm)
        self._starting_until = time.monotonic() + START_UP

        # A steady timer runs on when the clock steps back; a simulation may run faster than it.
        self.every(PLAN_PERIOD, self._plan, steady=True)
        if self.get_parameter("use_sim_time").value:
            self.every(PLAN_PERIOD, self._plan)
        self.every(STATUS_PERIOD, self._review, steady=True)
        self.every(MAP_PERIOD, self._publish_plants, steady=True)

    def deactivate(self) -> None:
        self._send(last=True)
        self._publish_plants()
        self._detectors.close()

    def cleanup(self) -> None:
        self._session.close(self.now())
        if self._log.problem:
            self.get_logger().error(self._log.problem)
        self._stops.close()

    def apply(self, settings: SprayerNodeSettings) -> None:
        self._sprayer.configure(settings)
        self._log.configure(self.now(), settings)

    def health(self) -> Health:
        status = self._session.status(self.now())
        values: dict[str, object] = {"state": status.state, "speed": status.speed, "max_speed": status.max_speed}
        values["planning_ms"] = self._planning.median_ms()
        for camera in self._cameras:
            values[f"{camera.name}_tracking_ms"] = camera.tracking.median_ms()
            values[f"{camera.name}_rate_hz"] = camera.frames.rate()
            values[f"{camera.name}_latency_ms"] = camera.frames.median_ms()
        if status.state == state.LATCHED:
            return Health(values, list(status.notes), list(status.reasons))
        return Health(values, [*status.reasons, *status.notes])

    def _on_arm(self, request: Any, response: Any) -> Any:
        if request.data:
            self._review()
            refusal = self._sprayer.arm(self.now())
            if refusal and (awaited := self._sprayer.awaited) and time.monotonic() < self._starting_until:
                refusal = f"still starting, and waiting for {', '.join(awaited)} ({refusal})"
        else:
            refusal = ""
            self._sprayer.disarm()
        self._plan()
        response.success = not refusal
        response.message = refusal or ("armed" if request.data else "disarmed")
        return response

    def _on_fire(self, request: FireRequest) -> None:
        self._sprayer.fire(self.now(), to_seconds(request.header.stamp), request.press, request.nozzles)
        if not request.nozzles:
            self._plan()

    def _on_stop(self) -> None:
        self._sprayer.review_stops()
        self._plan()

    def _on_classifier(self, info: ModelInfo) -> None:
        self._session.on_announcement("classifier", info)
        try:
            self._sprayer.set_classifier(info.crop, info.classes, info.crop_classes)
        except WeedError as error:
            self.get_logger().error(str(error))

    def _plan(self) -> None:
        if not self.active:  # the stop switches are heard regardless
            return
        for camera in self._cameras:
            camera.give_up_on_late_mask()
        started = time.monotonic()
        self._send()
        self._planning.add(time.monotonic() - started)

    def _send(self, last: bool = False) -> None:
        command, events = self._session.plan(self.now(), last)
        fallow = self.settings.mode == "fallow"
        self._commands.publish(command_message(command, self._rig.boom.nozzles, self._sender, fallow))
        self._forgotten += events.plants
        for change in events.changes:
            self.get_logger().info(f"{change.state}: {'; '.join(change.reasons)}" if change.reasons else change.state)
        if events.changes:
            self._publish_status()

    def _review(self) -> None:
        self._detectors.review()
        self._stops.review()
        if self._log.problem:
            self.complain(self._log.problem)
        self._publish_status()
        # Once from typical figures, and again when the latency has been measured.
        measured = all(camera.frames.count >= 60 for camera in self._cameras)
        if measured not in self._advised and (advice := self._sprayer.speed_advice()):
            self._advised.add(measured)
            self.get_logger().info(advice)

    def _header(self) -> Header:
        return Header(stamp=to_stamp(self.now()), frame_id=self._session.odometry_frame)

    def _publish_status(self) -> None:
        status = self._session.status(self.now())
        self._statuses.publish(status_message(self._header(), status, self.settings))

    def _publish_plants(self) -> None:
        forgotten, self._forgotten = self._forgotten, []
        map_wanted, markers_wanted = self._plant_maps.get_subscription_count(), self._markers.get_subscription_count()
        plants = self._sprayer.plants() if map_wanted or markers_wanted else []
        if map_wanted:
            self._plant_maps.publish(plant_map_message(self._header(), forgotten + plants))
        if markers_wanted and (motion := self._sprayer.motion.reported.latest):
            valves_open = self._session.valves.open if self._session.valves else []
            self._markers.publish(markers(self._header(), self._rig, motion.pose, plants, valves_open))


def main() -> None:
    cv2.setNumThreads(1)  # the arrays are small, and a pool's threads would only spin beside the detector
    run_nodes(SprayerNode)


if __name__ == "__main__":
    main()
