import cmath
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sprayer_drive import Disc, Drive, rig_with

from weed_core.detections import Detections
from weed_sprayer.motion.odometry import Odometry

SLOW_VALVES = {"open_delay": 0.06, "close_delay": 0.03, "flight_time": 0.05}
seeded = settings(derandomize=True, deadline=None, max_examples=20)


def extent(drive):
    return min(start.real for _, start, _ in drive.sweeps), max(end.real for _, _, end in drive.sweeps)


@pytest.mark.parametrize("timing", [{}, SLOW_VALVES], ids=["fast valves", "slow valves"])
@pytest.mark.parametrize(("first", "second"), [(0.5, 0.5), (3, 3), (3, 0.5), (0.5, 3)])
def test_spray_lands_on_the_weed_whatever_the_speed_was_when_it_was_seen(timing, first, second):
    drive = Drive([Disc(1.5, 0, 0.1)], rig_with(timing=timing)).go(0.9, first).go(1.2, second)
    assert extent(drive) == pytest.approx((1.4 + 0.02, 1.6 - 0.02), abs=0.006)


@seeded
@given(st.floats(0.5, 2.8), st.floats(-0.25, 0.25), st.floats(-0.25, 0.25), st.sampled_from([0.0, -0.7]))
def test_in_a_turn_the_whole_weed_is_covered_and_little_else(speed, curvature, y, boom_x):
    place = Drive().go(1.5, 1.5, 1.5 * curvature)
    centre = place.position + 1j * y * cmath.rect(1, place.yaw)
    drive = Drive([Disc(centre.real, centre.imag, 0.05)], rig_with(boom={"x": boom_x})).go(
        2.7, speed, speed * curvature
    )
    rim = np.exp(1j * np.linspace(0, 2 * np.pi, 12))
    assert all(drive.clearance(point.real, point.imag) <= 0 for point in centre + 0.046 * rim)
    assert all(drive.clearance(point.real, point.imag) > 0 for point in centre + 0.105 * rim)


discs = st.tuples(st.floats(1.2, 1.7), st.floats(-0.15, 0.15), st.floats(0.01, 0.07))


@seeded
@given(st.lists(discs, min_size=3, max_size=10), st.lists(discs, max_size=2), st.floats(0.5, 3.3), st.booleans())
def test_the_margin_the_shortest_pulse_and_the_shortest_gap_always_hold(weeds, crop, speed, mask):
    crop = [Disc(*disc, "crop") for disc in crop]
    drive = Drive([Disc(*disc) for disc in weeds] + crop, mask=mask).go(2.1, speed)
    assert all(drive.clearance(plant.x, plant.y) > plant.radius + 0.016 for plant in crop)
    assert all(close - opened > 0.01 - 1e-6 for _, opened, close in drive.openings)
    assert all(a[0] != b[0] or b[1] - a[2] > 0.005 - 1e-6 for a, b in pairwise(sorted(drive.openings)))


def test_a_wide_weed_gets_every_nozzle_over_it_once():
    drive = Drive([Disc(1.3, 0, 0.09)]).go(1.6)
    assert sorted(nozzle for nozzle, _, _ in drive.openings) == [10, 11, 12, 13, 14]


def test_a_weed_close_behind_another_gets_one_unbroken_pulse():
    drive = Drive([Disc(1.3, 0, 0.015), Disc(1.38, 0, 0.06)]).go(1.6, 0.5)
    assert [nozzle for nozzle, _, _ in drive.openings].count(12) == 2


def test_a_weed_longer_than_the_view_is_sprayed_from_end_to_end():
    drive = Drive([Disc(2.0, 0, 0.7)]).go(3)
    assert all(drive.clearance(x, 0) <= 0 for x in np.arange(1.35, 2.66, 0.05))


def test_a_flat_fan_stays_open_for_the_whole_length_of_the_weed():
    rig = rig_with(boom={"nozzles": 5, "pitch": 0.2, "pattern_width": 0.22, "pattern_length": 0.02})
    drive = Drive([Disc(1.3, 0.2, 0.05)], rig).go(1.6)
    assert [nozzle for nozzle, _, _ in drive.openings] == [1]
    assert extent(drive) == pytest.approx((1.26, 1.34), abs=0.003)


