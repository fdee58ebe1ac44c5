import pytest
from sprayer_drive import NO_STOPS, Disc, Drive

from weed_core.errors import WeedError
from weed_ros.parameters import validate
from weed_sprayer.safety.stops import EstopSettings, StopInputs
from weed_sprayer.sprayer_node import SprayerNodeSettings

DECLARED = {"estop_topics": ["cab", "bumper"], "inhibit_topics": ["boom", "pressure"]}


def arm_real_valves(drive):
    drive.sprayer.configure(drive.sprayer.settings.model_copy(update={"crop_height": 0.0}))
    drive.sprayer.set_valves(drive.now, True, 25)
    return drive.sprayer.arm(drive.now)


def go(drive, ticks, silent="", on=""):
    for _ in range(ticks):
        for topic in DECLARED["estop_topics"]:
            if topic != silent:
                drive.sprayer.set_estop(topic == on, topic)
        for topic in DECLARED["inhibit_topics"]:
            if topic != silent:
                drive.sprayer.set_inhibit(topic == on, topic)
        drive.tick()
    return drive.status().state, drive.status().reasons


def test_real_valves_need_each_kind_of_stop_declared_and_the_refusal_names_the_key():
    assert Drive().refusal == ""
    assert "estop_topics" in arm_real_valves(Drive(inhibit_topics="none"))
    assert "inhibit_topics" in arm_real_valves(Drive(estop_topics="none"))
    assert arm_real_valves(Drive(**NO_STOPS)) == ""


def test_a_restarted_sprayer_does_not_arm_until_it_has_heard_every_stop():
    drive = Drive(**DECLARED)
    go(drive, 2, silent="bumper")
    assert arm_real_valves(drive) == "the emergency stop bumper is silent"
    go(drive, 1)
    assert arm_real_valves(drive) == ""


@pytest.mark.parametrize(
    ("fault", "state", "reason", "afterwards"),
    [
        ({"silent": "boom"}, "paused", "the inhibit boom is silent", "spraying"),
        ({"on": "boom"}, "paused", "inhibited (boom)", "spraying"),
        ({"silent": "cab"}, "latched", "the emergency stop cab is silent: arm again to go on", "latched"),
        ({"on": "cab"}, "latched", "the emergency stop is pressed (cab)", "latched"),
    ],
)
def test_one_source_stops_the_spray_whatever_the_others_say(fault, state, reason, afterwards):
    drive = Drive(**DECLARED)
    go(drive, 1)
    assert drive.sprayer.arm(drive.now) == ""
    found, reasons = go(drive, 27, **fault)
    assert found == state and reason in reasons
    assert go(drive, 2)[0] == afterwards


def test_the_usual_topic_is_obeyed_even_if_stops_are_declared_absent():
    stops = StopInputs(EstopSettings(estop_topics="none"))
    assert stops.reason(1, hardware=True) == ""
    stops.switches["estop"].hear(1, True)
    assert stops.reason(9, hardware=True) == "the emergency stop is pressed"


def test_frames_taken_during_an_inhibit_stay_out_of_the_map():
    early, late = Disc(0.7, 0), Disc(2.0, 0)
    drive = Drive([early, late])
    drive.sprayer.set_inhibit(True)
    drive.go(0.4)
    assert not drive.sprayer.plants()
    drive.sprayer.set_inhibit(False)
    drive.go(2)
    assert drive.hits(late) and not drive.hits(early)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"estop_topics": "cab, bumper"}, "write several as"),
        ({"estop_topics": ["none", "cab"]}, "beside a topic"),
        ({"estop_topics": ["cab"], "inhibit_topics": ["cab"]}, "'cab' cannot be both"),
        ({"inhibit_topics": ["estop"]}, "'estop' cannot be both"),
        ({"estop_topics": False}, "cannot be false"),
    ],
)
def test_a_doubtful_declaration_is_refused(values, message):
    with pytest.raises(WeedError, match=message):
        validate(SprayerNodeSettings, values)
