import pytest
from sprayer_drive import Disc, Drive, rig_with

TWO_CAMERAS = {name: {"mount": {"x": 0.8, "y": y, "z": 1}} for name, y in (("left", 0.5), ("right", -0.5))}


def test_a_plant_keeps_its_place_and_size_while_it_enters_and_leaves_the_view():
    drive = Drive([Disc(1.3, 0.1, 0.12, "crop"), Disc(1.3, 0.26, 0.02)]).go(1.1)
    found = sorted((p.label, round(p.x, 3), round(p.y, 3), round(p.radius, 3)) for p in drive.sprayer.plants())
    assert found == [("crop", 1.3, 0.1, 0.12), ("weed", 1.3, 0.26, 0.02)]


@pytest.mark.parametrize("radius", [0.02, 0.15])
def test_two_cameras_see_one_plant_as_one(radius):
    drive = Drive([Disc(1.3, 0.01, radius)], rig_with(cameras=TWO_CAMERAS, boom={"nozzles": 50})).go(0.9)
    (plant,) = drive.sprayer.plants()
    assert (plant.x, plant.y, plant.radius) == pytest.approx((1.3, 0.01, radius), abs=0.003)


@pytest.mark.parametrize(("frames", "fate"), [(1, ("left", "unconfirmed")), (2, ("sprayed", ""))])
def test_a_weed_needs_two_sightings_however_far_apart(frames, fate):
    drive = Drive()
    for _ in range(frames):
        drive.plants = [Disc(1.0, 0)]
        drive.tick()
        drive.plants = []
        drive.go(0.2)
    assert drive.go(1.2).fates() == [fate]
    assert bool(drive.sweeps) == (frames == 2)


def test_a_few_frames_in_the_wrong_class_are_outvoted():
    drive = Drive([Disc(1.0, 0.2, 0.06, "weed"), Disc(1.0, -0.2, 0.03, "crop")]).go(0.06)
    crop, weed = drive.plants = [Disc(1.0, 0.2, 0.06, "crop"), Disc(1.0, -0.2, 0.03, "weed")]
    drive.go(1.4)
    assert drive.hits(weed) and not drive.hits(crop)


@pytest.mark.parametrize(("crop_score", "fate"), [(0.3, "sprayed"), (0.5, "spared"), (0.7, "spared")])
def test_a_crop_box_and_a_weed_box_on_one_spot_are_one_plant(crop_score, fate):
    twins = [Disc(1.3, 0, 0.04, "weed", score=0.5), Disc(1.302, 0, 0.042, "crop", score=crop_score, in_mask=0)]
    assert Drive(twins).go(1.6).fates() == [(fate, "")]


def test_a_mistake_repeated_at_a_standstill_does_not_outvote_the_drive():
    drive = Drive([Disc(1.0, 0, 0.06, "weed")]).wait(3)
    drive.plants = [Disc(1.0, 0, 0.06, "crop")]
    assert not drive.go(1.4).sweeps


def test_plants_behind_the_boom_are_handed_out_once_and_forgotten():
    drive = Drive([Disc(1.2, 0), Disc(1.2, 0.53, 0.01), Disc(1.2, -0.3, 0.05, "crop")]).go(2)
    assert not drive.sprayer.plants()
    assert sorted(drive.fates()) == [("left", "outside the boom"), ("spared", ""), ("sprayed", "")]
    assert not drive.fates()
