"""One camera as the sprayer knows it: its view of the ground, its nozzles, and how promptly its frames come."""

from __future__ import annotations

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from weed_core.detections import MAX_BOXES, Detections
from weed_core.errors import WeedError
from weed_core.stamps import stamp_fault
from weed_sprayer.arrays import Flags
from weed_sprayer.command import PLAN_PERIOD
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import Mount, Rig
from weed_sprayer.geometry.view import CELL, View
from weed_sprayer.safety.familiarity import FamiliarityWatch
from weed_sprayer.safety.faults import Alarm, Fault
from weed_sprayer.safety.freshness import Freshness

_STANDSTILL = 0.02  # m; more than the noise of odometry at rest


class CameraStream:
    def __init__(self, rig: Rig, name: str) -> None:
        self.name, self._rig, self._camera = name, rig, rig.cameras[name]
        self.fresh = Freshness(Fault.CAMERA_SILENT, Fault.CAMERA_INVALID, ("no detections yet", "detections are stale"))
        self.familiarity = FamiliarityWatch()
        self.view: View | None = None
        self.image_size: tuple[int, int] | None = None  # where the detector tells it
        self.valid_from = -math.inf  # frames stamped before this were taken with another lens or mount
        self.problem = ""  # why there is no view
        self.nozzles: Flags = np.zeros(rig.boom.nozzles, bool)
        self._stamps: deque[float] = deque(maxlen=32)
        self._ages: deque[float] = deque(maxlen=32)
        self.masks: set[str] = set()  # that its detector gives, and that every frame must therefore have
        self._unchanged: dict[str, tuple[bytes, complex]] = {}  # the boxes and each mask, and where they last changed
        self._standing_at, self._frames_standing = complex("inf"), 0
        self.set_geometry(None, self._camera.mount)

    def set_geometry(self, lens: Lens | None, mount: Mount | None) -> None:
        self.lens, self.mount = lens, mount
        try:
            self.view, self.problem = self._make_view(), ""
        except WeedError as error:
            self.view, self.problem = None, str(error)
            return
        boom = self._rig.boom
        self.nozzles = (boom.nozzle_y >= self.view.right) & (boom.nozzle_y <= self.view.left)

    @property
    def size_problem(self) -> str:
        """A lens is not scaled to fit, since a camera's smaller sizes may be crops of its sensor."""
        if not self.lens or not self.image_size or self.image_size == (self.lens.width, self.lens.height):
            return ""
        return (
            f"its images are {self.image_size[0]}×{self.image_size[1]}, but camera_info is for "
            f"{self.lens.width}×{self.lens.height}: calibrate at the size that the camera sends"
        )

    def _make_view(self) -> View:
        lens = self.lens
        if lens is None:
            raise WeedError("no camera_info yet")
        if self.size_problem:
            raise WeedError(self.size_problem)
        if self.mount is None:
            raise WeedError("its mount is neither in the rig file nor on /tf_static")
        if not lens.calibrated:
            if self._camera.field_of_view_deg is None:
                raise WeedError("camera_info is not calibrated, and the rig file gives no field_of_view_deg")
            lens = Lens.ideal(lens.width, lens.height, self._camera.field_of_view_deg)
        view = View(lens, self.mount, self._rig.ground)
        if view.far <= self._rig.boom.x:
            raise WeedError("it sees no ground ahead of the boom: check its mount")
        return view

    def _frame_fault(self, stamp: float, found: Detections) -> str:
        if stamp in self._stamps:
            return "stamps repeat"
        if len(found) > MAX_BOXES:
            return f"more than {MAX_BOXES} boxes in a frame"
        for name, mask in (("crop", found.crop_mask), ("weed", found.weed_mask)):
            if mask is not None and (mask.ndim != 2 or not mask.size):
                return f"the {name} mask is not a mono image"
        if not len(found):
            return ""
        if not math.isfinite(found.xyxy.sum(dtype=float) + found.scores.sum(dtype=float)):
            return "boxes that are not numbers"
        if (found.xyxy[:, 2:] < found.xyxy[:, :2]).any():
            return "boxes of negative size"
        if self.lens and (found.xyxy[:, :2] > (self.lens.width, self.lens.height)).any():
            return "boxes lie outside the image size that camera_info gives"
        return ""

    def accept(self, now: float, stamp: float, found: Detections, position: complex, timeout: float) -> bool:
        """`position` is the vehicle's now."""
        problem = stamp_fault(now, stamp, timeout) or self._frame_fault(stamp, found) or self._frozen(found, position)
        # Such a frame counts as lost: it would vote that crop which only a mask shows is not there.
        if not problem and (lacking := self.masks.difference(found.masks)):
            if now - self.fresh.heard > timeout:
                self.fresh.problem = f"its frames come without their {min(lacking)}"
            return False
        self.fresh.problem = problem
        if not self.fresh.problem:
            self.fresh.hear(now)
            self.masks.update(found.masks)
            self._stamps.append(stamp)
            self._ages.append(max(now - stamp, 0.0))
        return not self.fresh.problem

    def _frozen(self, found: Detections, position: complex) -> str:
        """Another detector may not notice that its camera has. A row that spans the image does look the same."""
        if self.lens is None or self.view is None:
            return ""
        if self._travel_with("boxes", found.xyxy, position) > _STANDSTILL:
            inside = (found.xyxy[:, :2] > 1) & (found.xyxy[:, 2:] < (self.lens.width - 1, self.lens.height - 1))
            if inside.all(axis=1).any():
                return "its boxes stand still while the vehicle moves"
        for name, mask in found.masks.items():
            cell = CELL * max(self.view.cells[0] / mask.shape[1], self.view.cells[1] / mask.shape[0])
            if self._travel_with(name, mask, position) > _STANDSTILL + cell:
                plant = mask >= 128
                if (plant != plant[:1]).any() and (plant != plant[:, :1]).any():
                    return f"its {name} stands still while the vehicle moves"
        return ""

    def _travel_with(self, name: str, content: NDArray, position: complex) -> float:
        """How far the vehicle has come since this part of the frames last changed."""
        if (data := content.tobytes()) != self._unchanged.get(name, (None,))[0]:
            self._unchanged[name] = data, position
        return abs(position - self._unchanged[name][1])

    def alarms(self, now: float, timeout: float) -> list[Alarm]:
        problem = self.size_problem or self.fresh.problem or self.problem
        alarms = [Fault.CAMERA_INVALID(problem)] if problem else self.fresh.alarms(now, timeout)
        return [Alarm(fault, f"camera {self.name}: {text}", self.nozzles) for fault, text, _ in alarms]

    def forget_times(self) -> None:
        self.fresh.forget()
        self._stamps.clear()
        self.valid_from = -math.inf

    def shows_more(self, position: complex, frames: int) -> bool:
        """False after so many frames from one place: the same picture again would outvote every other."""
        if abs(position - self._standing_at) > _STANDSTILL:
            self._standing_at, self._frames_standing = position, 0
        self._frames_standing += 1
        return self._frames_standing <= frames

    def look_again(self) -> None:
        self._frames_standing = 0

    @property
    def latency(self) -> float:
        """The longest of the recent frames'; a typical figure until there is one."""
        return max(self._ages, default=0.1)

    @property
    def period(self) -> float:
        if len(self._stamps) < 2:
            return 1 / 30
        return (max(self._stamps) - min(self._stamps)) / (len(self._stamps) - 1)

    def max_speed(self, confirmations: int) -> float:
        """At which a weed is still seen often enough, and soon enough for its nozzle to open."""
        if self.view is None:
            return math.inf
        timing, boom = self._rig.timing, self._rig.boom
        watching = confirmations * self.period
        acting = self.latency + PLAN_PERIOD + timing.command_latency + timing.open_lead
        lead = max(self.view.far - boom.x - boom.pattern_radii[0], 0.0)
        return min((self.view.far - self.view.near) / watching, lead / (watching + acting))
