"""Whether the valves may open. No I/O and no clock; whatever says off wins."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from weed_sprayer.geometry.rig import SpeedRange
from weed_sprayer.settings import Settings

DISARMED, SPRAYING, PAUSED, LATCHED = "disarmed", "spraying", "paused", "latched"

_CLOCK_SKEW = 0.02  # s by which another computer's stamps may lead


def stamp_fault(now: float, stamp: float, timeout: float) -> str:
    if not stamp > 0:
        return "stamps are zero"
    if stamp > now + _CLOCK_SKEW:
        return "stamps are in the future"
    if now - stamp > timeout:
        return f"stamps are more than {timeout:g} s old"
    return ""


class Safety:
    """Texts hold no measured values, so that they change only when the cause does."""

    def __init__(self, settings: Settings, speeds: SpeedRange, cameras: Iterable[str]) -> None:
        self.settings = settings
        self._speeds = speeds
        self.armed = False
        self.latched = ""
        self.inhibit = False
        self._estop = False
        self._refusals: Sequence[str] = ()
        self._cameras = list(cameras)
        self.forget_times()

    def forget_times(self) -> None:
        self._heartbeat = self._valves = self._odometry = -math.inf
        self._valves_problem = self._odometry_fault = ""
        self._speed = 0.0
        self._images = dict.fromkeys(self._cameras, -math.inf)
        self._image_faults = dict.fromkeys(self._cameras, "")

    def arm(self, now: float) -> str:
        """Returns why not, or "" once armed."""
        refusals = [
            *(["the emergency stop is pressed"] if self._estop else []),
            *self._refusals,
            *self._valve_faults(now),
        ]
        if not refusals:
            self.armed, self.latched = True, ""
        return "; ".join(refusals)

    def disarm(self) -> None:
        self.armed = False

    def latch(self, reason: str) -> None:
        self.armed = False
        self.latched = self.latched or reason

    def set_estop(self, pressed: bool) -> None:
        self._estop = pressed
        if pressed:
            self.latch("emergency stop")

    def set_refusals(self, refusals: Sequence[str]) -> None:
        """What is wrong with the set-up. It prevents arming, and latches a sprayer that is armed."""
        self._refusals = refusals
        if refusals and self.armed:
            self.latch(refusals[0])

    def hear_heartbeat(self, now: float) -> None:
        self._heartbeat = now

    def hear_valves(self, now: float, problem: str) -> None:
        self._valves, self._valves_problem = now, problem

    def hear_odometry(self, stamp: float, speed: float) -> None:
        self._odometry, self._speed, self._odometry_fault = stamp, speed, ""

    def reject_odometry(self, fault: str) -> None:
        self._odometry_fault = fault

    def hear_image(self, now: float, camera: str) -> None:
        self._images[camera], self._image_faults[camera] = now, ""

    def reject_image(self, camera: str, fault: str) -> None:
        self._image_faults[camera] = fault

    def faults(self, now: float) -> list[str]:
        """Why every valve is closed; empty when they may open."""
        settings = self.settings
        faults = []
        if not self.armed:
            faults.append(f"{self.latched}: arm again to go on" if self.latched else "disarmed")
            faults += [refusal for refusal in self._refusals if refusal != self.latched]
        if self.inhibit:
            faults.append("inhibited")
        if settings.require_heartbeat and now - self._heartbeat > settings.heartbeat_timeout:
            faults.append("no heartbeat")
        if self._odometry_fault:
            faults.append(f"odometry: {self._odometry_fault}")
        elif now - self._odometry > settings.odometry_timeout:
            faults.append("no odometry" if math.isinf(self._odometry) else "odometry is stale")
        elif not self._speeds.min <= self._speed <= self._speeds.max:
            faults.append(f"speed is outside {self._speeds.min:g} to {self._speeds.max:g} m/s")
        return faults + self._valve_faults(now)

    def camera_fault(self, now: float, camera: str) -> str:
        """Why this camera's nozzles are closed, or ""."""
        heard = self._images[camera]
        if self._image_faults[camera] or now - heard <= self.settings.image_timeout:
            return self._image_faults[camera]
        return "no detections yet" if math.isinf(heard) else "detections are stale"

    def state(self, any_nozzle_allowed: bool) -> str:
        if not self.armed:
            return LATCHED if self.latched else DISARMED
        return SPRAYING if any_nozzle_allowed else PAUSED

    def _valve_faults(self, now: float) -> list[str]:
        if now - self._valves > self.settings.valves_timeout:
            return ["the valves node is silent"]
        return [f"valves: {self._valves_problem}"] if self._valves_problem else []
