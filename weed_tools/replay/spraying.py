"""The sprayer on a bag's time. It arms itself, also after a latch, and has no valves."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weed_core.errors import WeedError
from weed_sprayer.command import PLAN_PERIOD
from weed_sprayer.detector_profile import DetectorProfile
from weed_sprayer.session import Session
from weed_tools.bags.bag import Message
from weed_tools.bags.messages import decode
from weed_tools.replay.perceiver import Perceiver, Sighting
from weed_tools.replay.result import ResultWriter
from weed_tools.replay.timeline import CAMERA_INFO, FIX, IMAGE, LONGEST_PAUSE, ODOM, TF_STATIC, Arrival

if TYPE_CHECKING:
    from weed_tools.replay.result_bag import ResultBag

_STEP = round(PLAN_PERIOD * 1e9)
_PLANS_A_STATUS = 5


class Spraying:
    def __init__(
        self, settings: Any, perceiver: Perceiver, log: Path, result: ResultWriter, bag: ResultBag | None
    ) -> None:
        self._result, self._bag = result, bag
        self.problems = Counter[str]()
        self._session = Session(settings, log, "replay", lambda problem: self.problems.update([problem]))
        self.rig, self._sprayer, self._log = self._session.rig, self._session.sprayer, self._session.log
        self._names = {prefix: name for name, prefix in self._session.prefixes.items()}
        detector = perceiver.detector.manifest
        self._sprayer.set_detector(detector.crop, DetectorProfile.of(detector, perceiver.model))
        if perceiver.classifier:
            manifest = perceiver.classifier.manifest
            self._sprayer.set_classifier(manifest.crop, manifest.classes, manifest.crop_classes)
        self._now = self._planned_at = self._plans = 0
        self._armed = False

    def hear(self, arrival: Arrival) -> None:
        self._run_until(arrival.time)
        try:
            self._hear(arrival, arrival.time * 1e-9)
        except WeedError as error:
            self.problems[str(error)] += 1

    def finish(self) -> None:
        self._send(self._now * 1e-9, last=True)
        self._session.close(self._now * 1e-9)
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
        self._send(now)
        self._plans += 1
        if self._plans % _PLANS_A_STATUS == 0:
            status = self._session.status(now)
            self._armed = status.armed
            if self._bag:
                self._bag.add_status(self._session, now, status)

    def _send(self, now: float, last: bool = False) -> None:
        command, events = self._session.plan(now, last)
        self._result.add_events(events)
        if self._bag:
            self._bag.add_plan(self._session, command, events)

    def _hear(self, arrival: Arrival, now: float) -> None:
        session, message = self._session, arrival.message
        message = decode(message) if isinstance(message, Message) else message
        if arrival.topic == IMAGE:
            self._see(message, now)
        elif arrival.topic == CAMERA_INFO:
            session.on_camera_info(self._names[arrival.camera], message)
        elif arrival.topic == ODOM:
            session.on_odometry(now, message)
        elif arrival.topic == FIX:
            session.on_fix(now, message)
        elif arrival.topic == TF_STATIC:
            session.on_transforms(message)

    def _see(self, frame: Sighting, now: float) -> None:
        name = self._names[frame.camera]
        self._session.on_frame(now, name, frame.result)
        if (species := frame.species) is not None:
            labels, scores = species.labels.tolist(), species.scores.tolist()
            self._sprayer.add_species(now, name, frame.result.stamp, species.xyxy, labels, scores)
