"""The frames of a V4L2 camera or a stream, each with the time at which it was taken."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import cv2
import numpy as np

from weed_core.errors import WeedError
from weed_core.images import Bgr

STREAM_TIMEOUT_MS = 3000
CLOCK_DRIFT = 0.001  # by which a camera's clock may run slow; quartz keeps within a tenth of that
EXPOSURE_UNIT = 1e-4  # s, of V4L2's absolute exposure
MANUAL_EXPOSURE = 1  # in V4L2's menu of exposure modes
FIRST_FRAME_AGE = 2.0  # s at most; a driver's time that is further off is on a clock of its own

Taken = tuple[float, Bgr]  # the time is time.monotonic()'s
Change = tuple[Any, Future[None]]  # new settings, and where to say how that went
# Each control comes before its switch, since it cannot be set once that is back on automatic.
_CONTROLS = (
    cv2.CAP_PROP_EXPOSURE,
    cv2.CAP_PROP_AUTO_EXPOSURE,
    cv2.CAP_PROP_GAIN,
    cv2.CAP_PROP_WB_TEMPERATURE,
    cv2.CAP_PROP_AUTO_WB,
)


class StreamClock:
    """Times frames by the stream's own clock, set by the quickest arrival, so that a backlog shows as old stamps."""

    def __init__(self) -> None:
        self._offset, self._stated = math.inf, -math.inf

    def taken(self, arrived: float, stated: float) -> float:
        elapsed, self._stated = stated - self._stated, stated
        # A clock that stands or steps back has begun anew.
        self._offset = min(arrived - stated, self._offset + CLOCK_DRIFT * elapsed if elapsed > 0 else math.inf)
        return stated + self._offset


def stream_frames(url: str) -> Iterator[Taken]:
    """Motion JPEG over HTTP has no clock, and FFmpeg makes one up, so those frames are timed as they arrive."""
    clock = None if url.lower().startswith("http") else StreamClock()
    timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, STREAM_TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, STREAM_TIMEOUT_MS]
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, timeouts)
    try:
        while (read := capture.read())[0]:
            arrived, stated = time.monotonic(), capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield clock.taken(arrived, stated) if clock else arrived, np.asarray(read[1], np.uint8)
    finally:
        capture.release()
    raise WeedError(f"no frames come from camera {url.rpartition('@')[2]}")  # keeps a password out of the log


def device_frames(settings: Any, tell: Callable[[str], None], changes: deque[Change] | None = None) -> Iterator[Taken]:
    """By the source node's settings. `tell` hears how the frames are timed. `changes` are made between two frames."""
    source = settings.source
    capture = cv2.VideoCapture(f"/dev/video{source}" if source.isdigit() else source, cv2.CAP_V4L2)
    try:
        wanted = {
            cv2.CAP_PROP_FRAME_WIDTH: settings.width,
            cv2.CAP_PROP_FRAME_HEIGHT: settings.height,
            cv2.CAP_PROP_FPS: settings.rate,
            cv2.CAP_PROP_BUFFERSIZE: 2,  # frames that queue in the driver grow old
        }
        for name, value in wanted.items():
            if value:
                capture.set(name, value)
        # Some cameras reset their controls when they start to stream, which the first read makes them do.
        if capture.read()[0]:
            clock = _drivers_clock(capture)
            tell("the driver's time of capture" if clock else "their arrival: the driver tells no time of capture")
            _set_controls(capture, settings)
            while (read := capture.read())[0]:
                while changes:
                    _change_controls(capture, *changes.popleft())
                age = _age(capture, clock) if clock else 0.0
                yield time.monotonic() - age, np.asarray(read[1], np.uint8)
    finally:
        capture.release()
    raise WeedError(f"no frames come from camera {source}")


def _drivers_clock(capture: Any) -> Callable[[], float] | None:
    """Chosen once, so that a frame which later waits long is seen to be old. Old drivers use the wall clock."""
    if capture.get(cv2.CAP_PROP_POS_MSEC) <= 0:
        return None
    return next((clock for clock in (time.monotonic, time.time) if 0 <= _age(capture, clock) <= FIRST_FRAME_AGE), None)


def _age(capture: Any, clock: Callable[[], float]) -> float:
    return clock() - capture.get(cv2.CAP_PROP_POS_MSEC) / 1000


def _change_controls(capture: Any, settings: Any, done: Future[None]) -> None:
    if done.set_running_or_notify_cancel():
        before = {control: capture.get(control) for control in _CONTROLS}
        try:
            _set_controls(capture, settings)
            done.set_result(None)
        except WeedError as error:
            for control, value in before.items():
                capture.set(control, value)
            done.set_exception(error)


def _set_controls(capture: Any, settings: Any) -> None:
    # The parameter, the switch that must first be on manual and its value for that, the control, and its unit.
    for name, switch, manual, control, unit in (
        ("exposure", cv2.CAP_PROP_AUTO_EXPOSURE, MANUAL_EXPOSURE, cv2.CAP_PROP_EXPOSURE, EXPOSURE_UNIT),
        ("gain", None, 0, cv2.CAP_PROP_GAIN, 1),
        ("white_balance", cv2.CAP_PROP_AUTO_WB, 0, cv2.CAP_PROP_WB_TEMPERATURE, 1),
    ):
        if (wanted := getattr(settings, name)) is None:
            continue
        if switch is not None:
            capture.set(switch, manual)  # a camera with no automatic mode has no switch
        still_automatic = switch is not None and capture.get(switch) not in (manual, -1)
        if still_automatic or not capture.set(control, value := round(wanted / unit)):
            raise WeedError(f"camera {settings.source} does not let its {name} be set; see v4l2-ctl --list-ctrls")
        # A driver rounds to its step and clamps to its range, and says nothing of either.
        if abs((taken := capture.get(control)) - value) > 0.1 * value:
            raise WeedError(f"camera {settings.source} cannot take {name} {wanted:g}; its nearest is {taken * unit:g}")
