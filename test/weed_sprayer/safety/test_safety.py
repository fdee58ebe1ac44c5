import math
import random

import numpy as np
import pytest
from sprayer_drive import LENS, NO_STOPS, TICK, Disc, Drive, rig_with

from weed_core.detections import Detections
from weed_core.errors import WeedError
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import Mount, load_rig
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.settings import Settings
from weed_sprayer.sprayer import Sprayer

TWO_CAMERAS = {name: {"mount": {"x": 0.8, "y": y, "z": 1}} for name, y in (("left", 0.5), ("right", -0.5))}


def boxes(*xyxy):
    corners, no_crop = np.array(xyxy, np.float32).reshape(-1, 4), np.zeros((60, 110), np.uint8)
    return Detections(corners, np.ones(len(xyxy), np.float32), np.full(len(xyxy), "weed"), no_crop)


def spraying(**options):
    """Over a carpet of weeds, so that valves are open whenever they may be."""
    drive = Drive([Disc(x, y, 0.12) for x in np.arange(0.7, 4, 0.2) for y in (-0.3, 0.3)], **options).go(0.8)
    assert drive.command.open_nozzles(drive.command.stamp) and drive.status().reasons == ()
    return drive


def refusal(rig=None, detector="soy", hardware=False, lens=LENS, nozzles=25, problem="", **settings):
    sprayer = Sprayer(rig or rig_with(), Settings(**settings))
    sprayer.set_detector(detector)
    sprayer.set_lens("camera", lens)
    sprayer.set_valves(1, hardware, nozzles, problem)
    assert sprayer.status(1).state == "disarmed"
    answer = sprayer.arm(1)
    assert sprayer.status(1).armed == (answer == "")
    return answer


@pytest.mark.parametrize(
    ("set_up", "message"),
    [
        ({}, "name the crop"),
        ({"crop": "maize"}, "trained for 'soy'"),
        ({"crop": "soy", "detector": ""}, "announced no crop"),
        ({"crop": "maize", "crop_classes": ["crop"], "weed_classes": ["weed"]}, "trained for 'soy'"),
        ({"crop": "soy", "hardware": True, "rig": load_rig()}, "not the example"),
        ({"crop": "soy", "hardware": True, "lens": Lens(1100, 600)}, "calibrated camera_info"),
        ({"crop": "soy", "nozzles": 8}, "wired for 8 nozzles"),
        ({"crop": "soy", "problem": "no watchdog"}, "no watchdog"),
    ],
)
def test_arming_is_refused_with_the_cause(set_up, message):
    assert message in refusal(**set_up)


@pytest.mark.parametrize(
    "set_up",
    [
        {"crop": " Soy", "hardware": True, "crop_height": 0.0, **NO_STOPS},
        {"mode": "fallow"},
        {"detector": "", "crop_classes": ["beet"], "weed_classes": ["dock"]},
        {"crop": "soy", "rig": load_rig(), "lens": Lens(1100, 600)},
    ],
)
def test_a_sound_set_up_arms(set_up):
    assert refusal(**set_up) == ""


def test_arming_needs_word_from_the_valves():
    assert "valves node is silent" in Sprayer(rig_with(), Settings(mode="fallow")).arm(1)


@pytest.mark.parametrize(
    ("source", "timeout", "reason"),
    [
        ("camera", 0.2, "camera camera: detections are stale"),
        ("odometry", 0.15, "odometry is stale"),
        ("heartbeat", 0.2, "no heartbeat"),
        ("valves", 0.2, "the valves node is silent"),
    ],
)
def test_silence_closes_the_valves_at_its_timeout_and_clears_itself(source, timeout, reason):
    drive = spraying(require_heartbeat=True)
    drive.silent = {source}
    drive.go(timeout + TICK)
    assert not drive.command.windows
    assert (drive.status().state, drive.status().reasons) == ("paused", (reason,))
    drive.silent = set()
    assert drive.go(0.1).command.windows


