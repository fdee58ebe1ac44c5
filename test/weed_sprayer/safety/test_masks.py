"""One of a frame's masks is lost or frozen. A plant with a score of 0 has no box."""

from dataclasses import replace

import numpy as np
import pytest
from sprayer_drive import Disc, Drive
from weed_msgs.msg import ModelInfo

from weed_core.detections import MASKS
from weed_sprayer.detector_profile import DetectorProfile

CROP, WEED = Disc(1.5, 0.1, 0.05, "crop", score=0), Disc(1.5, 0, 0.07)


def with_masks(drive, change):
    drive.tampering["camera"] = lambda frame: [
        frame._replace(detections=replace(frame.detections, **change(frame.detections)))
    ]
    return drive


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_that_stops_closes_the_valves_until_it_is_back(name):
    drive = with_masks(Drive([CROP, WEED], weed_mask=True).go(0.1), lambda _: {name: None}).go(1.7)
    assert not drive.sweeps and drive.status().reasons == (f"camera camera: its frames come without their {name}",)
    drive.tampering.clear()
    assert drive.go(0.1).status().state == "spraying"


def test_frames_that_lost_their_crop_mask_neither_outvote_the_others_nor_close_the_valves():
    drive, frames = Drive([CROP, WEED], weed_mask=True), iter(range(1000))
    with_masks(drive, lambda _: {"crop_mask": None} if next(frames) % 5 else {}).go(1.8)
    assert drive.hits(WEED) and not drive.wets(CROP)
    assert {change.state for change in drive.sprayer.take_events().changes} == {"spraying"}


def test_a_mask_that_was_announced_and_never_comes_is_missed():
    drive = Drive([CROP, WEED], mask=False)
    drive.sprayer.set_detector("soy", DetectorProfile.of(ModelInfo(has_crop_mask=True)))
    assert not drive.go(1.8).sweeps and "without their crop_mask" in drive.status().reasons[0]


def test_a_detector_without_masks_may_take_over_at_the_next_arming():
    drive = Drive([WEED]).go(0.1)
    drive.mask = False
    assert drive.go(0.3).status().state == "paused"
    drive.sprayer.disarm()
    assert drive.sprayer.arm(drive.now) == "" and drive.go(1.4).hits(WEED)


@pytest.mark.parametrize("name", MASKS)
def test_a_frozen_mask_closes_the_valves_with_no_box_to_show_it(name):
    drive, held = Drive([CROP, WEED._replace(score=0)], weed_mask=True).go(0.7), {}
    with_masks(drive, lambda found: {name: held.setdefault(name, getattr(found, name))}).go(0.1)
    assert drive.status().reasons == (f"camera camera: its {name} stands still while the vehicle moves",)


def test_neither_a_standstill_nor_an_unbroken_row_nor_a_coarse_mask_is_frozen():
    assert not any("stands still" in why for why in Drive([CROP]).go(0.7).wait(0.3).status().reasons)
    row = np.zeros((60, 110), np.uint8)
    row[:, 50:60] = 255
    for change in (lambda _: {"crop_mask": row}, lambda found: {"crop_mask": found.crop_mask[::6, ::5]}):
        drive = with_masks(Drive([CROP]), change).go(1, 0.7)
        assert {change.state for change in drive.sprayer.take_events().changes} == {"spraying"}


@pytest.mark.parametrize("weed_score", [0.3, 0.4], ids=["the crop box is likelier", "the weed box is"])
def test_the_classifier_spares_crop_that_the_weed_mask_claims(weed_score):
    plant = Disc(1.3, 0, 0.05, species="soy", score=weed_score)
    drive = Drive([plant, Disc(1.3, 0, 0.05, "crop", score=0.35, in_mask=0)], weed_mask=True, second_opinion=True)
    assert not drive.go(1.7).sweeps
