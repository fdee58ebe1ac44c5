"""The sprayer on a bag's time. It arms itself, also after a latch, and has no valves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from weed_core.errors import WeedError
from weed_ros.topics import camera_topic
from weed_sprayer.geometry.rig import load_rig
from weed_sprayer.readings import StaticFrames, read_lens, read_odometry
from weed_sprayer.spray_log.recorder import Recorder
from weed_sprayer.sprayer import Sprayer
from weed_sprayer.sprayer_node import PLAN_PERIOD, topic_prefixes
from weed_tools.bags.bag import Message
from weed_tools.bags.messages import decode
from weed_tools.replay.output import Output
from weed_tools.replay.perceiver import Perceiver, Sighting
from weed_tools.replay.timeline import CAMERA_INFO, FIX, IMAGE, LONGEST_PAUSE, ODOM, TF_STATIC, Arrival

_STEP = round(PLAN_PERIOD * 1e9)
_PLANS_A_STATUS = 5


class Spraying:
    def __init__(self, settings: Any, perceiver: Perceiver, log: Path, outputs: Sequence[Output]) -> None:
        self.rig, self._settings, self._outputs = load_rig(settings.rig), settings, outputs
        self.problems = Counter[str]()
        self._names = {prefix: name for name, prefix in topic_prefixes(self.rig, settings.cameras).items()}
        self._sprayer = Sprayer(self.rig, settings)
        self._sprayer.set_detector(perceiver.detector.manifest.crop)
        if perceiver.classifier:
            manifest = perceiver.classifier.manifest
            self._sprayer.set_classifier(manifest.crop, manifest.classes, manifest.crop_classes)
        self._log = Recorder(log, "replay", self.rig, settings, settings.antenna)
        self._transforms = StaticFrames()
        self._odometry_frame, self._vehicle_frame = "", None
        self._infos: dict[str, Any] = {}  # by camera, once understood
        self._now = self._planned_at = self._plans = 0
        self._armed = False

    def hear(self, arrival: Arrival) -> None:
        self._run_until(arrival.time)
        try:
            self._hear(arrival, arrival.time * 1e-9)
        except WeedError as error:
            self.problems[str(error)] += 1
            if arrival.topic == CAMERA_INFO:
                self._infos.pop(arrival.camera, None)

    def finish(self) -> None:
        now = self._now * 1e-9
        self._send(self._sprayer.finish(now))
        self._log.close(now, self._sprayer.status(now), hardware=False)
        if self._log.problem:
            raise WeedError(self._log.problem)

    def abandon(self) -> None:
        if self._log.file:
            self._log.file.close()

    def _run_until(self, time: int) -> None:
        """Every planning step before `time`."""
        if not self._now or time < self._now:
            self._plan(max(time, 1))
        last = min(time, self._planned_at + LONGEST_PAUSE)
        for now in range(self._planned_at + _STEP, last, _STEP):
            self._plan(now)
        if last < time:
            self._plan(time)
        self._now = max(time, 1)

    def _plan(self, nanoseconds: int) -> None:
        self._planned_at, now, sprayer = nanoseconds, nanoseconds * 1e-9, self._sprayer
        sprayer.set_valves(now, False, self.rig.boom.nozzles)
        if not self._armed and (refusal := sprayer.arm(now)):
            raise WeedError(f"the sprayer would not arm: {refusal}")
        self._armed = True
        self._send(sprayer.plan(now))
        self._plans += 1
        if self._plans % _PLANS_A_STATUS == 0:
            status = sprayer.status(now)
            self._armed = status.armed
            self._log.add_status(now, status, hardware=False)
            for output in self._outputs:
                output.add_status(now, self._odometry_frame, status, self._settings)

    def _send(self, command: Any) -> None:
        events = self._sprayer.take_events()
        self._log.add_events(command.stamp, events)
        for output in self._outputs:
            output.add_plan(command, self.rig.boom.nozzles, self._odometry_frame, events)

    def _hear(self, arrival: Arrival, now: float) -> None:
        if arrival.topic == IMAGE:
            self._see(arrival.message, now)
        elif arrival.topic == CAMERA_INFO:
            self._calibrate(arrival.camera, arrival.message)
        elif arrival.topic == ODOM:
            message = _fields(arrival.message)
            self._odometry_frame, self._vehicle_frame = message.header.frame_id, message.child_frame_id
            self._sprayer.add_odometry(now, odometry := read_odometry(message))
            self._log.add_odometry(odometry)
        elif arrival.topic == FIX:
            self._log.add_fix(_fields(arrival.message))
        elif arrival.topic == TF_STATIC:
            self._transforms.add(_fields(arrival.message))

    def _calibrate(self, camera: str, message: Any) -> None:
        content = message.data[12:] if isinstance(message, Message) else message  # all but the stamp
        if self._infos.get(camera) != content:
            info, name = _fields(message), self._names[camera]
            try:
                self._sprayer.set_lens(name, read_lens(info, self._settings.rectified))
            except WeedError as error:
                raise WeedError(f"{camera_topic(camera, CAMERA_INFO)}: {error}") from None
            if self.rig.cameras[name].mount is None:
                if self._vehicle_frame is None:
                    return
                self._sprayer.set_mount(name, self._transforms.mount(self._vehicle_frame, info.header.frame_id))
            self._infos[camera] = content

    def _see(self, frame: Sighting, now: float) -> None:
        name, stamp = self._names[frame.camera], frame.nanoseconds * 1e-9
        if frame.fault or frame.detections is None:
            self._sprayer.image_fault(
                name, f"image fault: {frame.fault if frame.detections is not None else 'unreadable'}"
            )
        elif frame.camera not in self._infos:
            self._sprayer.image_fault(name, "no usable camera_info or mount")
        else:
            self._sprayer.add_detections(now, name, stamp, frame.detections)
            if (species := frame.species) is not None:
                labels, scores = species.labels.tolist(), species.scores.tolist()
                self._sprayer.add_species(now, name, stamp, frame.looked_at, labels, scores)


def _fields(message: Any) -> Any:
    return decode(message) if isinstance(message, Message) else message
