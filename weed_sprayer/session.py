"""Messages in, sprayer calls and the spray log out, for the node and replay alike.

It knows no ROS and no clock. A message is any object with the fields of the ROS one.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from weed_core.errors import WeedError
from weed_core.frame_result import FrameResult
from weed_sprayer.command import Command
from weed_sprayer.geometry.rig import Rig, load_rig
from weed_sprayer.readings import StaticFrames, read_fix, read_lens, read_odometry, read_twist
from weed_sprayer.records import Events, Status
from weed_sprayer.spray_log.recorder import Recorder
from weed_sprayer.sprayer import Sprayer

OWN_FRAME = "sprayer_odom"  # of places, where no odometry has one


def topic_prefixes(rig: Rig, cameras: list[str]) -> dict[str, str]:
    """For each camera of the rig."""
    if not cameras and len(rig.cameras) == 1:
        return dict.fromkeys(rig.cameras, "")
    if set(cameras) != set(rig.cameras):
        raise WeedError(f"the parameter 'cameras' is {cameras}, but the rig's cameras are {list(rig.cameras)}")
    return {name: name for name in cameras}


class Session:
    """`settings` are the sprayer node's, `source` is field or replay, and `complain` hears of unusable messages."""

    def __init__(self, settings: Any, log: Path | None, source: str, complain: Callable[[str], None]) -> None:
        self.rig, self._rectified, self._complain = load_rig(settings.rig), settings.rectified, complain
        self.prefixes = topic_prefixes(self.rig, settings.cameras)
        self.sprayer = Sprayer(self.rig, settings)
        self.log = Recorder(log, source, self.rig, settings, self.sprayer.motion)
        self._has_poses = settings.motion == "odometry"
        self.odometry_frame = "" if self._has_poses else OWN_FRAME
        self.valves: Any = None  # their last status
        self._transforms = StaticFrames()
        self._vehicle_frame: str | None = None if self._has_poses else settings.vehicle_frame
        self._announced: dict[str, Any] = {}  # by role, the stamp of its last ModelInfo
        self._infos: dict[str, Any] = {}
        self._sizes: dict[str, tuple[int, int]] = {}  # of each camera's images
        self._problems: dict[str, str] = {}  # by camera: what is wrong with its camera_info or mount

    def on_odometry(self, now: float, message: Any) -> None:
        if not self._has_poses:
            self.sprayer.add_odometry(now, read_twist(message))
            return
        self.sprayer.add_odometry(now, read_odometry(message))
        self.odometry_frame = message.header.frame_id
        if message.child_frame_id != self._vehicle_frame:
            self._vehicle_frame = message.child_frame_id
            self._place_cameras()

    def on_fix(self, now: float, message: Any) -> None:
        self.sprayer.add_fix(now, fix := read_fix(message))
        self.log.add_fix(fix)

    def on_transforms(self, message: Any) -> None:
        self._transforms.add(message)
        self._place_cameras()

    def on_camera_info(self, camera: str, info: Any) -> None:
        self._infos[camera] = info
        try:
            self.sprayer.set_lens(camera, read_lens(info, self._rectified, self._sizes.get(camera)))
            if self.rig.cameras[camera].mount is None and self._vehicle_frame is not None:
                self.sprayer.set_mount(camera, self._transforms.mount(self._vehicle_frame, info.header.frame_id))
            self._problems[camera] = ""
        except WeedError as error:
            self._problems[camera] = str(error)

    def on_image_size(self, camera: str, width: int, height: int) -> None:
        if (width, height) != self._sizes.get(camera):
            self._sizes[camera] = width, height
            self._place_cameras()
        self.sprayer.set_image_size(camera, width, height)

    def on_frame(self, now: float, camera: str, frame: FrameResult) -> None:
        if frame.size:
            self.on_image_size(camera, *frame.size)
        if problem := self._problems.get(camera):
            self._complain(f"camera {camera}: {problem}")
        if problem or frame.fault:
            self.sprayer.image_fault(camera, problem or f"image fault: {frame.fault}")
        else:
            self.sprayer.add_detections(now, camera, frame.stamp, frame.detections, frame.ground_motion)
            if frame.familiarity:
                self.sprayer.add_familiarity(camera, frame.stamp, frame.familiarity)

    def on_announcement(self, role: str, info: Any) -> None:
        """From the detector or the classifier, each time that it is activated."""
        if self._announced.get(role, info.header.stamp) != info.header.stamp:
            self.sprayer.model_restarted(role)
        self._announced[role] = info.header.stamp

    def on_valves(self, now: float, status: Any) -> None:
        last, self.valves = self.valves, status
        self.log.valves.add_status(status)
        if last and status.sequence <= last.sequence:
            self.sprayer.driver_error("their node restarted, or two are running")
        elif last and status.fault_count > last.fault_count:
            self.sprayer.driver_error(status.last_fault)
        problem = "" if status.ready else status.reason or "not ready"
        self.sprayer.set_valves(now, status.hardware, status.nozzle_count, problem)

    def plan(self, now: float, last: bool = False) -> tuple[Command, Events]:
        command = self.sprayer.finish(now) if last else self.sprayer.plan(now)
        events = self.sprayer.take_events()
        self.log.add_events(now, events)
        self.log.name_model(now, self.sprayer.detector)
        return command, events

    def status(self, now: float) -> Status:
        """Call at about 10 Hz."""
        status = self.sprayer.status(now)
        status = replace(status, notes=(*status.notes, *filter(None, [self.log.problem])))
        self.log.add_status(now, status, self.sprayer.hardware)
        return status

    def close(self, now: float) -> None:
        self.log.close(now, self.sprayer.status(now), self.sprayer.hardware)

    def _place_cameras(self) -> None:
        for camera, info in self._infos.items():
            self.on_camera_info(camera, info)
