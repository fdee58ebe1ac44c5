"""The sprayer with cameras that measure the ground's motion."""

import cmath
import math
from dataclasses import replace

import numpy as np
import pytest
from sprayer_drive import LENS, NO_STOPS, Disc, Drive, rig_with, rows_of_crop

from weed_core.errors import WeedError
from weed_core.ground_motion import GroundMotion
from weed_sprayer.geometry.bounce import Bounce
from weed_sprayer.geometry.view import View
from weed_sprayer.motion.lag import Lag
from weed_sprayer.motion.odometry import Odometry, PoseHistory

CROP, WEEDS = rows_of_crop(2.5)
TWO = rig_with(cameras={name: {"mount": {"x": 0.8, "y": y, "z": 1}} for name, y in (("left", 0.5), ("right", -0.5))})


def reasons(drive):
    return " | ".join(drive.status().reasons)


def slipping(share):
    return lambda true: [true._replace(x=true.x * (1 + share), vx=true.vx * (1 + share))]


def blind(frame):
    return [frame._replace(ground_motion=GroundMotion(frame.ground_motion.since, doubt="plants hide the soil"))]


def covered(frame):
    still = np.tile(frame.ground_motion.soil[:, :2], 2)
    return [frame._replace(ground_motion=replace(frame.ground_motion, soil=still))]


def noisy(true):
    x, y = np.random.default_rng(round(true.stamp * 50)).normal(0, 0.015, 2)
    return [true._replace(x=true.x + x, y=true.y + y)]


def like_gnss(true):
    return [noisy(true)[0]._replace(vx=0.0)] * (round(true.stamp * 50) % 5 == 0)


MACHINES = {
    "slip": ("odometry", slipping(0.15)),
    "skid": ("odometry", slipping(-0.1)),
    "heading": ("odometry", lambda true: [true._replace(yaw=0.052)]),
    "noise": ("odometry", noisy),
    "5 Hz": ("odometry", lambda true: [true] * (round(true.stamp * 50) % 10 == 0)),
    "gnss": ("odometry", like_gnss),
    "wheel sensor": ("twist", lambda true: [Odometry(true.stamp, 0, 0, math.nan, true.vx * 1.08, 0, 0)]),
    "camera": ("camera", lambda true: []),
}


@pytest.mark.parametrize("machine", MACHINES)
def test_it_hits_the_weeds_and_spares_the_crop(machine):
    motion, tampering = MACHINES[machine]
    drive = Drive(CROP + WEEDS, follows=True, motion=motion)
    drive.tampering["odometry"] = tampering
    status = drive.go(2.3, 1.5).status()
    assert (status.state, status.speed) == ("spraying", pytest.approx(1.5, abs=0.03))
    assert all(map(drive.hits, WEEDS[6:15])) and not any(map(drive.wets, CROP))


@pytest.mark.parametrize("machine", ["gnss", "wheel sensor", "camera"])
def test_what_leans_on_the_camera_closes_without_it_and_says_why(machine):
    motion, tampering = MACHINES[machine]
    drive = Drive(CROP + WEEDS, follows=True, motion=motion)
    drive.tampering["odometry"] = tampering
    drive.go(1.2, 1.5).tampering["camera"] = blind
    assert drive.go(0.3, 1.5).status().state == "paused" and not drive.command.windows
    assert "plants hide the soil" in reasons(drive)
    del drive.tampering["camera"]
    assert drive.go(0.6, 1.5).status().state == "spraying" and not any(map(drive.wets, CROP))


def test_slip_is_shown_and_held_under_a_canopy_and_the_log_stays_in_the_odometrys_frame():
    drive = Drive(CROP + WEEDS, follows=True)
    drive.tampering["odometry"] = slipping(0.08)
    assert drive.go(0.8).status().slip == pytest.approx(0.08, abs=0.005)
    drive.tampering["camera"] = blind
    status = drive.go(2.2).status()
    assert (status.state, status.slip) == ("spraying", None) and "go unmeasured" in " ".join(status.notes)
    assert all(map(drive.hits, WEEDS[3:])) and not any(map(drive.wets, CROP))
    last = drive.sprayer.take_events().pulses[-1]
    assert last.x0 == pytest.approx(1.08 * (last.start - 100), abs=0.005)


@pytest.mark.parametrize(("share", "reason"), [(0.3, "more than can be corrected"), (2.0, "disagrees")])
def test_slip_beyond_correction_closes_the_valves_until_it_ends(share, reason):
    drive = Drive(CROP + WEEDS, follows=True).go(0.7)
    drive.tampering["odometry"] = lambda true: [true._replace(x=true.x + share * (true.x - 0.7), vx=1 + share)]
    assert reason in reasons(drive.go(0.3)) and not drive.command.windows
    drive.sweeps = [sweep for sweep in drive.sweeps if sweep[2].real > 0.8]
    drive.tampering["odometry"] = lambda true: [true._replace(x=true.x + share * 0.3)]
    assert drive.go(1.2).status().state == "spraying" and not any(map(drive.wets, CROP))


@pytest.mark.parametrize("motion", ["odometry", "camera"])
@pytest.mark.parametrize("spoil", [blind, covered])
def test_either_of_two_cameras_is_enough_and_a_covered_one_closes_only_its_own_nozzles(motion, spoil):
    weeds = [Disc(1.3, 0.3, 0.02), Disc(1.3, -0.3, 0.02)]
    drive = Drive(weeds, TWO, follows=True, motion=motion)
    drive.tampering["odometry"] = slipping(0.08)
    drive.go(0.1).tampering["left"] = spoil
    drive.go(1.3)
    assert [drive.hits(weed) for weed in weeds] == [spoil is blind, True]
    assert ("camera left" in reasons(drive)) == (spoil is covered)


