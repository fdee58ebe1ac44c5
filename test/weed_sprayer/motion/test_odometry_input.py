import cmath
import math

import numpy as np
import pytest
from nav_msgs.msg import Odometry as OdometryMessage
from sprayer_drive import TICK, Drive, rows_of_crop

from weed_ros.messages import to_stamp
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.motion.odometry_input import OdometryInput
from weed_sprayer.readings import read_odometry
from weed_sprayer.settings import Settings

CROP, WEEDS = rows_of_crop(3)


def reasons(drive):
    return " | ".join(drive.status().reasons)


@pytest.mark.parametrize("speed", [0.3, 2.0])
def test_a_frozen_pose_latches_within_ten_centimetres(speed):
    drive = Drive(CROP + WEEDS).go(0.8, speed)
    drive.tampering["odometry"] = lambda true, x=drive.position.real: [true._replace(x=x)]
    assert drive.go(0.12, speed).status().state == "latched"
    assert "pose is frozen" in reasons(drive.go(0.6, speed))
    assert not any(map(drive.wets, CROP))


@pytest.mark.parametrize(("speed", "silence"), [(0.21, 0.2), (1.0, 0.2), (1.0, 0.5)])
def test_odometry_that_resumes_from_its_old_pose_sprays_no_old_target(speed, silence):
    drive = Drive(CROP + WEEDS).go(0.5, speed)
    drive.silent = {"odometry"}
    drive.go(speed * silence, speed)
    drive.silent, drive.tampering["odometry"] = set(), lambda true: [true._replace(x=true.x - speed * silence)]
    opened = len(drive.openings)
    drive.go(0.4, speed)
    assert len(drive.openings) == opened and not any(map(drive.wets, CROP))


@pytest.mark.parametrize("degrees", [-3, 3])
def test_a_heading_off_the_travel_closes_the_valves_until_it_is_right_again(degrees):
    drive = Drive(CROP + WEEDS)
    drive.tampering["odometry"] = lambda true: [true._replace(yaw=math.radians(degrees))]
    assert "heading is off" in reasons(drive.go(2))
    assert drive.status().state == "paused" and not drive.openings
    for share in np.linspace(1, 0, 75):
        drive.tampering["odometry"] = lambda true, share=share: [true._replace(yaw=math.radians(degrees) * share)]
        drive.tick()
    assert drive.go(2).status().state == "spraying"


def test_a_zero_quaternion_is_no_heading():
    message = OdometryMessage()
    message.header.stamp, message.pose.pose.orientation.w, message.twist.twist.linear.x = to_stamp(100), 0.0, 1.0
    drive = Drive()
    drive.sprayer.add_odometry(100, read_odometry(message))
    assert "orientation is all zero" in reasons(drive)


def in_the_odometrys_frame(true):
    velocity = true.vx * cmath.rect(1, true.yaw)
    return [true._replace(vx=velocity.real, vy=velocity.imag)]


@pytest.mark.parametrize("tampering", [lambda true: [true._replace(vx=0.0)], in_the_odometrys_frame])
@pytest.mark.parametrize("yaw", [0.4, 3.1])
def test_poses_are_enough_where_the_twist_is_empty_or_in_the_wrong_frame(tampering, yaw):
    def turned(plants):
        places = [complex(plant.x, plant.y) * cmath.rect(1, yaw) for plant in plants]
        return [plant._replace(x=place.real, y=place.imag) for plant, place in zip(plants, places, strict=True)]

    drive = Drive(turned(CROP + WEEDS))
    drive.yaw, drive.tampering["odometry"] = yaw, tampering
    status = drive.go(1.7).status()
    assert (status.state, status.speed) == ("spraying", pytest.approx(1, abs=0.01))
    assert any("child_frame_id" in note for note in status.notes) == (tampering is in_the_odometrys_frame)
    assert all(map(drive.hits, turned(WEEDS[3:9]))) and not any(map(drive.wets, turned(CROP)))


def test_a_twist_that_goes_empty_is_named_and_not_taken_for_a_wrong_speed():
    drive = Drive().go(0.5)
    drive.tampering["odometry"] = lambda true: [true._replace(vx=0.0)]
    assert drive.go(0.3).status().state == "latched" and "twist is empty" in reasons(drive)


@pytest.mark.parametrize("jump", [{"x": 0.7}, {"y": 0.1}, {"yaw": 0.1}])
def test_a_pose_without_a_twist_still_latches_when_it_jumps(jump):
    drive = Drive()
    drive.tampering["odometry"] = lambda true: [true._replace(vx=0.0, **(jump if true.x > 0.49 else {}))]
    assert drive.go(0.4).status().state == "spraying"
    assert drive.go(0.14).status().state == "latched"


@pytest.mark.parametrize("period", [0.005, TICK, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_sound_odometry_with_noise_a_smoothed_twist_and_lost_messages_raises_nothing(seed, period):
    """Braking at 2 m/s², reversing, turning and crabbing, with a twist that is 3% high and 0.1 s behind."""
    random, breaks = np.random.default_rng(seed), []
    odometry = OdometryInput(Settings(odometry_timeout=0.5), on_break=lambda alarm, _: breaks.append(alarm))
    times = np.arange(0, 12, 0.005)
    speed = np.interp(times, [0, 1, 2.5, 5, 6.5, 7.5, 8.5, 10], [0, 0, 3, 3, 0, -1, 0, 1])
    yaw_rate = 0.4 * np.sin(times + seed) * speed.clip(-1, 1)
    yaw = np.cumsum(yaw_rate) * 0.005
    position = np.cumsum(speed * (1 + 0.05j) * np.exp(1j * yaw)) * 0.005
    for index in range(20, len(times), round(period / 0.005)):
        if random.random() < 0.9:
            x, y, turned, vx = random.normal(0, [0.002, 0.002, 0.002, 0.02])
            place, late, stamp = position[index], index - 20, 100 + times[index]
            twist = 1.03 * speed[late] + vx, 0.05 * speed[late], yaw_rate[late]
            odometry.add(stamp, Odometry(stamp, place.real + x, place.imag + y, yaw[index] + turned, *twist))
            assert not odometry.alarms(stamp) and not breaks
