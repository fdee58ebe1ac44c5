"""Turns what the sprayer hears and reports into the log's records. It has no clock."""

from __future__ import annotations

import cmath
import math
from pathlib import Path
from typing import Any

from weed_sprayer.geometry.rig import Rig
from weed_sprayer.motion.estimate import MotionEstimate
from weed_sprayer.records import Events, Status
from weed_sprayer.safety.state import PAUSED, SPRAYING
from weed_sprayer.settings import Settings
from weed_sprayer.spray_log import FORMAT, VERSION
from weed_sprayer.spray_log.log_file import LogFile
from weed_sprayer.spray_log.valve_audit import LAG, ValveAudit

STATUS_PERIOD = 0.5  # s
FIX_PERIOD = 0.19  # s; a faster receiver is thinned out to 5 Hz
AUDIT_PERIOD = 0.2  # s
_UNREPORTED = 0.1  # s at a job's end on which even healthy valves have not yet reported
_FIX_PATIENCE = 0.2  # s by which a fix may lie outside the odometry that is known
_FIX, _UNKNOWN_COVARIANCE = 0, 0  # a lower status is no fix, or not known


class Recorder:
    """The log begins when the sprayer is first armed; without a `path`, never. `source` is field or replay."""

    def __init__(
        self,
        path: Path | None,
        source: str,
        rig: Rig,
        settings: Settings,
        motion: MotionEstimate,
        antenna: complex = 0j,
    ) -> None:
        self.path = path
        self.file: LogFile | None = None
        self._source, self._rig, self._settings, self._antenna = source, rig, settings, antenna
        self._motion, self._breaks = motion, 0
        self.valves = ValveAudit(rig)
        self._status_at = self._fix_at = self._audit_at = -math.inf
        self._area_covered = self._blanket_liquid = 0.0

    @property
    def problem(self) -> str:
        return self.file.problem if self.file else ""

    def configure(self, now: float, settings: Settings) -> None:
        self._settings = settings
        self._put("settings", now, settings=settings.model_dump(mode="json", include=set(Settings.model_fields)))

    def add_fix(self, fix: Any) -> None:
        """From sensor_msgs/NavSatFix. With it goes where the odometry had the antenna, which ties the two together."""
        stamp = fix.header.stamp.sec + fix.header.stamp.nanosec * 1e-9
        valid = fix.status.status >= _FIX and abs(fix.latitude) <= 90 and abs(fix.longitude) <= 180
        due = self._breaks == self._motion.breaks and abs(stamp - self._fix_at) >= FIX_PERIOD
        if valid and due and (fix.latitude or fix.longitude) and self._motion.reported.knows(stamp, _FIX_PATIENCE):
            self._fix_at = stamp
            place = self._motion.reported.pose_at(stamp).to_world(self._antenna)
            variance = float(fix.position_covariance[0] + fix.position_covariance[4]) / 2
            known = fix.position_covariance_type != _UNKNOWN_COVARIANCE and 0 < variance < math.inf
            sigma = round(math.sqrt(variance), 4) if known else None
            self._put("fix", stamp, latitude=fix.latitude, longitude=fix.longitude, sigma=sigma, **_xy(place))

    def add_events(self, now: float, events: Events) -> None:
        if self.path and not self.file and any(change.state in (SPRAYING, PAUSED) for change in events.changes):
            self._begin(now, self.path)
        for change in events.changes:
            self._put("state", change.time, state=change.state, reasons=list(change.reasons))
        for pulse in events.pulses:
            start, end = _xy(complex(pulse.x0, pulse.y0), "0"), _xy(complex(pulse.x1, pulse.y1), "1")
            duration = round(float(pulse.end - pulse.start), 4)
            self._put("pulse", pulse.start, duration=duration, nozzle=int(pulse.nozzle), **start, **end)
        self.valves.add_pulses(events.pulses)
        if abs(now - self._audit_at) >= AUDIT_PERIOD:
            self._audit_at = now
            self._put_deviations(now - LAG)
        for plant in events.plants:
            self._put(
                "plant",
                now,
                id=int(plant.id),
                **_xy(complex(plant.x, plant.y)),
                radius=round(float(plant.radius), 3),
                label=plant.label,
                score=round(float(plant.score), 3),
                species=plant.species,
                species_score=round(float(plant.species_score), 3),
                state=plant.state,
                reason=plant.reason,
            )
        # After the plants that the jump made the sprayer forget, whose places are from before it.
        if self._breaks != self._motion.breaks:
            self._breaks = self._motion.breaks
            self._put("jump", now)

    def add_status(self, now: float, status: Status, hardware: bool) -> None:
        """Call at about 10 Hz."""
        self._blanket_liquid += (status.totals.area_covered - self._area_covered) * status.dose / 10_000
        self._area_covered = status.totals.area_covered
        if status.armed and abs(now - self._status_at) >= STATUS_PERIOD:
            self._put_status(now, status, hardware)

    def close(self, now: float, status: Status, hardware: bool) -> None:
        self.add_status(now, status, hardware)
        self._put_status(now, status, hardware)
        self._put_deviations(now - _UNREPORTED)
        self._put("end", now)
        if self.file:
            self.file.close()

    def _begin(self, now: float, path: Path) -> None:
        self.file = LogFile(path)
        rig = self._rig.model_dump(mode="json")
        self.file.put({"format": FORMAT, "version": VERSION, "source": self._source, "time": now, "rig": rig})
        self.configure(now, self._settings)

    def _put_status(self, now: float, status: Status, hardware: bool) -> None:
        self._status_at, totals = now, status.totals
        pose = self._motion.reported.latest.pose if self._motion.reported.latest else None
        self._put(
            "status",
            now,
            **(_xy(pose.position) | {"yaw": round(cmath.phase(pose.heading), 4)} if pose else {}),
            hardware=hardware,
            speed=round(float(status.speed), 3),
            latency=round(float(status.latency), 4) if status.state == SPRAYING else None,
            slip=None if status.slip is None else round(status.slip, 4),
            lag=None if status.lag is None else round(status.lag, 4),
            travel={name: camera.straight_travel for name, camera in self._motion.cameras.items()},
            notes=list(status.notes),
            area_covered=round(float(totals.area_covered), 4),
            area_sprayed=round(float(totals.area_sprayed), 4),
            liquid_used=round(float(totals.liquid_used), 6),
            blanket_liquid=round(float(self._blanket_liquid), 6),
        )

    def _put_deviations(self, until: float) -> None:
        history, boom = self._motion.reported, self._rig.boom
        for nozzle, kind, start, end in self.valves.take(until):
            places: dict[str, float] = {}
            for suffix, time in (("0", start), ("1", end)) if history.latest else ():
                places |= _xy(history.pose_at(time).to_world(complex(boom.x, boom.nozzle_y[nozzle])), suffix)
            self._put("deviation", start, duration=round(float(end - start), 4), nozzle=nozzle, kind=kind, **places)

    def _put(self, kind: str, time: float, /, **fields: Any) -> None:
        if self.file:
            self.file.put({"type": kind, "time": round(float(time), 4), **fields})


def _xy(place: complex, suffix: str = "") -> dict[str, float]:
    return {f"x{suffix}": round(float(place.real), 4), f"y{suffix}": round(float(place.imag), 4)}
