"""Turns what the sprayer hears and reports into the log's records. It has no clock."""

from __future__ import annotations

import cmath
import math
from pathlib import Path
from typing import Any

from weed_sprayer.detector_profile import DetectorProfile
from weed_sprayer.geometry.rig import Rig
from weed_sprayer.motion.estimate import MotionEstimate
from weed_sprayer.readings import FIX_PATIENCE, Fix
from weed_sprayer.records import Events, Status
from weed_sprayer.safety.state import FIRING, PAUSED, SPRAYING
from weed_sprayer.settings import Settings
from weed_sprayer.spray_log import FORMAT, VERSION
from weed_sprayer.spray_log.log_file import LogFile
from weed_sprayer.spray_log.valve_audit import LAG, ValveAudit

STATUS_PERIOD = 0.5  # s
FIX_PERIOD = 0.19  # s; a faster receiver is thinned out to 5 Hz
AUDIT_PERIOD = 0.2  # s
_UNREPORTED = 0.1  # s at a job's end on which even healthy valves have not yet reported


class Recorder:
    """The log begins when the sprayer is first armed or fired; without a `path`, never. `source` is field or replay."""

    def __init__(
        self,
        path: Path | None,
        source: str,
        rig: Rig,
        settings: Settings,
        motion: MotionEstimate,
    ) -> None:
        self.path = path
        self.file: LogFile | None = None
        self._source, self._rig, self._settings = source, rig, settings
        self._motion, self._breaks = motion, 0
        self.valves = ValveAudit(rig)
        self._status_at = self._fix_at = self._audit_at = -math.inf
        self._armed = self._at_work = False  # by the last status, and by the last change of state
        self._logged_settings: Settings | None = None
        self._model: DetectorProfile | None = None

    @property
    def problem(self) -> str:
        return self.file.problem if self.file else ""

    def configure(self, now: float, settings: Settings) -> None:
        """Settings and models are logged once they are sprayed with: what is only chosen is no part of the job."""
        self._settings = settings
        if self._at_work:
            self._put_settings(now)

    def name_model(self, now: float, model: DetectorProfile) -> None:
        if self.file and self._at_work and model != self._model:
            self._model = model
            self._put("model", now, name=model.name, checksum=model.checksum, verdict=model.verdict)

    def add_fix(self, fix: Fix) -> None:
        """With it goes where the odometry had the antenna, which ties the two together."""
        due = self._breaks == self._motion.breaks and abs(fix.stamp - self._fix_at) >= FIX_PERIOD
        if fix.valid and due and self._motion.reported.knows(fix.stamp, FIX_PATIENCE):
            self._fix_at = fix.stamp
            place = self._motion.reported.pose_at(fix.stamp).to_world(self._settings.antenna)
            sigma = round(fix.sigma, 4) if fix.sigma and fix.sigma < math.inf else None
            self._put(
                "fix", fix.stamp, latitude=fix.degrees.imag, longitude=fix.degrees.real, sigma=sigma, **_xy(place)
            )

    def add_events(self, now: float, events: Events) -> None:
        if self.path and not self.file and any(change.state in (SPRAYING, PAUSED, FIRING) for change in events.changes):
            self._begin(now, self.path)
        for change in events.changes:
            self._at_work = change.state in (SPRAYING, PAUSED)
            self.configure(change.time, self._settings)
            self._put("state", change.time, state=change.state, reasons=list(change.reasons))
        for pulse in events.pulses:
            start, end = _xy(complex(pulse.x0, pulse.y0), "0"), _xy(complex(pulse.x1, pulse.y1), "1")
            duration = round(float(pulse.end - pulse.start), 4)
            self._put("pulse", pulse.start, duration=duration, nozzle=int(pulse.nozzle), **start, **end)
        if fired := events.by_hand:
            litres = sum(pulse.end - pulse.start for pulse in fired) * self._rig.boom.flow_l_per_min / 60
            nozzles, place = sorted({int(pulse.nozzle) for pulse in fired}), _xy(complex(fired[0].x0, fired[0].y0))
            self._put("by_hand", fired[0].start, nozzles=nozzles, liquid=round(float(litres), 6), **place)
        for cause, corners in events.skipped:
            places = (item for index, corner in enumerate(corners) for item in _xy(corner, str(index)).items())
            self._put("skipped", now, cause=cause, **dict(places))
        self.valves.add_pulses([*events.pulses, *events.by_hand])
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
        """Call at about 10 Hz. A stop is recorded at once, since the power may be switched off next."""
        stopped, self._armed = self._armed and not status.armed, status.armed
        if stopped or (status.armed and abs(now - self._status_at) >= STATUS_PERIOD):
            self._put_status(now, status, hardware)

    def close(self, now: float, status: Status, hardware: bool) -> None:
        self._put_status(now, status, hardware)
        self._put_deviations(now - _UNREPORTED)
        self._put("end", now)
        if self.file:
            self.file.close()

    def _begin(self, now: float, path: Path) -> None:
        self.file = LogFile(path)
        rig = self._rig.model_dump(mode="json")
        self.file.put({"format": FORMAT, "version": VERSION, "source": self._source, "time": now, "rig": rig})
        self._put_settings(now)

    def _put_settings(self, now: float) -> None:
        if self.file and self._settings != self._logged_settings:
            self._logged_settings = settings = self._settings
            self._put("settings", now, settings=settings.model_dump(mode="json", include=set(Settings.model_fields)))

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
            blanket_liquid=round(float(totals.blanket_liquid), 6),
            area_tended=round(float(totals.area_tended), 4),
            area_unfamiliar=round(float(totals.area_unfamiliar), 4),
            liquid_unfamiliar=round(float(totals.liquid_unfamiliar), 6),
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
