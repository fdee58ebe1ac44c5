"""Odometry as an input: which messages to believe, and what to say when there is none."""

from __future__ import annotations

import math
import statistics
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from weed_core.stamps import stamp_fault
from weed_sprayer.motion.agreement import MISFRAMED, WINDOW, Agreement
from weed_sprayer.motion.heading import HeadingCheck
from weed_sprayer.motion.odometry import Odometry, PoseHistory
from weed_sprayer.motion.smoothing import Smoother
from weed_sprayer.safety.faults import Alarm, Fault
from weed_sprayer.safety.freshness import Freshness
from weed_sprayer.settings import Settings

_OFF_THE_EARTH = 1e8  # m, or m/s
# After a silence the map is kept only if the vehicle is where its speed leads, and if that says much.
_SILENCE_ERROR, _LONGEST_SILENCE = 0.01, 1.0  # m, s
_YAW_JUMP = 0.05  # rad
_SLOW, _SLOWEST = 0.12, 0.27  # s between messages: a camera leads from the first, and bridges up to the second
_ROUGH = 0.08  # m/s of error in the velocity from which a camera leads
_NOISIEST = 0.007  # m of error, at a plant a metre ahead, that will do without a camera


@dataclass
class OdometryInput:
    """With `motion: twist` the messages' poses are ignored. `helped` says that a camera tells the ground's motion.

    The callbacks run before the history changes. `on_doubt` says that what was mapped so far may be misplaced.
    `on_break` ends the history, and gets the message that jumped, if one did.
    """

    settings: Settings
    on_doubt: Callable[[], None] = lambda: None
    on_break: Callable[[Alarm, Odometry | None], None] = lambda *_: None
    history: PoseHistory = field(default_factory=PoseHistory)
    breaks: int = 0  # places from before one and after it cannot be compared
    note: str = ""

    def __post_init__(self) -> None:
        self._fresh = Freshness(Fault.ODOMETRY_SILENT, Fault.ODOMETRY_INVALID, ("no odometry", "odometry is stale"))
        self._mismatch, self._mismatch_at = "", -math.inf
        self._periods, self._period = deque[float](maxlen=51), 0.0
        self._last: Odometry
        self._begin(Odometry(-math.inf, 0, 0, 0, 0, 0, 0))

    def add(self, now: float, odometry: Odometry, helped: bool = False) -> None:
        if self.settings.motion == "twist":
            odometry = odometry._replace(x=0.0, y=0.0, yaw=0.0)
        if self.history.latest and 0 < odometry.stamp < self._last.stamp:
            self.restart(Fault.CLOCK("odometry time ran backwards"))
        if problem := _invalid(odometry) or stamp_fault(now, odometry.stamp, self.settings.odometry_timeout):
            self._fresh.hear(now, problem)
        elif self.history.latest is None:
            self._believe(self._begin(odometry))
        elif odometry.stamp > self._last.stamp:
            silence, self._last = odometry.stamp - self._last.stamp, odometry
            self._periods.append(silence)
            self._period = statistics.median_low(self._periods)
            if self.settings.motion == "twist":
                self._reckon(self.history.latest, odometry, silence > self.timeout(helped))
            else:
                self._check(odometry, silence if silence > self.timeout(helped) else 0.0)

    def restart(self, alarm: Alarm, jumped_to: Odometry | None = None) -> None:
        self.on_break(alarm, jumped_to)
        self.history, self.breaks, self._mismatch = PoseHistory(), self.breaks + 1, ""
        self._fresh.forget()

    def alarms(self, now: float, helped: bool = False) -> list[Alarm]:
        if self._mismatch and now - self._mismatch_at < WINDOW:
            return [Fault.ODOMETRY_INVALID(self._mismatch)]
        heading_is_off = self._heading.is_off and not helped
        return self._fresh.alarms(now, self.timeout(helped)) + [Fault.HEADING_OFF()] * heading_is_off

    def timeout(self, helped: bool) -> float:
        bridged = helped and self._period <= _SLOWEST
        return max(self.settings.odometry_timeout, 1.6 * self._period * bridged)

    @property
    def tells_turns(self) -> bool:
        return self.settings.motion != "twist" or self._smoother.has_yaw_rate

    @property
    def is_coarse(self) -> bool:
        """Whether a camera says more about the next tenth of a second."""
        return self._period > _SLOW or self._smoother.position.rate_error + self._smoother.yaw.rate_error > _ROUGH

    @property
    def weakness(self) -> str:
        """Why it will not do without a camera, or ""."""
        if not self.tells_turns:
            return "the twist tells no turns"
        error = math.hypot(self._smoother.position.error, self._smoother.yaw.error)
        return "the odometry's poses are noisy" if error > _NOISIEST else ""

    def errors(self, time: float, speed: float, yaw_rate: float) -> tuple[float, float]:
        """The standard deviations of that speed and yaw rate, apart from slip."""
        unseen = max(time - self._last.stamp, 0.0) + max(self._period - 0.05, 0.0)
        speed_error = 0.002 + 0.005 * speed + 0.5 * unseen + self._smoother.position.rate_error
        yaw_rate_error = 0.01 + 0.3 * yaw_rate + 3 * unseen + self._smoother.yaw.rate_error
        return speed_error, yaw_rate_error if self.tells_turns else math.inf

    def _begin(self, odometry: Odometry) -> Odometry:
        self._last, self._smoother = odometry, Smoother(odometry, twist_is_usable=not self.note)
        self._agreement, self._heading = Agreement(self._smoother.last), HeadingCheck(self._smoother.last)
        return self._smoother.last

    def _reckon(self, last: Odometry, twist: Odometry, after_silence: bool) -> None:
        if after_silence:
            self.on_doubt()
        self._smoother.has_yaw_rate |= bool(twist.yaw_rate)
        mean = (last.velocity + twist.velocity) / 2
        between = last._replace(vx=mean.real, vy=mean.imag, yaw_rate=(last.yaw_rate + twist.yaw_rate) / 2)
        self._believe(twist.at(between.predict(twist.stamp)))

    def _check(self, odometry: Odometry, silence: float) -> None:
        smoother, agreement, last = self._smoother, self._agreement, self._agreement.last
        jump = self.settings.odometry_jump + 6 * smoother.position.most_noise
        yaw_jump = _YAW_JUMP + 9 * smoother.yaw.most_noise
        jumped, smooth = smoother.jumps_to(odometry, jump, yaw_jump), smoother.add(odometry)
        filled = odometry._replace(vx=smooth.vx, vy=smooth.vy, yaw_rate=smooth.yaw_rate)
        cause = "" if jumped else agreement.add(filled, jump, yaw_jump)
        if cause == MISFRAMED and smoother.has_velocity:
            self.on_doubt()
            self.note = f"going by the odometry's poses alone: {cause}"
            self._believe(self._begin(odometry))
        elif cause is not None:
            self.restart(Fault.ODOMETRY_JUMPED(), odometry)
            self._mismatch, self._mismatch_at = cause, odometry.stamp
            self._believe(self._begin(odometry))
        else:
            unchecked = not smoother.has_velocity and smooth.moves
            if silence > _LONGEST_SILENCE or (silence and (agreement.step_error > _SILENCE_ERROR or unchecked)):
                self.on_doubt()
            self._heading.add(smooth if smoother.has_velocity else smooth._replace(vy=0.0), smoother.position.error)
            # Until a frozen pose is certain, the last one that moved and its twist say more.
            if not (smoother.has_velocity and filled.pose == last.pose and filled.moves and last.moves):
                self._believe(smooth._replace(vy=smooth.vy + self._heading.drift * smooth.vx * smoother.has_velocity))

    def _believe(self, odometry: Odometry) -> None:
        self.history.add(odometry)
        self._fresh.hear(odometry.stamp)


def _invalid(odometry: Odometry) -> str:
    if math.isnan(odometry.yaw):
        return "its orientation is all zero, or not a number"
    return "" if all(abs(value) < _OFF_THE_EARTH for value in odometry[1:]) else "its pose or velocity is not a number"