@pytest.mark.parametrize(("mask", "fate"), [(True, ("sprayed", "")), (False, ("left", "near crop"))])
def test_the_mask_frees_the_corner_of_a_crop_box(mask, fate):
    assert fate in Drive([Disc(1.4, 0, 0.2, "crop"), Disc(1.585, 0.185, 0.01)], mask=mask).go(2).fates()


@pytest.mark.parametrize("radius", [0.004, 0.04])
def test_a_faint_crop_box_that_the_mask_lacks_is_kept_clear(radius):
    faint = Disc(1.3, 0.1, radius, "crop", score=0.15, in_mask=0)
    drive = Drive([faint, Disc(1.3, 0, 0.12)]).go(1.6)
    assert drive.sweeps and drive.clearance(faint.x, faint.y) > radius + 0.018


def test_a_plant_that_is_faint_in_the_mask_and_has_no_box_that_counts_is_kept_clear():
    faint = Disc(1.3, 0.1, 0.04, "crop", score=0.01, in_mask=55)
    drive = Drive([faint, Disc(1.3, 0, 0.12)]).go(1.6)
    assert drive.sweeps and drive.clearance(faint.x, faint.y) > 0.04 + 0.016


def test_ground_that_no_camera_saw_stays_dry():
    drive = Drive([Disc(1.3, 0.5, 0.15), Disc(0.55, 0, 0.15)], rig_with(boom={"nozzles": 35})).go(1.6)
    assert drive.clearance(1.3, 0.5) < 0 < drive.clearance(1.3, 0.555)
    assert drive.clearance(0.6, 0) < 0 < drive.clearance(0.495, 0)


def test_fallow_mode_sprays_the_crop_and_no_mode_sprays_an_unmapped_class():
    crop, person = Disc(1.3, 0.2, 0.06, "crop"), Disc(1.3, -0.2, 0.06, "person")
    drive = Drive([crop, person, Disc(1.3, -0.1, 0.08)], mode="fallow", crop="").go(1.6)
    assert drive.hits(crop) and drive.clearance(person.x, person.y) > 0.06 + 0.018


def test_a_class_map_replaces_the_names_crop_and_weed():
    plants = [Disc(1.3, y, label=label) for y, label in ((0.3, "dock"), (0, "beet"), (-0.3, "weed"))]
    drive = Drive(plants, mask=False, crop_classes=["beet"], weed_classes=["dock"]).go(1.6)
    assert [drive.hits(plant) for plant in plants] == [True, False, False]


@pytest.mark.parametrize("back", [0.2, 1.5, 20])
def test_reversing_never_doses_a_weed_twice(back):
    drive = Drive([Disc(1.3, 0, 0.05)]).go(1.4).go(max(back - 1.5, 0), 3)
    first_pass = len(drive.sweeps)
    drive.go(back, -3 if back > 1 else -0.5).go(2)
    assert len(drive.sweeps) == first_pass > 0
    assert drive.status().totals.weeds_sprayed == 1


def test_circling_back_never_doses_a_weed_twice():
    drive = Drive([Disc(1.3, 0.5, 0.05)]).go(3, 2, 1)
    first_pass = len(drive.sweeps)
    assert len(drive.go(13, 2, 1).sweeps) == first_pass > 0
    assert drive.status().totals.weeds_sprayed == 1 and not drive.status().totals.weeds_left


def test_dosed_ground_is_remembered_through_an_odometry_jump():
    drive = Drive([Disc(1.3, 0, 0.05)]).go(1.6)
    first_pass = len(drive.sweeps)
    drive.position += 7j
    drive.plants = [Disc(1.3, 7, 0.05)]
    drive.sprayer.add_odometry(drive.now, Odometry(drive.now, 1.6, 7, 0, 0, 0, 0))
    assert drive.status().state == "latched" and drive.sprayer.arm(drive.now) == ""
    assert len(drive.wait(0.1).go(1.6, -1).go(2).sweeps) == first_pass
    assert drive.status().totals.weeds_left == {"already dosed": 1}


def test_a_stop_over_a_weed_closes_the_valves_and_the_rest_follows():
    drive = Drive([Disc(1.3, 0, 0.1)]).go(1.3).wait(0.1)
    assert not drive.command.windows
    drive.go(0.5)
    assert drive.clearance(1.22, 0) < 0 and drive.clearance(1.38, 0) < 0