PASSING_FAULTS = {
    "inhibited": lambda s, now: s.set_inhibit(True),
    "black": lambda s, now: s.image_fault("camera", "black"),
    "stamp is zero": lambda s, now: s.add_detections(now, "camera", 0, boxes()),
    "in the future": lambda s, now: s.add_detections(now, "camera", now + 0.1, boxes()),
    "0.2 s old": lambda s, now: s.add_detections(now, "camera", now - 0.305, boxes()),
    "stamps repeat": lambda s, now: [s.add_detections(now, "camera", now - 0.005, boxes()) for _ in range(2)],
    "not numbers": lambda s, now: s.add_detections(now, "camera", now - 0.005, boxes([0, 0, math.nan, 5])),
    "outside the image": lambda s, now: s.add_detections(now, "camera", now - 0.005, boxes([1500, 0, 1600, 5])),
    "more than 2000": lambda s, now: s.add_detections(now, "camera", now - 0.005, boxes(*[[0, 0, 5, 5]] * 2001)),
    "odometry: stamp is in the future": lambda s, now: s.add_odometry(now, Odometry(now + 9, 0.8, 0, 0, 1, 0, 0)),
    "not a number": lambda s, now: s.add_odometry(now, Odometry(now, math.nan, 0, 0, 1, 0, 0)),
    "speed is outside": lambda s, now: s.add_odometry(now, Odometry(now, 0.8, 0, 0, 0.1, 0, 0)),
}
LATCHING_FAULTS = {
    "emergency stop": lambda s, now: (s.set_estop(True), s.set_estop(False)),
    "the valves: cable": lambda s, now: s.driver_error("cable"),
    "odometry jumped": lambda s, now: s.add_odometry(now, Odometry(now, 0.8, 0.2, 0, 1, 0, 0)),
    "odometry time ran backwards": lambda s, now: s.add_odometry(now, Odometry(now - 0.1, 0.7, 0, 0, 1, 0, 0)),
    "time ran backwards": lambda s, now: s.heartbeat(now - 5),
    "trained for 'maize'": lambda s, now: (s.set_detector("maize"), s.set_detector("soy")),
    "mode or the class map changed": lambda s, now: s.configure(Settings(mode="fallow", **NO_STOPS)),
    "real valves were connected": lambda s, now: s.set_valves(now, True, 25),
}


@pytest.mark.parametrize("reason", PASSING_FAULTS)
def test_a_passing_fault_closes_the_valves_at_once_and_clears_itself(reason):
    drive = spraying()
    PASSING_FAULTS[reason](drive.sprayer, drive.now)
    assert not drive.sprayer.plan(drive.now).windows
    assert drive.status().state == "paused" and reason in drive.status().reasons[0]
    drive.sprayer.set_inhibit(False)
    assert drive.go(0.1).command.windows
    assert [change.state for change in drive.sprayer.take_events().changes] == ["spraying", "paused", "spraying"]


@pytest.mark.parametrize("reason", LATCHING_FAULTS)
def test_a_latching_fault_holds_until_the_next_arm(reason):
    drive = spraying(**NO_STOPS)
    LATCHING_FAULTS[reason](drive.sprayer, drive.now)
    assert not any(drive.tick().windows for _ in range(20))
    assert drive.status().state == "latched" and reason in drive.status().reasons[0]
    assert drive.sprayer.arm(drive.now) == ""
    assert drive.go(0.5).command.windows


def test_a_failed_camera_closes_only_its_own_nozzles():
    drive = spraying(rig=rig_with(cameras=TWO_CAMERAS))
    drive.silent = {"left"}
    assert min(window.nozzle for window in drive.go(0.24).command.windows) > 12
    assert (drive.status().state, drive.status().reasons) == ("spraying", ("camera left: detections are stale",))


def test_in_a_tight_turn_the_inner_nozzles_close():
    drive = spraying()
    assert min(window.nozzle for window in drive.tick(0.4, yaw_rate=1).windows) > 6
    assert "in this turn" in drive.status().reasons[0]


def test_a_camera_waits_for_its_mount_from_tf():
    sprayer = Sprayer(rig_with(cameras={"camera": {}}), Settings())
    sprayer.set_lens("camera", LENS)
    assert "tf_static" in sprayer.status(1).reasons[-2]
    sprayer.set_mount("camera", Mount(x=0.8, y=0, z=1))
    assert sprayer.status(1).reasons[-1] == "camera camera: no detections yet"


def test_boxes_from_before_a_change_of_resolution_are_not_placed():
    drive = Drive().go(0.1)
    drive.sprayer.set_lens("camera", Lens.ideal(2200, 1200, 57.62))
    drive.sprayer.add_detections(drive.now, "camera", drive.now - 0.05, boxes([100, 100, 150, 150]))
    assert not drive.sprayer.plants()


@pytest.mark.parametrize("size", [(550, 300), (1100, 480), (2200, 1200)])
def test_images_of_another_size_than_camera_info_close_the_nozzles_and_empty_the_map(size):
    drive = spraying()
    drive.sprayer.set_image_size("camera", *size)
    assert not drive.go(0.1).command.windows and not drive.sprayer.plants()
    assert f"images are {size[0]}×{size[1]}, but camera_info is for 1100×600" in drive.status().reasons[0]
    drive.sprayer.set_image_size("camera", 1100, 600)
    assert drive.go(0.9).command.windows


