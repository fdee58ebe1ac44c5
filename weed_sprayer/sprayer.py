"""The whole sprayer behind one class, which the node, replay and the simulator all drive.

It has no clock: `now` is seconds on the clock of the stamps. It is not thread-safe.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from weed_core.detections import WEED, Detections
from weed_core.errors import WeedError
from weed_core.frame_result import Familiarity
from weed_core.ground_motion import GroundMotion
from weed_core.tightening import refuse_loosening
from weed_sprayer import records
from weed_sprayer.arrays import Flags, Image
from weed_sprayer.command import Command
from weed_sprayer.detector_profile import DetectorProfile
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.pose import Pose
from weed_sprayer.geometry.rig import Mount, Rig
from weed_sprayer.geometry.view import View
from weed_sprayer.mapping.field import Field
from weed_sprayer.motion.estimate import MotionEstimate
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.planning.outlook import outlook
from weed_sprayer.planning.planner import Planner
from weed_sprayer.planning.schedule import PulseRequest, Schedule
from weed_sprayer.readings import Fix
from weed_sprayer.records import Events, Plant, Status
from weed_sprayer.safety import arming
from weed_sprayer.safety.camera_stream import MAX_BOXES, CameraStream
from weed_sprayer.safety.familiarity import FamiliarityWatch
from weed_sprayer.safety.faults import Alarm, Fault
from weed_sprayer.safety.freshness import Freshness
from weed_sprayer.safety.nozzles import coverage_alarms, speed_alarms, standstill_alarms
from weed_sprayer.safety.state import FIRING, Safety
from weed_sprayer.safety.stops import ESTOP, INHIBIT, StopInputs
from weed_sprayer.settings import FIXED, MEANING, SAFER, Settings
from weed_sprayer.spray_log.ledger import Ledger
from weed_sprayer.zones.geofence import Geofence

_SWEEP = 0.15  # m between two looks for plants to forget
_CLOCK_JITTER = 0.001  # s


class Sprayer:
    def __init__(self, rig: Rig, settings: Settings) -> None:
        self.rig, self.settings = rig, settings
        self.motion = MotionEstimate(rig, settings, self._advance, self._forget_plants, self._on_break)
        self.stops = StopInputs(settings)
        self._streams = {name: CameraStream(rig, name) for name in rig.cameras}
        self._heartbeat = Freshness(Fault.NO_HEARTBEAT, Fault.NO_HEARTBEAT)
        self._valves = Freshness(Fault.VALVES_SILENT, Fault.VALVES_NOT_READY)
        self._inhibited_at = -math.inf
        self._safety = Safety(rig.boom.nozzles)
        self._field = Field(rig, settings)
        self._planner = Planner(rig, settings.crop_margin)
        self._schedule = Schedule(rig.timing, rig.boom.nozzles)
        self._ledger = Ledger(rig, self.motion)
        self._geofence = Geofence(rig, settings, self.motion) if settings.zones else None
        self._nozzles = rig.boom.x + 1j * rig.boom.nozzle_y
        self._allowed: Flags | None = None  # by the last plan
        self._by_hand = False  # and whether it was
        self._on_the_job = False  # from arming until somebody disarms: a driver may not notice a latch
        self._now = -math.inf
        self._swept_at = 0j
        self._detector_crop = ""
        self._check_set_up()

    @property
    def hardware(self) -> bool:
        return self._safety.hardware

    @property
    def detector(self) -> DetectorProfile:
        return self._field.detector

    @property
    def awaited(self) -> list[str]:
        """What arming needs, and has not been heard yet."""
        detector = self._detector_crop or any(each.fresh.heard > 0 for each in self._streams.values())
        heard: dict[str, object] = {"the detector": detector or self.settings.weed_classes}
        heard |= {"the valves": self._valves.heard > 0}
        heard |= {f"camera {name}": stream.lens or not self.hardware for name, stream in self._streams.items()}
        heard |= {topic: each.fresh.heard > 0 for topic, each in self.stops.switches.items() if each.declared}
        return [name for name, is_heard in heard.items() if not is_heard]

    # The set-up

    def configure(self, settings: Settings) -> None:
        """Change the settings while running.

        Changing what counts as crop latches an armed sprayer. Otherwise it raises WeedError for whatever is less safe.
        """
        old, new = (each.model_dump(include=set(Settings.model_fields)) for each in (self.settings, settings))
        if any(old[name] != new[name] for name in FIXED):
            raise WeedError("the stop inputs and `motion` cannot change while the sprayer runs")
        if any(old[name] != new[name] for name in MEANING):
            self._forget_plants()
            if self._safety.armed:
                self._safety.latch(Fault.JOB_CHANGED())
        if self._safety.armed:
            refuse_loosening(old, new, SAFER)
        if any(old[name] != new[name] for name in ("zones", "antenna_x", "antenna_y")):
            self._geofence = Geofence(self.rig, settings, self.motion) if settings.zones else None
        elif self._geofence:
            self._geofence.settings = settings
        self.settings = self.motion.odometry.settings = settings
        self._field.configure(settings)
        self._planner = Planner(self.rig, settings.crop_margin)
        self._check_set_up()

    def set_lens(self, camera: str, lens: Lens) -> None:
        stream = self._streams[camera]
        if lens != stream.lens:
            self._set_geometry(stream, lens, stream.mount)

    def set_mount(self, camera: str, mount: Mount) -> None:
        stream = self._streams[camera]
        if mount != stream.mount:
            self._set_geometry(stream, stream.lens, mount)

    def set_image_size(self, camera: str, width: int, height: int) -> None:
        """Of the frames that the boxes are from. The camera's nozzles close while its lens is for another size."""
        stream = self._streams[camera]
        if (width, height) != stream.image_size:
            trusted, stream.image_size = stream.view, (width, height)
            if stream.size_problem or not trusted:
                self._set_geometry(stream, stream.lens, stream.mount)
            # The news may have come after the first such frame's boxes.
            if trusted and stream.size_problem:
                self._forget_plants()

    def set_detector(self, crop: str, profile: DetectorProfile = DetectorProfile()) -> None:  # noqa: B008
        """The crop that the detector announces, or "" if it announces none."""
        if (crop, profile) != (self._detector_crop, self._field.detector):
            self._detector_crop, self._field.detector = crop, profile
            for stream in self._streams.values():
                stream.familiarity, stream.masks = FamiliarityWatch(), set(profile.masks)
            self._forget_plants()
            self._check_set_up()

    def set_classifier(self, crop: str, classes: Sequence[str], crop_classes: Sequence[str]) -> None:
        """Raises WeedError, and refuses arming, if it does not fit the detector or the lists of species."""
        self._field.opinion.announce(crop, classes, crop_classes)
        self._field.review_species()
        self._check_set_up()
        if refusal := self._classifier_refusal():
            raise WeedError(refusal)

    def set_valves(self, now: float, hardware: bool, nozzle_count: int, problem: str = "") -> None:
        self._tick(now)
        if not problem and nozzle_count != self.rig.boom.nozzles:
            problem = f"wired for {nozzle_count} nozzles, but the rig has {self.rig.boom.nozzles}"
        self._valves.hear(now, problem)
        became_real, self._safety.hardware = hardware and not self.hardware, hardware
        if became_real:
            self._safety.button.end()
        if became_real and self._safety.armed:
            self._safety.latch(Fault.VALVES_BECAME_REAL())

    # Safety inputs. Each takes effect with the next `plan`.

    def arm(self, now: float) -> str:
        """Returns why arming is refused, or "" once armed."""
        self._tick(now)
        if not self._safety.armed:  # a detector that announces nothing may have been exchanged for one without masks
            for stream in self._streams.values():
                stream.masks = set(self._field.detector.masks)
        refusal = self._safety.arm(self._alarms(now))
        self._on_the_job |= not refusal
        return refusal

    def disarm(self) -> None:
        self._safety.disarm()
        self._on_the_job = False
        self._ledger.end_drive()

    def fire(self, now: float, stamp: float, press: str, nozzles: Sequence[int]) -> None:
        """A button for these nozzles was still held at `stamp`. None, or one that the boom lacks, releases it."""
        self._tick(now)
        every = range(self.rig.boom.nozzles)
        self._safety.button.hear(now, stamp, press, np.isin(every, nozzles) & (max(nozzles, default=0) in every))

    def set_estop(self, pressed: bool, topic: str = ESTOP) -> None:
        self.stops.switches[topic].hear(self._now, pressed)
        self.review_stops()

    def set_inhibit(self, inhibit: bool, topic: str = INHIBIT) -> None:
        self.review_stops()
        self.stops.switches[topic].hear(self._now, inhibit)

    def review_stops(self) -> None:
        """Call after changing `stops`, so that the briefest emergency stop latches."""
        if self.stops.emergency:
            self._safety.latch(Fault.ESTOP())
        if self.stops.inhibited(self._now):
            self._inhibited_at = self._now

    def heartbeat(self, now: float) -> None:
        self._tick(now)
        self._heartbeat.hear(now)

    def driver_error(self, text: str) -> None:
        self._safety.latch(Fault.VALVES_FAILED(text))

    def model_restarted(self, role: str) -> None:
        if self._safety.armed:
            self._safety.latch(Fault.MODEL_RESTARTED(role))

    def image_fault(self, camera: str, reason: str) -> None:
        """Close this camera's nozzles until its next detections."""
        self._streams[camera].fresh.problem = reason or "bad image"

    # Measurements

    def add_odometry(self, now: float, odometry: Odometry) -> None:
        self._tick(now)
        self.motion.add_odometry(now, odometry)

    def add_fix(self, now: float, fix: Fix) -> None:
        self._tick(now)
        if self._geofence:
            self._geofence.add(now, fix)

    def add_detections(
        self, now: float, camera: str, stamp: float, detections: Detections, ground_motion: GroundMotion | None = None
    ) -> None:
        """`labels` are the detector's own class ids. A frame without a crop mask keeps whole crop boxes clear."""
        self._tick(now)
        stream = self._streams[camera]
        position = self.motion.latest.pose.position if self.motion.latest else 0j
        if not stream.accept(now, stamp, detections, position, self.settings.image_timeout):
            return
        if ground_motion and stream.view and ground_motion.since >= stream.valid_from:
            self.motion.add_ground_motion(now, camera, stream.view, stamp, ground_motion, self._in_place(stream, stamp))
        if (placed := self._place(stream, stamp)) and stream.shows_more(
            placed[1].position, self.settings.confirmations + 1
        ):
            self._field.see(*placed, detections)
        if WEED in detections.labels:
            self._field.opinion.expect(now)

    def add_familiarity(self, camera: str, stamp: float, reading: Familiarity) -> None:
        stream = self._streams[camera]
        if self._in_place(stream, stamp) and self.motion.knows(stamp):
            stream.familiarity.hear(self.motion.pose_at(stamp).position, reading)

    def add_species(
        self, now: float, camera: str, stamp: float, xyxy: Image, labels: Sequence[str], scores: Sequence[float]
    ) -> None:
        """The classifier's best species for some of one frame's boxes. Pass it after that frame's detections."""
        self._tick(now)
        self._field.opinion.hear(stamp, now)
        usable = not self._streams[camera].fresh.problem and 0 < len(labels) <= MAX_BOXES and np.isfinite(xyxy).all()
        if usable and (placed := self._place(self._streams[camera], stamp)):
            self._field.identify(*placed, np.asarray(xyxy, np.float32), labels, scores)

    # Results

    def plan(self, now: float) -> Command:
        """Call at 50 Hz or faster, and send every command to the valves."""
        self._tick(now)
        self.motion.update(now)
        allowed, state, reasons, _ = self._safety.update(alarms := self._alarms(now))
        self._ledger.record_state(now, state, tuple(reasons))
        self._ledger.coverage.hear(alarms, allowed)
        if state == FIRING and allowed is not None:
            until = self._safety.button.until
            requests = [PulseRequest(n, now, until, now, until) for n in np.flatnonzero(allowed).tolist()]
        else:
            requests = self._requests(now, allowed)
        command = self._schedule.revise(now, requests, allowed)
        self._record_pulses()
        self._allowed, self._by_hand = allowed, state == FIRING
        return replace(command, by_hand=True) if self._by_hand else command

    def outlook(self, camera: str, stamp: float) -> NDArray[np.uint8] | None:
        """Where in this frame spray is planned or, while disarmed, would be. None if the frame cannot be placed."""
        if (placed := self._place(self._streams[camera], stamp)) is None:
            return None
        (view, pose), field, boom = placed, self._field, self.rig.boom
        rows = field.targets(np.arange(len(field.tracks)))
        weeds = field.weeds(rows, pose.to_vehicle(field.tracks.position[rows]))
        allowed = self._allowed if self._safety.armed else np.ones(boom.nozzles, bool)
        allowed = np.zeros(boom.nozzles, bool) if allowed is None else allowed
        return outlook(boom, self._planner.keep_out, view, pose, field.surroundings(), weeds, allowed)

    def status(self, now: float) -> Status:
        self._tick(now)
        _, state, reasons, noted = self._safety.update(alarms := self._alarms(now))
        speed = self.motion.latest.vx if self.motion.latest else 0.0
        notes = [*noted, self._field.opinion.note(now), *self.motion.notes()]
        if 0 < (max_speed := self._max_speed()) < min(speed, self.rig.speed.max):
            notes.append("too fast for the cameras' latency and view: weeds may be missed")
        dose = self.rig.boom.dose(speed) if self.rig.speed.min <= speed <= self.rig.speed.max else 0.0
        latency = max(stream.latency for stream in self._streams.values())
        armed, totals = self._safety.armed, deepcopy(self._ledger.totals)
        return Status(
            state,
            armed,
            tuple(reasons),
            tuple(filter(None, notes)),
            speed,
            max_speed,
            latency,
            dose,
            totals,
            self.motion.slip,
            self.motion.lag,
            max(self.rig.speed.min, self.rig.boom.dose(1.0) / (self.settings.max_dose or math.inf)),
            tuple(reasons.values()),
            self._safety.fire_refusals(alarms),
        )

    def speed_advice(self) -> str:
        """A line for the start-up log; "" until a camera's view is known."""
        streams = [stream for stream in self._streams.values() if stream.view]
        if not streams:
            return ""
        slowest = min(streams, key=lambda stream: stream.max_speed(self.settings.confirmations))
        boom, speeds = self.rig.boom, self.rig.speed
        return (
            f"At {slowest.latency * 1000:.0f} ms latency and {1 / slowest.period:.0f} Hz, the cameras allow "
            f"{slowest.max_speed(self.settings.confirmations):.1f} m/s. The rig sprays from {speeds.min:g} m/s "
            f"({boom.dose(speeds.min):.0f} L/ha) to {speeds.max:g} m/s ({boom.dose(speeds.max):.0f} L/ha)."
        )

    def plants(self) -> list[Plant]:
        return self._ledger.reported(self._field.plants())

    def take_events(self) -> Events:
        return self._ledger.take_events()

    def finish(self, now: float) -> Command:
        """End the job: disarm, and put every plant into the events."""
        self.disarm()
        command = self.plan(now)
        self._forget_plants()
        return command

    def _tick(self, now: float) -> None:
        if now < self._now - _CLOCK_JITTER:
            self.motion.restart(Fault.CLOCK("time ran backwards"))
            self._schedule = Schedule(self.rig.timing, self.rig.boom.nozzles)
            self._heartbeat.forget()
            self._valves.forget()
            for stream in self._streams.values():
                stream.forget_times()
            for switch in self.stops.switches.values():
                switch.fresh.forget()
            self._inhibited_at = -math.inf
        self._now = now
        self._safety.button.expire(now)
        self.review_stops()

    def _in_place(self, stream: CameraStream, stamp: float) -> bool:
        """Not a frame from before an inhibit ended: the boom, and the camera with it, may have been raised."""
        return stamp >= stream.valid_from and stamp > self._inhibited_at

    def _place(self, stream: CameraStream, stamp: float) -> tuple[View, Pose] | None:
        """What a frame shows of the ground, and from where."""
        if stream.view and self._in_place(stream, stamp) and (frame := self.motion.frame_at(stream.name, stamp)):
            return stream.view.bounced(frame[1]), frame[0]
        return None

    def _on_break(self, alarm: Alarm, jumped_to: Odometry | None) -> None:
        self._safety.latch(alarm)
        self._schedule.revise(self._now, [], None)
        self._record_pulses()
        self._forget_plants()
        self._ledger.end_drive()
        # After a silence it may be the vehicle that moved, and then the spray lies where it was recorded.
        last = self.motion.latest
        if last and jumped_to and jumped_to.stamp - last.stamp <= self.settings.odometry_timeout:
            self._field.dosed.carry_over(last.predict(jumped_to.stamp), jumped_to.pose)
        self._field.dosed.end_pass()

    def _advance(self, last: Odometry, odometry: Odometry) -> None:
        pose, field = odometry.pose, self._field
        step = last.pose.to_vehicle(pose.position).real
        if self._safety.armed and self._inhibited_at < self._now and odometry.vx > 0:
            self._ledger.totals.area_covered += step * self.rig.boom.width
        if self._on_the_job and step > 0 and odometry.moves:
            self._ledger.record_drive(last.pose, pose, odometry.vx, field.is_seen(pose.to_world(self._nozzles)))
        if abs(pose.position - self._swept_at) > _SWEEP or field.dosed.returns(pose):
            self._swept_at = pose.position
            self._ledger.record_plants(field.retire_passed(pose))
        field.dosed.move(pose)

    def _set_geometry(self, stream: CameraStream, lens: Lens | None, mount: Mount | None) -> None:
        if stream.view:
            stream.valid_from = self._now
        stream.set_geometry(lens, mount)
        if stream.view and self._field.make_room(stream.view):
            self._forget_plants()
        self._check_set_up()

    def _classifier_refusal(self) -> str:
        opinion = self._field.opinion
        return arming.classifier_refusal(self._detector_crop, opinion.crop) or opinion.refusal()

    def _check_set_up(self) -> None:
        streams, classifier_problem = self._streams.values(), self._classifier_refusal()
        self._set_up = arming.set_up_alarms(
            self.rig, self.settings, streams, self._detector_crop, self._field.detector, classifier_problem
        )
        self._coverage = coverage_alarms(streams)
        self._safety.update(self._set_up)

    def _alarms(self, now: float) -> list[Alarm]:
        """Every fault that is present, from the input that owns it."""
        settings, motion = self.settings, self.motion.latest
        alarms = self._set_up + self.stops.alarms(now)
        alarms += self._heartbeat.alarms(now, settings.heartbeat_timeout) if settings.require_heartbeat else []
        alarms += self.motion.alarms(now) or (speed_alarms(self.rig, motion, settings.max_dose) if motion else [])
        alarms += standstill_alarms(self.rig, motion)
        alarms += self._geofence.alarms(now) if self._geofence else []
        alarms += self._valves.alarms(now, settings.valves_timeout)
        alarms += [alarm for stream in self._streams.values() for alarm in stream.alarms(now, settings.image_timeout)]
        unfamiliar = Fault.UNFAMILIAR_CROP if settings.mode == "selective" else Fault.UNFAMILIAR_FALLOW
        alarms += [
            unfamiliar(each.name, each.nozzles) for each in self._streams.values() if each.familiarity.unfamiliar
        ]
        disagreeing = (self._streams[name] for name, camera in self.motion.cameras.items() if camera.disagrees(now))
        alarms += [Fault.CAMERA_DISAGREES(stream.name, stream.nozzles) for stream in disagreeing]
        return alarms + self._coverage

    def _requests(self, now: float, allowed: Flags | None) -> list[PulseRequest]:
        motion, field, tracks = self.motion.latest, self._field, self._field.tracks
        if motion is None or not (len(tracks) or field.sprays_leaves):
            return []
        centres = motion.predict(now).to_vehicle(tracks.position)
        rows = field.targets(np.flatnonzero(self._planner.due(motion, centres, tracks.half)))
        requests: list[PulseRequest] = []
        reasons = [records.VALVES_CLOSED] * len(rows)
        if allowed is not None and (len(rows) or field.sprays_leaves):
            weeds = field.weeds(rows, centres[rows])
            requests, reasons = self._planner.plan(now, motion, field.surroundings(), weeds, allowed)
        # The reason that counts is the last one before the boom reaches the weed.
        ahead = centres[rows].real > self.rig.boom.x
        tracks.obstacle[rows[ahead]] = np.array(reasons, object)[ahead]
        return requests

    def _max_speed(self) -> float:
        limit = min(stream.max_speed(self.settings.confirmations) for stream in self._streams.values())
        return 0.0 if math.isinf(limit) else min(limit, self.rig.speed.max)

    def _record_pulses(self) -> None:
        executed = self._schedule.take_executed()
        if executed and (pulses := self._ledger.record_spray(executed, self._by_hand)):
            self._field.dosed.add(pulses)

    def _forget_plants(self) -> None:
        self._ledger.record_plants(self._field.forget(self.motion.latest.pose if self.motion.latest else None))
        for stream in self._streams.values():
            stream.look_again()
