"""One camera as the sprayer knows it: its view of the ground, its nozzles, and how promptly its frames come."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from weed_core.detections import Detections
from weed_core.errors import WeedError
from weed_sprayer.arrays import Flags
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import Camera, Mount, Rig
from weed_sprayer.geometry.view import View

MAX_BOXES = 2000  # a frame
_PLAN_PERIOD = 0.02  # s
_STANDSTILL = 0.02  # m; more than the noise of odometry at rest


class CameraStream:
    def __init__(self, rig: Rig, camera: Camera) -> None:
        self._rig, self._camera = rig, camera
        self.lens: Lens | None = None
        self.mount = camera.mount
        self.view: View | None = None
        self.valid_from = -math.inf  # frames stamped before this were taken with another lens or mount
        self.problem = ""  # why there is no view
        self.nozzles: Flags = np.zeros(rig.boom.nozzles, bool)
        self._stamps: deque[float] = deque(maxlen=32)
        self._ages: deque[float] = deque(maxlen=32)
        self._standing_at, self._frames_standing = complex("inf"), 0
        self.set_geometry(None, camera.mount)

    def set_geometry(self, lens: Lens | None, mount: Mount | None) -> None:
        self.lens, self.mount = lens, mount
        try:
            self.view, self.problem = self._make_view(), ""
        except WeedError as error:
            self.view, self.problem = None, str(error)
            return
        boom = self._rig.boom
        self.nozzles = (boom.nozzle_y >= self.view.right) & (boom.nozzle_y <= self.view.left)

    def _make_view(self) -> View:
        lens = self.lens
        if lens is None:
            raise WeedError("no camera_info yet")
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

    def frame_fault(self, stamp: float, found: Detections) -> str:
        if stamp in self._stamps:
            return "stamps repeat"
        if len(found) > MAX_BOXES:
            return f"more than {MAX_BOXES} boxes in a frame"
        if found.crop_mask is not None and (found.crop_mask.ndim != 2 or not found.crop_mask.size):
            return "the crop mask is not a mono image"
        if not len(found):
            return ""
        if not math.isfinite(found.xyxy.sum(dtype=float) + found.scores.sum(dtype=float)):
            return "boxes that are not numbers"
        if (found.xyxy[:, 2:] < found.xyxy[:, :2]).any():
            return "boxes of negative size"
        if self.lens and (found.xyxy[:, :2] > (self.lens.width, self.lens.height)).any():
            return "boxes lie outside the image size that camera_info gives"
        return ""

    def hear(self, now: float, stamp: float) -> None:
        self._stamps.append(stamp)
        self._ages.append(max(now - stamp, 0.0))

    def forget_times(self) -> None:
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
        acting = self.latency + _PLAN_PERIOD + timing.command_latency + timing.open_lead
        lead = max(self.view.far - boom.x - boom.pattern_radii[0], 0.0)
        return min((self.view.far - self.view.near) / watching, lead / (watching + acting))
