import pytest
from sprayer_drive import Disc, Drive

from weed_sprayer.safety.faults import Fault
from weed_sprayer.safety.held_button import HOLD, LONGEST_PRESS, HeldButton
from weed_sprayer.safety.remedies import REMEDIES


@pytest.fixture
def drive():
    drive = Drive(require_heartbeat=True).wait(0.1)
    drive.sprayer.disarm()
    return drive


def hold(drive, seconds=0.2, nozzles=(3, 4), press="a", speed=0.0, age=0.0, yaw_rate=0.0):
    """The nozzles that are open at its end."""
    for _ in range(round(seconds / 0.02)):
        drive.sprayer.fire(drive.now, drive.now - age, press, nozzles)
        drive.tick(speed, yaw_rate)
    return drive.command.open_nozzles(drive.now - 0.001)


def test_held_nozzles_stay_open_without_a_camera_or_a_crop_and_count_as_no_spraying(drive):
    drive.silent.add("camera")
    drive.sprayer.set_detector("maize")
    assert hold(drive, 1.0) == {3, 4} and drive.status().state == "firing" and drive.command.by_hand
    assert len(drive.openings) == 2 and not drive.status().fire_refusals
    assert hold(drive, nozzles=[5]) == {5}
    assert not hold(drive, 0.02, nozzles=[]) and drive.status().state == "disarmed"
    events = drive.sprayer.take_events()
    assert not events.pulses and drive.status().totals.liquid_used == 0
    assert sum(pulse.end - pulse.start for pulse in events.by_hand) == pytest.approx(2.2, abs=0.03)


def test_silence_closes_them_counting_from_when_the_button_was_known_to_be_held(drive):
    assert hold(drive, age=0.1)
    last_known = drive.now - 0.02 - 0.1
    drive.wait(0.5)
    assert max(close_at for _, _, close_at in drive.openings) <= last_known + HOLD + 1e-6
    assert not hold(drive) and hold(drive, press="b")


@pytest.mark.parametrize("how", [{"age": 0.3}, {"age": -0.1}, {"nozzles": [3, 25]}])
def test_a_stale_or_wrong_request_opens_nothing(drive, how):
    hold(drive, **how)
    assert not drive.openings


INTERRUPTIONS = {
    "stop": lambda drive, on: drive.sprayer.disarm(),
    "inhibit": lambda drive, on: drive.sprayer.set_inhibit(on),
    **{
        source: lambda drive, on, source=source: (drive.silent.add if on else drive.silent.discard)(source)
        for source in ("heartbeat", "odometry", "valves")
    },
}


@pytest.mark.parametrize("name", INTERRUPTIONS)
def test_every_stop_ends_the_press_and_its_release_does_not_resume_it(drive, name):
    assert hold(drive)
    INTERRUPTIONS[name](drive, True)
    assert not hold(drive, 0.3)
    INTERRUPTIONS[name](drive, False)
    assert not hold(drive, 0.3) and hold(drive, press="b")


def test_the_briefest_emergency_stop_forbids_it_until_the_next_arming(drive):
    assert hold(drive)
    drive.sprayer.set_estop(True)
    drive.sprayer.set_estop(False)
    assert not hold(drive) and not hold(drive, press="b")
    assert drive.status().fire_refusals == ("emergency stop: arm again to go on",)


@pytest.mark.parametrize("motion", [{"speed": 0.1}, {"speed": -0.1}, {"yaw_rate": 0.2}])
def test_only_at_a_standstill(drive, motion):
    assert hold(drive) and not hold(drive, **motion) and not hold(drive, press="b", **motion)
    assert "stand still" in drive.status().fire_refusals[0] and "stand still" not in str(drive.status().reasons)


def test_an_armed_sprayer_ignores_it_and_disarming_does_not_start_it():
    weed = Disc(1.0, 0.0)
    drive = Drive([weed])
    hold(drive, 1.3, speed=1.0, nozzles=[0])
    assert drive.hits(weed) and all(nozzle for nozzle, *_ in drive.openings)
    hold(drive.wait(0.1))
    drive.sprayer.disarm()
    assert not hold(drive)


def test_two_buttons_at_once_close_all(drive):
    assert hold(drive) and not hold(drive, 0.04, press="b") and not hold(drive)


def test_a_press_does_not_last_for_ever(drive):
    button, nozzles = HeldButton(), drive.rig.boom.nozzle_y > 0
    for tick in range(1, round(10 * LONGEST_PRESS) + 5):
        button.hear(tick / 10, tick / 10, "a", nozzles)
        assert (button.nozzles is not None) == (tick <= 10 * LONGEST_PRESS)


def test_every_reason_comes_with_a_remedy(drive):
    assert set(REMEDIES) == set(Fault)
    status = drive.status()
    assert dict(zip(status.reasons, status.remedies, strict=True))[status.reasons[-1]] == REMEDIES[Fault.SPEED]
