"""Planning from the weed mask. A plant with a score of 0 has no box."""

import cmath
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sprayer_drive import Disc, Drive, rig_with

from weed_sprayer.detector_profile import DetectorProfile

seeded = settings(derandomize=True, deadline=None, max_examples=12)
RIM = np.exp(1j * np.linspace(0, 2 * np.pi, 12))


def test_leaves_without_a_box_are_sprayed_and_a_box_without_leaves_is_not():
    leaves, straw = Disc(1.3, 0.2, score=0), Disc(1.3, -0.2, in_mask=0)
    drive = Drive([leaves, straw], weed_mask=True).go(1.7)
    assert drive.hits(leaves) and not drive.hits(straw)
    assert drive.fates() == [("left", "unconfirmed")]


def test_the_corners_of_a_weeds_box_stay_dry():
    drive = Drive([Disc(1.3, 0, 0.2)], weed_mask=True).go(1.7)
    assert drive.clearance(1.3, 0.19) < 0 < drive.clearance(1.49, 0.19)


@pytest.mark.parametrize("weed_mask", [True, False])
def test_a_weed_whose_centre_is_near_the_crop_gets_its_reachable_part(weed_mask):
    drive = Drive([Disc(1.3, 0.1, 0.08, "crop"), Disc(1.3, 0.015, 0.1)], weed_mask=weed_mask).go(1.7)
    assert drive.clearance(1.3, -0.06) < 0 and drive.clearance(1.3, 0.1) > 0.08 + 0.016


def test_a_twin_crop_box_does_not_shield_a_clear_weed():
    weed = Disc(1.3, 0, 0.05, score=0.3)
    assert Drive([weed, Disc(1.3, 0, 0.05, "crop", score=0.35, in_mask=0)], weed_mask=True).go(1.7).hits(weed)


def test_a_crop_box_that_neither_mask_shows_is_kept_clear():
    seedling = Disc(1.3, 0.14, 0.015, "crop", score=0.15, in_mask=0)
    drive = Drive([seedling, Disc(1.3, 0, 0.12)], weed_mask=True).go(1.7)
    assert drive.sweeps and drive.clearance(seedling.x, seedling.y) > 0.015 + 0.018


def test_one_frame_of_leaves_opens_nothing():
    drive = Drive(weed_mask=True).go(0.3)
    drive.plants = [Disc(1.38, 0, score=0)]
    drive.tick()
    drive.plants, drive.silent = [], set()
    assert not drive.go(1.4).sweeps


@pytest.mark.parametrize(("model", "asked", "hit"), [(0.5, None, False), (0.2, None, True), (0.2, 0.5, False)])
def test_the_weed_threshold_is_the_models_unless_it_is_set(model, asked, hit):
    faint = Disc(1.3, 0, in_mask=80)
    drive = Drive([faint], weed_mask=True, weed_mask_threshold=asked)
    drive.sprayer.set_detector("soy", DetectorProfile(weed_mask_threshold=model))
    assert drive.go(1.7).hits(faint) == hit


def test_fallow_mode_sprays_the_leaves_of_both_masks():
    plants = [Disc(1.3, 0.2, 0.04, "crop", score=0), Disc(1.3, -0.2, score=0)]
    drive = Drive(plants, weed_mask=True, mode="fallow").go(1.7)
    assert all(map(drive.hits, plants))


def test_with_a_list_of_species_only_named_plants_are_sprayed():
    plants = [Disc(1.3, 0.2, species="grass"), Disc(1.3, 0, species="caruru"), Disc(1.3, -0.2, score=0)]
    drive = Drive(plants, weed_mask=True, target_species=["grass"]).go(1.7)
    assert list(map(drive.hits, plants)) == [True, False, False]


@seeded
@given(st.floats(0.5, 2.8), st.floats(-0.25, 0.25), st.floats(-0.25, 0.25), st.sampled_from([0.0, -0.7]))
def test_in_a_turn_all_of_the_leaves_are_covered_and_little_else(speed, curvature, y, boom_x):
    place = Drive().go(1.5, 1.5, 1.5 * curvature)
    centre = place.position + 1j * y * cmath.rect(1, place.yaw)
    drive = Drive([Disc(centre.real, centre.imag, 0.05, score=0)], rig_with(boom={"x": boom_x}), weed_mask=True)
    drive.go(2.7, speed, speed * curvature)
    assert all(drive.clearance(point.real, point.imag) <= 0 for point in centre + 0.045 * RIM)
    assert all(drive.clearance(point.real, point.imag) > 0 for point in centre + 0.11 * RIM)


discs = st.tuples(st.floats(1.2, 1.7), st.floats(-0.15, 0.15), st.floats(0.012, 0.07))


@seeded
@given(st.lists(discs, min_size=3, max_size=10), st.lists(discs, max_size=2), st.floats(0.5, 3.3))
def test_the_margin_the_shortest_pulse_and_the_shortest_gap_always_hold(weeds, crop, speed):
    crop = [Disc(*disc, "crop") for disc in crop]
    drive = Drive([Disc(*disc) for disc in weeds] + crop, weed_mask=True).go(2.1, speed)
    assert all(drive.clearance(plant.x, plant.y) > plant.radius + 0.014 for plant in crop)
    assert all(close - opened > 0.01 - 1e-6 for _, opened, close in drive.openings)
    assert all(a[0] != b[0] or b[1] - a[2] > 0.005 - 1e-6 for a, b in pairwise(sorted(drive.openings)))
