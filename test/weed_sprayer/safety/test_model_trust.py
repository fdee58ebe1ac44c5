"""What the sprayer makes of a model's verdict, and of ground that the model does not know."""

import pytest
from sprayer_drive import Disc, Drive

from weed_core.frame_result import Familiarity
from weed_sprayer.detector_profile import DetectorProfile, most_cautious
from weed_sprayer.safety.familiarity import FamiliarityWatch

STRANGE, USUAL, BARE = Familiarity(3, 1), Familiarity(0.6, 1), Familiarity(1, 0)


class Watched(Drive):
    def __init__(self, hardware=False, profile=DetectorProfile(), **settings):  # noqa: B008
        super().__init__(estop_topics=["none"], inhibit_topics=["none"], crop_height=0.0, **settings)
        self.sprayer.disarm()
        self.hardware, self.reading, self.silent = hardware, USUAL, {"valves"}
        self.sprayer.set_detector("soy", profile)
        self.tick(0.0)
        self.refusal = self.sprayer.arm(self.now)

    def tick(self, speed=1.0, yaw_rate=0.0):
        self.sprayer.set_valves(self.now, self.hardware, self.rig.boom.nozzles)
        command = super().tick(speed, yaw_rate)
        self.sprayer.add_familiarity("camera", command.stamp, self.reading)
        return command

    def over(self, reading, distance):
        self.reading = reading
        return self.go(distance)

    @property
    def unfamiliar(self):
        return any("unfamiliar" in note for note in self.status().notes)


@pytest.mark.parametrize(
    ("hardware", "mode", "sprays"), [(True, "selective", False), (False, "selective", True), (True, "fallow", True)]
)
def test_unfamiliar_ground_is_noted_and_closes_only_real_valves_in_a_crop(hardware, mode, sprays):
    drive = Watched(hardware, mode=mode, plants=[Disc(1.2, 0)]).over(STRANGE, 1.5)
    assert drive.refusal == "" and drive.unfamiliar and bool(drive.sweeps) == sprays


def test_it_is_judged_over_metres():
    drive = Watched().over(USUAL, 4)
    assert not drive.over(Familiarity(1000, 1), 0.6).unfamiliar
    assert drive.over(STRANGE, 2).unfamiliar
    assert drive.over(BARE, 3).unfamiliar
    assert not drive.over(USUAL, 3).unfamiliar


def test_neither_bare_ground_nor_a_standstill_is_evidence():
    drive = Watched().over(BARE, 1)
    drive.reading = STRANGE
    assert not drive.wait(2).unfamiliar


@pytest.mark.parametrize(
    ("verdict", "hardware", "refusal", "note"),
    [("unfit", True, "unfit", "unfit"), ("unfit", False, "", "unfit"), ("", True, "", "never judged")],
)
def test_only_an_unfit_verdict_keeps_real_valves_from_arming(verdict, hardware, refusal, note):
    drive = Watched(hardware, DetectorProfile(verdict))
    assert refusal in drive.refusal and bool(refusal) == bool(drive.refusal)
    assert note in drive.go(0.1).status().notes[0]
    assert drive.status().state == ("disarmed" if refusal else "spraying")


def test_a_model_that_knows_no_crop_arms_only_for_fallow():
    blind = DetectorProfile(tells_crop=False)
    assert "set mode to fallow" in Watched(profile=blind).refusal
    assert Watched(profile=blind, mode="fallow").refusal == ""


def test_of_several_detectors_the_most_cautious_counts():
    both = most_cautious([DetectorProfile("fit", True, 0.5, 0.2), DetectorProfile("unfit", False, 0.1, 0.4)])
    assert both == DetectorProfile("unfit", False, 0.1, 0.4)


@pytest.mark.parametrize(("strangeness", "least", "most"), [(3.0, 0.25, 0.35), (1.1, 1.0, 2.5)])
def test_the_stranger_the_ground_the_sooner_it_is_called_unfamiliar(strangeness, least, most):
    watch, travelled = FamiliarityWatch(), 0.0
    while not watch.unfamiliar and travelled < 5:
        watch.hear(complex(travelled := travelled + 0.05), Familiarity(strangeness, 1.0))
    assert least <= travelled <= most + 0.01