def test_the_reported_pulses_and_totals_are_what_was_sprayed():
    drive = Drive([Disc(1.3, 0, 0.15)], rig_with(timing=SLOW_VALVES)).go(2, 0.5)
    pulses, status = drive.sprayer.take_events().pulses, drive.status()
    swept = sum(abs(end - start) for _, start, end in drive.sweeps)
    assert sum(pulse.x1 - pulse.x0 for pulse in pulses) == pytest.approx(swept, rel=0.01)
    assert (min(p.x0 for p in pulses), max(p.x1 for p in pulses)) == pytest.approx(extent(drive), abs=0.001)
    assert status.totals.liquid_used == pytest.approx(swept / 0.5 * 0.1 / 60, rel=0.01)
    assert status.totals.area_covered == pytest.approx(2, abs=0.02)
    assert status.dose == pytest.approx(833.3, abs=0.1)


def test_the_speed_limit_follows_the_lead_and_the_latency():
    drive = Drive(rig=rig_with(speed={"max": 10}, timing=SLOW_VALVES)).go(0.5)
    assert drive.status().max_speed == pytest.approx((1.1 - 0.025) / (2 * 0.02 + 0.02 + 0.005 + 0.11), rel=0.01)
    assert "the cameras allow 6.1 m/s" in drive.sprayer.speed_advice()
    assert any("too fast" in note for note in drive.go(1, 8).status().notes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(6))
def test_wild_boxes_and_driving_give_only_well_formed_commands(seed):
    random = np.random.default_rng(seed)
    mount = {"x": 0.8, "y": 0, "z": 1, "pitch_deg": random.uniform(-70, 10), "yaw_deg": random.uniform(-40, 40)}
    drive = Drive(rig=rig_with(cameras={"camera": {"mount": mount}}), confirmations=1, odometry_jump=1)
    drive.silent = {"camera"}
    for _ in range(80):
        count = random.integers(0, 12)
        corner = random.uniform(-50, (1100, 600), (count, 2))
        xyxy = np.hstack([corner, corner + random.choice([0, 1, 40, 150, 2000], (count, 2))]).astype(np.float32)
        labels = random.choice(["weed", "crop", ""], count, p=(0.94, 0.03, 0.03))
        mask = random.integers(0, 36, random.integers(1, 300, 2), np.uint8) if random.random() < 0.7 else None
        found = Detections(xyxy, random.uniform(0, 1, count).astype(np.float32), labels, mask)
        drive.sprayer.add_detections(drive.now, "camera", drive.now, found)
        drive.sprayer.add_species(drive.now, "camera", drive.now, xyxy, ["grass"] * count, found.scores)
        command = drive.tick(random.choice([0.3, 1, 3]), random.choice([0, 0.625, -1.5]))
        assert all(0 <= nozzle < 25 and 0 < close - opened < 60 for nozzle, opened, close in command.windows)
    assert drive.sweeps and drive.fates()


@pytest.mark.parametrize(("turn", "then"), [(np.pi, 1.1), (0.5, 0.6)], ids=["drives back", "drives on"])
def test_pivoting_never_doses_a_weed_twice(turn, then):
    weed = Disc(1.3, 0, 0.05) if turn > 1 else Disc(1.3, 0.42, 0.04)
    drive = Drive([weed]).go(2.0 if turn > 1 else 1.42)
    first_pass = len(drive.sweeps)
    drive.plants = [weed, Disc(weed.x, weed.y, weed.radius + 0.005)]
    for _ in range(50):
        drive.tick(0.0, turn)
    drive.go(then)
    again = drive.sweeps[first_pass:]
    drive.sweeps = again
    assert first_pass and drive.clearance(weed.x, weed.y) > weed.radius


def test_a_valve_that_needs_a_long_rest_does_not_stay_open_over_a_seedling():
    """The weed that it opened for is withdrawn in mid-pulse, and the next is nearer than a rest."""
    seedling = Disc(1.5, 0, 0.008, "crop")
    plants = [Disc(1.36, 0, 0.1), seedling, Disc(1.64, 0, 0.1)]
    drive = Drive(plants, rig_with(timing={"min_gap": 0.1}), second_opinion=True).go(0.6, 3)
    seen_at, box = drive.now, np.array([[450, 240, 650, 440]], np.float32)
    while 12 not in drive.command.open_nozzles(drive.now):
        drive.tick(3)
    drive.sprayer.add_species(drive.now, "camera", seen_at, box, ["soy"], [0.9])
    drive.go(1, 3)
    assert drive.clearance(1.71, 0) < 0 and drive.clearance(seedling.x, seedling.y) > seedling.radius + 0.016