@pytest.mark.parametrize(("speed", "yaw_rate"), [(0.0, 0.0), (0.1, 0.0), (-0.5, 0.2)])
def test_the_camera_alone_opens_nothing_standing_creeping_or_reversing(speed, yaw_rate):
    drive = Drive(WEEDS, follows=True, motion="camera").go(0.6, 0.6)
    for now in np.linspace(0.6, speed, 12):
        drive.tick(now)
    assert not any(drive.tick(speed, yaw_rate).windows for _ in range(20))
    assert "speed is outside" in reasons(drive) and drive.status().speed == pytest.approx(speed, abs=0.03)


def test_spray_is_not_repeated_after_the_odometry_jumps_though_the_estimate_had_drifted_from_it():
    weed = Disc(1.2, 0, 0.02)
    drive = Drive([weed], follows=True)
    drive.tampering["odometry"] = slipping(0.1)
    opened = len(drive.go(1.4).wait(0.1).openings)
    drive.tampering["odometry"] = lambda true: [slipping(0.1)(true)[0]._replace(y=5.0)]
    assert drive.wait(0.1).status().state == "latched" and drive.sprayer.arm(drive.now) == ""
    drive.go(1.3, -1).go(1.4)
    assert opened and len(drive.openings) == opened


def test_the_source_of_motion_cannot_change_while_it_runs():
    drive = Drive()
    with pytest.raises(WeedError, match="`motion` cannot change"):
        drive.sprayer.configure(drive.sprayer.settings.model_copy(update={"motion": "camera"}))


@pytest.mark.parametrize(
    ("lag", "slip", "found"),
    [
        (0.03, lambda way, acceleration: 0.01, 0.03),
        (-0.02, lambda way, acceleration: 0.0, -0.02),
        (0.0, lambda way, acceleration: 0.05 + 0.05 * np.sin(way), 0),
        (0.0, lambda way, acceleration: 0.05 + 0.02 * acceleration, 0),
    ],
    ids=["late", "early", "slip that varies", "slip in acceleration"],
)
def test_lag_shows_while_the_speed_changes_and_slip_does_not_pass_for_it(lag, slip, found):
    times = np.arange(0, 10, 0.01)
    speed = np.interp(times, [0, 3, 5, 7, 8], [1, 1, 2, 2, 1.5])
    way = np.cumsum(speed) * 0.01
    wheels = speed * (1 + slip(way, np.gradient(speed, 0.01)))
    history, estimate = PoseHistory(), Lag()
    for time, x, vx in zip(times, np.cumsum(wheels) * 0.01, wheels, strict=True):
        history.add(Odometry(time, x, 0, 0, vx, 0, 0))
    for index in range(20, 980, 4):
        estimate.add(times[index - 4] + lag, times[index] + lag, way[index] - way[index - 4], history, 0.8 + 0j)
        assert times[index] > 3 or not estimate.seconds
    assert (estimate.seconds or 0) == pytest.approx(found, abs=0.002)


@pytest.mark.parametrize("seed", range(5))
def test_a_bounced_view_places_points_and_masks_alike(seed):
    rig, random = rig_with(), np.random.default_rng(seed)
    bounce = Bounce(*random.uniform(-0.04, 0.04, 3))
    view = View(LENS, rig.cameras["camera"].mount, rig.ground).bounced(bounce)
    row, column = random.integers(15, 45), random.integers(15, 95)
    slope = complex(0.3 - (row + 0.5) / 100, 0.55 - (column + 0.5) / 100)
    tilted = complex(math.tan(math.atan(slope.real) + bounce.forward), math.tan(math.atan(slope.imag) + bounce.left))
    place = view.on_ground(np.array([[[(column + 0.5) / 110, (row + 0.5) / 60]]], np.float32)).item()
    assert cmath.isclose(place, 0.8 + (1 + bounce.lift) * tilted, abs_tol=0.009)
    mask = np.zeros((60, 110), np.float32)
    mask[row, column] = 1
    laid = view.from_above(mask)
    y, x = np.indices(laid.shape)
    assert cmath.isclose(view.origin + np.average(x + 1j * y, weights=laid) / 100, place, abs_tol=0.002)


@pytest.mark.parametrize("stated", [None, 0.25])
def test_crop_height_spares_the_ground_under_a_tall_plant_and_parallax_warns_when_it_is_understated(stated):
    crop = [Disc(x, 0.3, 0.06, "crop", height=0.25) for x in (1.0, 1.4)]
    drive = Drive([*crop, Disc(1.4, 0.25, 0.02), clear := Disc(1.2, 0.1, 0.02)], follows=True, crop_height=stated)
    status = drive.go(1.5).status()
    assert drive.hits(clear) and drive.wets(crop[1]) == (stated is None)
    assert any("taller than crop_height" in note for note in status.notes) == (stated is None)
    assert drive.sprayer.motion.crop_height == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [({}, "need crop_height"), ({"mode": "fallow"}, ""), ({"crop_height": 0}, ""), ({"crop_height": 20 / 30}, "half")],
)
def test_real_valves_in_selective_mode_need_a_crop_height_that_the_camera_clears(settings, refusal):
    drive = Drive(**NO_STOPS, **settings)
    drive.sprayer.set_valves(drive.now, True, 25)
    said = drive.sprayer.arm(drive.now)
    assert refusal in said and bool(said) == bool(refusal)