def test_nozzles_close_where_they_would_exceed_the_labels_dose():
    drive = spraying(max_dose=500)  # 417 L/ha at 1 m/s
    assert drive.tick(0.84).windows and not drive.tick(0.83).windows
    assert drive.status().reasons == ("the dose is above max_dose below 0.83 m/s",)
    assert min(window.nozzle for window in drive.tick(0.9, yaw_rate=0.5).windows) > 8
    assert "max_dose is below the 119 L/ha" in refusal(crop="soy", max_dose=100)


STRICT = {
    "second_opinion": True,
    "crop_mask_threshold": 0.15,
    "crop": "soy",
    "require_heartbeat": True,
    "max_dose": 500,
    "leave_species": ["clover"],
}
LOOSER = {
    **{"require_heartbeat": False, "second_opinion": False, "max_dose": None, "leave_species": [], "confirmations": 1},
    **{"crop_margin": 0.01, "crop_mask_threshold": 0.4, "crop_box_threshold": 0.4, "spare_score": 0.9},
    **dict.fromkeys(["image_timeout", "odometry_timeout", "valves_timeout", "heartbeat_timeout", "odometry_jump"], 1),
}


@pytest.mark.parametrize("name", LOOSER)
def test_a_setting_may_be_tightened_while_armed_and_loosened_only_when_disarmed(name):
    drive = Drive(**STRICT)
    drive.silent = {"heartbeat"}
    looser = Settings(**STRICT | {name: LOOSER[name]})
    with pytest.raises(WeedError, match=f"'{name}' cannot change .* disarm first"):
        drive.sprayer.configure(looser)
    assert drive.go(0.04).status().reasons == ("no heartbeat",)
    drive.sprayer.disarm()
    drive.sprayer.configure(looser)
    assert drive.sprayer.arm(drive.now) == ""
    drive.sprayer.configure(Settings(**STRICT))
    assert drive.status().armed


def test_a_command_expires_within_100_ms():
    command = spraying().command
    assert command.open_nozzles(command.stamp + 0.07) and not command.open_nozzles(command.stamp + 0.081)


@pytest.mark.parametrize("seed", range(12))
def test_no_sequence_of_events_opens_a_valve_while_disarmed_or_faulted(seed):
    """The test keeps its own account of what forbids spraying, from the events alone."""
    dice = random.Random(seed)
    drive = Drive(require_heartbeat=True)
    sprayer = drive.sprayer
    armed, estop, inhibit, right_crop, speed = True, False, False, True, 3.0
    timeouts = {"camera": 0.2, "odometry": 0.15, "heartbeat": 0.2, "valves": 0.2}
    heard = dict.fromkeys(timeouts, drive.now)
    open_ticks = closed_ticks = 0
    for _ in range(600):
        event = dice.choice(
            ["none"] * 60 + ["arm", "mend"] * 12 + [*timeouts, *["disarm", "estop", "inhibit", "crop", "speed"]]
        )
        latching = dice.choice([""] * 200 + ["driver", "jump", "clock"])
        if event == "arm":
            sprayer.arm(drive.now)
            armed = armed or (not estop and right_crop and drive.now - heard["valves"] <= 0.2 + 1e-6)
        elif event == "mend":
            drive.silent, estop, inhibit, right_crop, speed = set(), False, False, True, 3.0
        elif event in timeouts:
            drive.silent.add(event)
        elif event == "disarm":
            sprayer.disarm()
        elif event == "speed":
            speed = dice.choice([-1.0, 0.0, 0.19, 3.6])
        estop, inhibit, right_crop = (
            estop or event == "estop",
            inhibit or event == "inhibit",
            right_crop and event != "crop",
        )
        sprayer.set_estop(estop)
        sprayer.set_inhibit(inhibit)
        sprayer.set_detector("soy" if right_crop else "maize")
        if "odometry" in drive.silent or drive.now - heard["odometry"] > 1.5 * TICK:
            latching = latching.replace("jump", "")
        if latching == "driver":
            sprayer.driver_error("lost")
        elif latching == "jump":
            drive.position += 0.3j
        elif latching == "clock":
            drive.now -= 1
            heard = dict.fromkeys(timeouts, -math.inf)
        armed = armed and not (latching or estop or event == "disarm") and right_crop

        first = math.floor(drive.position.real / 0.25)
        drive.plants = [Disc(0.25 * row, drive.position.imag, 0.12) for row in range(first, first + 6)]
        heard |= dict.fromkeys(set(timeouts) - drive.silent, drive.now)
        command = drive.tick(speed)
        stale = any(command.stamp - heard[source] > timeout + 1e-6 for source, timeout in timeouts.items())
        if not armed or inhibit or stale or (speed != 3.0 and "odometry" not in drive.silent):
            assert not command.windows
            assert sprayer.status(command.stamp).reasons
            closed_ticks += 1
        open_ticks += bool(command.windows)
    assert open_ticks > 50 and closed_ticks > 50
