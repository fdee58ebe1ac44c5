import pytest
from sprayer_drive import Disc, Drive

from weed_core.errors import WeedError

CLASSES = ("soy", ["soy_plant", "grass", "caruru"], ["soy_plant"])
FIELD = [
    Disc(1.3, 0.4 - 0.2 * index, species=species)
    for index, species in enumerate(["soy_plant", "grass", "caruru", "unknown", ""])
]


def classified(plants, **settings):
    drive = Drive(plants, **settings)
    drive.sprayer.set_classifier(*CLASSES)
    return drive


@pytest.mark.parametrize(
    ("settings", "sprayed", "left"),
    [
        ({"second_opinion": True}, ["grass", "caruru", "unknown", ""], {"classifier says crop": 1}),
        ({"second_opinion": False}, ["soy_plant", "grass", "caruru", "unknown", ""], {}),
        (
            {"second_opinion": True, "leave_species": ["caruru"]},
            ["grass"],
            {"classifier says crop": 1, "species not targeted": 1, "unclassified": 2},
        ),
        (
            {"second_opinion": False, "target_species": ["grass"]},
            ["grass"],
            {"species not targeted": 2, "unclassified": 2},
        ),
    ],
)
def test_species_decide_what_is_sprayed(settings, sprayed, left):
    drive = classified(FIELD, **settings).go(2)
    assert [plant.species for plant in FIELD if drive.hits(plant)] == sprayed
    assert drive.status().totals.weeds_left == left
    assert {plant.species for plant in drive.sprayer.take_events().plants} == {plant.species for plant in FIELD}


def test_the_classifier_never_turns_crop_into_weed():
    assert not classified([Disc(1.3, 0, 0.05, "crop", "grass")], target_species=["grass"]).go(2).sweeps


def test_a_plant_that_the_classifier_spares_gets_the_margin_too():
    drive = classified([Disc(1.3, 0.1, 0.04, species="soy_plant"), Disc(1.3, -0.02, 0.08)], second_opinion=True).go(2)
    assert drive.sweeps and drive.clearance(1.3, 0.1) > 0.04 + 0.018


def test_spraying_goes_on_while_the_classifier_is_absent_or_late_and_the_status_says_so():
    drive = classified([])
    assert drive.go(0.1).status().notes == ("the classifier is absent: spraying from the detector alone",)
    drive.plants = [Disc(1.0, 0, species="grass")]
    assert drive.go(0.1).status().notes == ()
    drive.plants = [Disc(1.4, 0)]
    assert drive.go(1.5).status().notes == ("the classifier is late: spraying from the detector alone",)
    assert drive.hits(Disc(1.4, 0))


def test_a_list_to_leave_that_no_classifier_has_checked_sprays_nothing():
    drive = Drive([Disc(1.3, 0, species="caruru")], leave_species=["carruru"]).go(2)
    assert not drive.sweeps and "nothing is sprayed" in drive.status().notes[0]


@pytest.mark.parametrize(
    ("settings", "classifier", "message"),
    [({"leave_species": ["gras"]}, CLASSES, "no species 'gras'"), ({}, ("maize", ["maize"], ["maize"]), "'maize'")],
)
def test_a_classifier_that_does_not_fit_is_an_error_and_prevents_arming(settings, classifier, message):
    drive = Drive(**settings)
    with pytest.raises(WeedError, match=message):
        drive.sprayer.set_classifier(*classifier)
    assert drive.status().state == "latched" and message in drive.sprayer.arm(drive.now)
