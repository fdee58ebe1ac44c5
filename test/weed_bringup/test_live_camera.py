import time
from collections import deque
from concurrent.futures import Future

import cv2
import numpy as np
import pytest

from weed_bringup.live_camera import StreamClock, device_frames
from weed_bringup.source_node import SourceSettings
from weed_core.errors import WeedError

EXPOSURE, GAIN, WHITE = cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_GAIN, cv2.CAP_PROP_WB_TEMPERATURE
SWITCHES = {EXPOSURE: (cv2.CAP_PROP_AUTO_EXPOSURE, 1), WHITE: (cv2.CAP_PROP_AUTO_WB, 0)}


class Webcam:
    """A UVC camera as OpenCV's V4L2 back end shows it.

    It forgets its controls when it starts to stream, refuses one whose automatic mode is on, and clamps in silence.
    """

    def __init__(self):
        self.ranges = {EXPOSURE: (3, 2047), GAIN: (0, 255), WHITE: (2800, 6500)}
        self.ranges |= {cv2.CAP_PROP_AUTO_EXPOSURE: (1, 3), cv2.CAP_PROP_AUTO_WB: (0, 1)}
        self.values, self.streaming, self.clock, self.age = {}, False, time.monotonic, 0.05

    def read(self):
        if not self.streaming:
            self.streaming, self.values = True, {name: high for name, (_, high) in self.ranges.items()}
        self.values[cv2.CAP_PROP_POS_MSEC] = max(1000 * (self.clock() - self.age), 0)
        return True, np.zeros((4, 4, 3), np.uint8)

    def get(self, name):
        return self.values.get(name, -1)

    def set(self, name, value):
        switch, manual = SWITCHES.get(name, (None, -1))
        if name not in self.ranges or self.get(switch) != manual:
            return False
        self.values[name] = np.clip(value, *self.ranges[name])
        return True

    def release(self):
        self.streaming = False


@pytest.fixture
def webcam(monkeypatch):
    camera = Webcam()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: camera)
    return camera


def frames(told=None, **settings):
    return device_frames(SourceSettings(source="0", **settings), ([] if told is None else told).append)


def age_of(stream):
    return -next(stream)[0] + time.monotonic()


@pytest.mark.parametrize("clock", [time.monotonic, time.time])
def test_a_frame_is_timed_by_its_capture_also_when_it_has_waited_long(webcam, clock):
    webcam.clock, webcam.age, stream = clock, 1.0, frames()
    assert age_of(stream) == pytest.approx(1.0, abs=0.4)
    webcam.age = 5.0
    assert age_of(stream) == pytest.approx(5.0, abs=0.4)


@pytest.mark.parametrize("clock", [lambda: 0.0, lambda: time.monotonic() + 30])
def test_a_driver_with_no_time_or_a_clock_of_its_own_is_timed_by_arrival(webcam, clock):
    webcam.clock, told = clock, []
    assert age_of(frames(told)) == pytest.approx(0, abs=0.4) and "arrival" in told[0]


def test_controls_are_set_in_the_drivers_units_whenever_the_camera_is_opened(webcam):
    for _ in range(2):
        next(stream := frames(exposure=0.002, gain=0, white_balance=5500))
        assert [webcam.get(control) for control in (EXPOSURE, GAIN, WHITE)] == [20, 0, 5500]
        stream.close()


def test_a_control_that_the_camera_lacks_or_clamps_is_named(webcam):
    with pytest.raises(WeedError, match=r"cannot take exposure 0\.0001; its nearest is 0\.0003"):
        next(frames(exposure=0.0001))
    del webcam.ranges[GAIN]
    with pytest.raises(WeedError, match="does not let its gain be set"):
        next(frames(gain=10))


def test_the_exposure_changes_between_two_frames_and_a_refused_one_leaves_the_last(webcam):
    changes = deque()
    stream = device_frames(SourceSettings(source="0"), [].append, changes)
    changes += [(SourceSettings(source="0", exposure=seconds), Future()) for seconds in (0.001, 0.5)]
    (_, taken), (_, refused) = changes
    next(stream)
    assert taken.exception(0) is None and "exposure" in str(refused.exception(0))
    assert webcam.get(EXPOSURE) == pytest.approx(10)


def test_a_streams_backlog_shows_as_old_frames_but_a_slow_or_restarted_clock_does_not():
    clock = StreamClock()

    def age(arrived, stated):
        return arrived - clock.taken(arrived, stated)

    assert max(age(500 + seconds * 1.0002, seconds) for seconds in range(1000)) < 1e-6
    assert age(1502.2, 1000) == pytest.approx(2, abs=0.01)
    assert age(1503.2, 1003) < 0.01 and age(1504, 0) == 0
