"""The one estimate of how the vehicle moves, from the odometry, the cameras or both.

It keeps one pose that it is sure of, the anchor, which each camera step moves on. Any other pose is the anchor plus
the way since: by the odometry less its slip or, where that is absent or coarse, by the cameras' velocity.
Until a camera has measured something, the estimate is the odometry itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from weed_core.ground_motion import GroundMotion
from weed_sprayer.geometry.bounce import Bounce
from weed_sprayer.geometry.pose import ORIGIN, Pose
from weed_sprayer.geometry.rig import Rig
from weed_sprayer.geometry.view import View
from weed_sprayer.motion.camera_record import LONGEST_STEP, CameraRecord
from weed_sprayer.motion.camera_step import CameraStep, fit_step
from weed_sprayer.motion.correction import MOST_SLIP, Correction
from weed_sprayer.motion.fusion import Fusion, Wheels
from weed_sprayer.motion.odometry import Odometry, PoseHistory
from weed_sprayer.motion.odometry_input import OdometryInput
from weed_sprayer.safety.faults import Alarm, Fault
from weed_sprayer.settings import Settings

MOST_LAG = 0.15  # s
LONGEST_GAP = 0.12  # s without a step that the cameras' velocity bridges
_HARD_BRAKING = 6.0  # m/s²
_WILD_SHARE, _WILD_LENGTH = 0.35, 0.002  # of the odometry's step, and m, beyond which a camera's is not believed
_ANCHOR_AGE = 0.3  # s behind the odometry at which the anchor follows it, so that late frames still find it
_HEIGHT_DOUBT = 0.06  # m


class _Anchor(NamedTuple):
    time: float
    pose: Pose


class MotionEstimate:
    """Its poses drift away from the odometry's by the slip; `to_reported` takes places back for logs and maps.

    The callbacks are as OdometryInput's, with messages in the estimate's own frame.
    """

    def __init__(
        self,
        rig: Rig,
        settings: Settings,
        on_step: Callable[[Odometry, Odometry], None] = lambda *_: None,
        on_doubt: Callable[[], None] = lambda: None,
        on_break: Callable[[Alarm, Odometry | None], None] = lambda *_: None,
    ) -> None:
        self._on_step, self._on_doubt, self._on_break = on_step, on_doubt, on_break
        self.odometry = OdometryInput(settings, on_doubt, self._break)
        self.cameras = {name: CameraRecord(index, each) for index, (name, each) in enumerate(rig.cameras.items())}
        self.latest: Odometry | None = None
        self._fusion = Fusion(len(self.cameras))
        self._anchor: _Anchor | None = None
        self._gaps = 0
        self._drift = ORIGIN  # the odometry's frame in ours, at the last break
        self._correction = Correction()
        self._seen_until = self._seen_from = self._heard_at = self._now = -math.inf

    @property
    def settings(self) -> Settings:
        return self.odometry.settings

    @property
    def breaks(self) -> int:
        """Places from before one and after it cannot be compared."""
        return self.odometry.breaks + self._gaps

    # Inputs

    def add_odometry(self, now: float, odometry: Odometry) -> None:
        if self.settings.motion == "camera":
            return
        self._now = now
        self.odometry.add(now, odometry, self._sees_ground)
        if not (last := self.odometry.history.latest):
            return
        if self._anchor is None and self._drift != ORIGIN:
            self._anchor = _Anchor(last.stamp, self._drift.then(last.pose))
        elif self._anchor and last.stamp - self._anchor.time > 2 * _ANCHOR_AGE and not self._cameras_lead:
            self._coast_to(last.stamp - _ANCHOR_AGE)
        self.update(now)

    def add_ground_motion(
        self, now: float, name: str, view: View, stamp: float, motion: GroundMotion, lowered: bool = True
    ) -> None:
        """A camera that may be raised misjudges the travel, and is then heard only if nothing else tells it."""
        self._now, camera = now, self.cameras[name]
        if stamp <= camera.stamp or not (lowered or self.settings.motion == "camera"):
            return
        camera.hear(stamp, motion)
        span = camera.true_time(motion.since), camera.true_time(stamp)
        if camera.doubt or not self._can_compare(span):
            return
        if (step := fit_step(view, motion, self._fusion.bounce(camera.index, span[0]))) is None:
            camera.doubt = "its points do not fit the ground"
            return
        step, wheels = camera.calibrated(step), self._wheels(span)
        if self._is_wild(step, span, view.nadir, wheels):
            camera.disagree(now)
            if camera.disagrees(now) and wheels and span[1] - self._seen_until > span[1] - span[0]:
                self._on_doubt()
            return
        travel = self._take(camera, view, span, step, wheels)
        camera.agree(step, self._fusion.bounce(camera.index, span[1]), stamp - motion.since)
        if wheels and self._slips_too_much:
            self._on_doubt()
        elif wheels:
            camera.compare(stamp - motion.since, travel, wheels, view.nadir)
            # Travel and tilt together are measured far better than either.
            seen = step.travel.real + view.height * float(step.values[3])
            camera.lag.add(motion.since, stamp, seen, self.odometry.history, view.nadir)
        self.update(now)

    def restart(self, alarm: Alarm) -> None:
        """The clock stepped back."""
        self.odometry.restart(alarm)
        for camera in self.cameras.values():
            camera.forget_times()

    def update(self, now: float) -> None:
        """Brings `latest` up to date."""
        self._now, last = now, self.odometry.history.latest
        if self._cameras_lead and self._anchor:
            time, (velocity, yaw_rate) = now, self._fusion.velocity_at(now)
        elif last and self._anchor:
            time, velocity = last.stamp, last.velocity * self._correction.applied(self._fusion.gain)
            yaw_rate = last.yaw_rate if self.odometry.tells_turns else self._fusion.velocity_at(now)[1]
        else:
            self._publish(last or self.latest)
            return
        self._publish(Odometry(time, 0, 0, 0, velocity.real, velocity.imag, yaw_rate).at(self.pose_at(time)))

    # Results

    def knows(self, time: float, longest_gap: float = 0.0) -> bool:
        if self.settings.motion == "camera":
            return self._seen_from <= time <= self._seen_until + LONGEST_GAP
        return self.odometry.history.knows(time, max(longest_gap, self.odometry.timeout(self._sees_ground)))

    def pose_at(self, time: float) -> Pose:
        if self._anchor is None:
            return self.odometry.history.pose_at(time) if self.odometry.history.latest else self._drift
        start, pose = self._anchor
        if self._cameras_lead or not self.odometry.history.latest:
            elapsed = min(time - start, LONGEST_STEP)
            velocity, yaw_rate = self._fusion.velocity_at(start + elapsed / 2)
            return pose.moved(velocity * elapsed, yaw_rate * elapsed)
        shift, turn = self._by_odometry(start, time)
        if not self.odometry.tells_turns and self._sees_ground:
            turn = self._fusion.velocity_at(time)[1] * (time - start)
        return pose.moved(shift * self._correction.applied(self._fusion.gain), turn)

    def frame_at(self, name: str, stamp: float) -> tuple[Pose, Bounce] | None:
        """Where the vehicle and this camera were when it took a frame, if that is known."""
        camera = self.cameras[name]
        time = camera.true_time(stamp)
        if camera.disagrees(self._now) or not self.knows(time):
            return None
        return self.pose_at(time), self._fusion.bounce(camera.index, time) if camera.bounces else Bounce()

    @property
    def reported(self) -> MotionEstimate | PoseHistory:
        """The track in the frame of logs and maps: the odometry's where that has poses."""
        return self.odometry.history if self.settings.motion == "odometry" else self

    def to_reported(self) -> Pose:
        """Our frame in that one. It holds for places near the vehicle."""
        if self._anchor is None or self.reported is self or not (self.latest and self.reported.latest):
            return ORIGIN
        return self.reported.pose_at(self.latest.stamp).then(self.latest.pose.inverse())

    @property
    def slip(self) -> float | None:
        """The share by which the odometry overstates the travel, while a camera measures it."""
        return (
            1 / abs(self._correction.recent_gain) - 1 if self._correction.measured > 0.3 and self._sees_ground else None
        )

    @property
    def lag(self) -> float | None:
        """Of the camera whose stamps are furthest off, once measured."""
        lags = [camera.lag.seconds for camera in self.cameras.values() if camera.lag.seconds is not None]
        return max(lags, key=abs, default=None)

    @property
    def crop_height(self) -> float | None:
        return max(filter(None, (camera.crop_height for camera in self.cameras.values())), default=None)

    def alarms(self, now: float) -> list[Alarm]:
        """Those that close every nozzle."""
        self._now = now
        if self.settings.motion == "camera":
            return [] if self._sees_ground else [Fault.NO_MOTION(self._why_blind)]
        if alarms := self.odometry.alarms(now, self._sees_ground):
            return alarms
        if not self._sees_ground and (weakness := self.odometry.weakness):
            return [Fault.NO_MOTION(f"{weakness}, and {self._why_blind}")]
        if self._slips_too_much:
            return [Fault.SLIPPING()]
        return [Fault.LAGGING()] * (abs(self.lag or 0) > MOST_LAG)

    def notes(self) -> list[str]:
        moving = self.latest and self.latest.moves and self.settings.motion != "camera"
        blind = self._now - self._heard_at > 2 and any(camera.stamp > 0 for camera in self.cameras.values())
        notes = [f"slip and bounce go unmeasured: {self._why_blind}"] * bool(moving and blind)
        uncalibrated = any(camera.calibration is None for camera in self.cameras.values())
        if uncalibrated and self._correction.measured > 2 and abs(self._correction.usual_gain - 1) > 0.03:
            notes.append("correcting slip: if the ground is firm, check the camera's height, or calibrate the travel")
        stated = self.settings.crop_height or 0.0
        if self.settings.mode == "selective" and (self.crop_height or 0.0) > stated + _HEIGHT_DOUBT:
            notes.append("the crop's parallax shows it taller than crop_height: its edges may be sprayed")
        return [*notes, self.odometry.note]

    @property
    def _sees_ground(self) -> bool:
        """One or two frames without a step are bridged."""
        if self._now - self._heard_at > self.settings.image_timeout:
            return False
        newest = max(camera.true_time(camera.stamp) for camera in self.cameras.values())
        return newest - self._seen_until <= LONGEST_GAP * 0.6

    @property
    def _slips_too_much(self) -> bool:
        return abs(1 - self._fusion.gain) > MOST_SLIP * abs(self._fusion.gain)

    @property
    def _cameras_lead(self) -> bool:
        return self.settings.motion == "camera" or (self.odometry.is_coarse and self._sees_ground)

    @property
    def _why_blind(self) -> str:
        doubt = next(filter(None, (camera.doubt for camera in self.cameras.values())), "none has come lately")
        return f"no camera tells the ground's motion ({doubt})"

    def _can_compare(self, span: tuple[float, float]) -> bool:
        longest_gap = self.odometry.timeout(helped=True)
        return self.settings.motion == "camera" or all(self.odometry.history.knows(end, longest_gap) for end in span)

    def _by_odometry(self, start: float, end: float) -> tuple[complex, float]:
        return self.odometry.history.pose_at(start).way_to(self.odometry.history.pose_at(end))

    def _wheels(self, span: tuple[float, float]) -> Wheels | None:
        if self.settings.motion == "camera":
            return None
        (shift, turn), duration = self._by_odometry(*span), span[1] - span[0]
        speed_error, yaw_rate_error = self.odometry.errors(span[1], abs(shift) / duration, abs(turn) / duration)
        return Wheels(shift / duration, turn / duration, speed_error, yaw_rate_error)

    def _is_wild(self, step: CameraStep, span: tuple[float, float], nadir: complex, wheels: Wheels | None) -> bool:
        """Too far from the odometry for slip, or from the last steps for any vehicle."""
        duration, gap = span[1] - span[0], span[0] - self._seen_until
        if wheels:
            velocity, slack = wheels.velocity, _WILD_SHARE * abs(wheels.velocity) + 3 * wheels.velocity_error
        elif gap > LONGEST_GAP:
            return False
        else:
            velocity, slack = self._fusion.velocity_at(sum(span) / 2)[0], _HARD_BRAKING * (duration + max(gap, 0))
        apart = abs(step.shift(nadir) - velocity * duration)
        return apart > slack * duration + _WILD_LENGTH + 5 * step.travel_error

    def _take(
        self, camera: CameraRecord, view: View, span: tuple[float, float], step: CameraStep, wheels: Wheels | None
    ) -> complex:
        start, end = span
        if wheels is None and start - self._seen_until > LONGEST_GAP:
            self._on_doubt()  # nothing says how far the vehicle went meanwhile
            self._gaps += self._anchor is not None and start - self._seen_until > LONGEST_STEP
            self._anchor, self._seen_from = _Anchor(start, self.pose_at(start)), start
        elif self._anchor is None or start > self._anchor.time:
            self._coast_to(start)
        assert self._anchor is not None
        time, pose = self._anchor
        new_time = max(end - time, 0.0)
        shift, turn, travel = self._fusion.add(camera.index, span, new_time, step, view, wheels)
        if wheels and new_time:
            overrule = self.odometry.is_coarse or bool(self.odometry.weakness)
            shift, turn = self._correction.choose(
                (shift, turn), self._by_odometry(time, end), self._fusion.gain, overrule
            )
        self._anchor = _Anchor(time + new_time, pose.moved(shift, turn))
        self._seen_until, self._heard_at = max(self._seen_until, end), self._now
        return travel

    def _coast_to(self, time: float) -> None:
        before, self._anchor = self._anchor, _Anchor(time, self.pose_at(time))
        if before:
            self._fusion.coast(abs(self._anchor.pose.position - before.pose.position), self._correction.usual_gain)

    def _publish(self, state: Odometry | None) -> None:
        if state and self.latest and state != self.latest:
            self._on_step(self.latest, state)
        self.latest = state

    def _break(self, alarm: Alarm, jumped_to: Odometry | None) -> None:
        """What was sprayed stays in our frame, so ours keeps its drift from the odometry's."""
        last = self.odometry.history.latest
        if self._anchor:
            here = self.pose_at(last.stamp if last else self._anchor.time)
            self._drift = here.then(last.pose.inverse()) if last else here
        if jumped_to:
            jumped_to = jumped_to.at(self._drift.then(jumped_to.pose))
        self._on_break(alarm, jumped_to)
        self._fusion, self._anchor, self.latest = Fusion(len(self.cameras)), None, None
        self._seen_until = self._heard_at = -math.inf
