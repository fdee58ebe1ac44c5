import cmath
import math

import pytest

from weed_sprayer.motion.odometry import Odometry, PoseHistory


def history_of(*messages):
    history = PoseHistory()
    for message in messages:
        history.add(Odometry(*message))
    return history


def test_heading_is_interpolated_the_short_way_round():
    pose = history_of((1, 0, 0, 3.1, 0, 0, 0), (1.1, 1, 2, -3.1, 0, 0, 0)).pose_at(1.05)
    assert pose == pytest.approx((0.5 + 1j, -1))


def test_prediction_follows_the_arc():
    pose = Odometry(0, 0, 0, 0, 2, 0, 0.4).predict(math.pi / 2 / 0.4)
    assert pose == pytest.approx((5 + 5j, cmath.rect(1, math.pi / 2)))


def test_a_stamp_in_a_gap_or_outside_the_history_is_not_known():
    history = history_of(*((stamp, 0, 0, 0, 0, 0, 0) for stamp in (1, 1.02, 2, 2.02)))
    known = {stamp: history.knows(stamp, 0.15) for stamp in (0.99, 1, 1.01, 1.5, 2, 2.05, 2.3)}
    assert known == {0.99: False, 1: True, 1.01: True, 1.5: False, 2: True, 2.05: True, 2.3: False}
