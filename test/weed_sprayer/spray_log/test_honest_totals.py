import numpy as np
import pytest
from sprayer_drive import Disc, Drive

from weed_core.frame_result import Familiarity
from weed_sprayer.detector_profile import DetectorProfile


def skipped(drive):
    """By cause, from where to where along x."""
    drive.sprayer.finish(drive.now)
    spans = {}
    for cause, corners in drive.sprayer.take_events().skipped:
        spans.setdefault(cause, []).extend(corner.real for corner in corners if corners[0].real > 0.8)
    return {cause: (min(xs), max(xs)) for cause, xs in spans.items() if xs}


def test_ground_that_was_never_seen_is_blind_also_after_the_camera_is_back_and_saves_nothing():
    drive = Drive().go(2.0)
    drive.silent.add("camera")
    drive.go(2.0).silent.clear()
    totals = drive.go(2.0).status().totals
    # The camera's view begins 0.5 m ahead of the boom, and the nozzles close 0.2 s after its last frame.
    assert skipped(drive) == {"blind": pytest.approx((2.2, 4.5), abs=0.06)}
    assert totals.area_tended == pytest.approx(6 - 2.3 - 0.5, abs=0.1)
    assert totals.area_tended + totals.area_skipped["blind"] == pytest.approx(totals.area_covered)
    assert totals.liquid_saved == pytest.approx(totals.area_tended * drive.rig.boom.dose(1.0) / 10_000)


def test_driving_on_under_a_latch_is_marked_but_driving_home_is_not():
    drive = Drive().go(1.0)
    drive.sprayer.set_estop(True)
    drive.go(1.0).sprayer.disarm()
    assert skipped(drive.go(1.0)) == {"paused": pytest.approx((1.0, 2.0), abs=0.04)}


def test_unfamiliar_ground_is_marked_also_where_spraying_goes_on():
    drive = Drive(mode="fallow").go(1.0)
    for _ in range(80):
        drive.go(0.1).sprayer.add_familiarity("camera", drive.now - 0.02, Familiarity(9.0, 1.0))
    assert drive.status().state == "spraying" and skipped(drive)["unfamiliar"][1] == pytest.approx(9, abs=0.05)


def test_spray_on_unfamiliar_ground_neither_counts_as_a_saving_nor_eats_one():
    drive = Drive([Disc(x, 0.0) for x in np.arange(7.0, 8.6, 0.2)]).go(1.0)
    for _ in range(80):
        drive.go(0.1).sprayer.add_familiarity("camera", drive.now - 0.02, Familiarity(9.0, 1.0))
    totals = drive.status().totals
    assert totals.liquid_unfamiliar == totals.liquid_used > 0 and totals.liquid_saved == totals.blanket_liquid > 0
    assert totals.area_unfamiliar == pytest.approx(totals.area_skipped["unfamiliar"])


@pytest.mark.parametrize("weed_mask", [False, True])
def test_a_weed_with_many_boxes_counts_once_and_its_neighbour_counts_too(weed_mask):
    pieces = [Disc(1.0 + 0.04 * np.cos(angle), 0.04 * np.sin(angle), 0.02, score=0.4) for angle in range(6)]
    drive = Drive([Disc(1.0, 0.0, 0.07), *pieces, Disc(1.0, 0.12, 0.04)], weed_mask=weed_mask).go(1.6)
    assert len(drive.fates()) == 8 and drive.status().totals.weeds_sprayed == 2
    assert not drive.status().totals.weeds_left


def test_a_weed_that_is_forgotten_before_the_boom_and_seen_again_is_a_hit():
    drive = Drive([Disc(1.0, 0.0, 0.04)]).go(0.2)
    drive.sprayer.set_detector("soy", DetectorProfile("fit", name="another"))
    assert drive.status().totals.weeds_left == {"not reached": 1}
    assert drive.go(1.4).status().totals.weeds_sprayed == 1


def test_a_box_of_one_frame_or_with_no_leaf_in_it_is_no_weed_hit():
    drive = Drive([Disc(1.0, 0.0, 0.02), Disc(1.0, 0.3, 0.02, in_mask=0)], weed_mask=True).go(0.2)
    drive.plants.append(Disc(1.0, 0.02, 0.005, in_mask=0))
    drive.tick()
    drive.plants.pop()
    drive.go(1.4).fates()
    assert drive.status().totals.weeds_sprayed == 1


def test_the_outlook_shows_spray_where_it_will_land_and_none_by_the_crop():
    weed, beside_crop = Disc(1.0, 0.3), Disc(1.0, -0.2, 0.01)
    for weed_mask in (False, True):
        drive = Drive([weed, beside_crop, Disc(1.0, -0.24, 0.03, "crop")], weed_mask=weed_mask).go(0.2)
        rows, columns = np.nonzero(drive.sprayer.outlook("camera", drive.now - 0.02) > 128)
        shown = 0.18 + 0.8 + 0.3 - (rows + 0.5) / 90 * 0.6 + 1j * (0.55 - (columns + 0.5) / 160 * 1.1)
        drive.go(1.2)
        assert len(shown) > 40 and max(drive.clearance(place.real, place.imag) for place in shown) < 0.01
        assert drive.hits(weed) and not drive.hits(beside_crop)
