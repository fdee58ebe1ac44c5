"""Every fault, through the real sprayer and valves processes to the coils of a Modbus server.

The timeouts are long, so that a busy machine is no fault. bench/fail_closed.py times the defaults.
"""

import os
import signal
import time
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from camera_frames import painted_ground
from modbus_device import PATIENT, ModbusDevice
from rclpy.qos import qos_profile_sensor_data
from ros_graph import Graph
from sensor_msgs.msg import Image
from sprayer_drive import NO_STOPS
from spraying_rig import HEIGHT, NOZZLES, WIDTH, Drive, changed, write_rig
from std_msgs.msg import Bool, Header, String
from weed_msgs.msg import ModelInfo, ValveStatus

from weed_ros.messages import image_message, to_stamp
from weed_ros.qos import LATCHED
from weed_sprayer.ros.image_size import RESTART

TIMEOUTS = dict.fromkeys(["image_timeout", "odometry_timeout", "valves_timeout", "heartbeat_timeout"], 0.6) | NO_STOPS
TIMEOUTS["crop_height"] = 0.0


@pytest.fixture(scope="module")
def machine(ros, tmp_path_factory):
    folder = tmp_path_factory.mktemp("machine")
    with ModbusDevice("wago") as device, Graph(f"/fail_closed_{os.getpid()}", folder) as graph, Drive(graph) as drive:
        rig = write_rig(folder / "rig.yaml")
        starters = {
            "valves": lambda: graph.start(
                "weed_sprayer.valves_node", **device.settings(nozzle_count=NOZZLES, **PATIENT)
            ),
            "sprayer": lambda: graph.start(
                "weed_sprayer.sprayer_node", rig=rig, crop="soy", require_heartbeat=True, **TIMEOUTS
            ),
        }
        children = {name: start() for name, start in starters.items()}
        yield SimpleNamespace(graph=graph, drive=drive, device=device, starters=starters, children=children)


@pytest.fixture
def spraying(machine):
    machine.drive.arm()
    machine.graph.until(lambda: machine.device.on)
    return machine


def closes(machine, reason, state):
    machine.graph.until(lambda: machine.drive.says(reason) and machine.drive.status.state == state)
    machine.graph.until(lambda: not machine.drive.commands[-1].nozzle and not machine.device.on)
    assert not any(command.nozzle for command in machine.drive.wait_for_commands(8))
    machine.graph.until(lambda: not machine.device.on)


def resumes(machine):
    machine.graph.until(lambda: machine.drive.status.state == "spraying" and machine.device.on)


@contextmanager
def publishing(graph, message_type, topic, qos):
    publisher = graph.publisher(message_type, topic, qos)
    try:
        graph.until(publisher.get_subscription_count)
        yield publisher
    finally:
        graph.node.destroy_publisher(publisher)


@pytest.mark.parametrize(
    ("part", "name", "value", "reason"),
    [
        ("camera", "silent", True, "detections are stale"),
        ("camera", "stamp_error", -5.0, "old"),
        ("camera", "stamp_error", 5.0, "in the future"),
        ("drive", "odometry_on", False, "odometry is stale"),
        ("drive", "orientation_valid", False, "orientation is all zero"),
        ("drive", "speed", 0.1, "speed is outside"),
        ("drive", "heartbeat_on", False, "no heartbeat"),
    ],
)
def test_a_passing_fault_closes_the_coils_and_clears_itself(spraying, part, name, value, reason):
    with changed(spraying.drive.cameras[""] if part == "camera" else spraying.drive, name, value):
        closes(spraying, reason, "paused")
    resumes(spraying)


def test_detections_of_a_faulty_image_are_not_sprayed(spraying):
    with publishing(spraying.graph, String, "image_fault", LATCHED) as fault:
        fault.publish(String(data="frozen"))
        closes(spraying, "frozen", "paused")
        fault.publish(String())
        resumes(spraying)


@pytest.mark.parametrize("qos", [10, qos_profile_sensor_data, LATCHED], ids=["reliable", "best effort", "latched"])
def test_inhibit_is_heard_whatever_its_qos(spraying, qos):
    graph, drive = spraying.graph, spraying.drive
    with publishing(graph, Bool, "inhibit", qos) as inhibit:
        graph.until(lambda: drive.says("inhibited"), lambda: inhibit.publish(Bool(data=True)))
        closes(spraying, "inhibited", "paused")
        graph.until(lambda: not drive.says("inhibited"), lambda: inhibit.publish(Bool(data=False)))
        resumes(spraying)


def test_a_shared_topic_is_a_fault_on_which_no_false_releases_a_true(spraying):
    graph, drive = spraying.graph, spraying.drive
    with publishing(graph, Bool, "inhibit", LATCHED) as boom:
        with publishing(graph, Bool, "inhibit", LATCHED) as pressure:
            closes(spraying, "inhibit has several publishers", "paused")
            boom.publish(Bool(data=True))
            graph.until(lambda: drive.says("inhibited"))
            pressure.publish(Bool(data=False))
            drive.wait_for_commands(15)
        graph.until(lambda: not drive.says("several publishers"))
        closes(spraying, "inhibited", "paused")
        boom.publish(Bool(data=False))
        resumes(spraying)


def test_the_emergency_stop_latches_and_refuses_arming_while_pressed(spraying):
    with publishing(spraying.graph, Bool, "estop", LATCHED) as estop:
        estop.publish(Bool(data=True))
        closes(spraying, "emergency stop", "latched")
        assert "emergency stop is pressed" in spraying.drive.request_arm().message
        estop.publish(Bool(data=False))
        closes(spraying, "emergency stop", "latched")
        spraying.drive.arm()
        resumes(spraying)


def test_disarming_closes_the_coils(spraying):
    assert spraying.drive.request_arm(False).success
    closes(spraying, "disarmed", "disarmed")


def test_an_odometry_jump_latches(spraying):
    with changed(spraying.drive, "odometry_on", False):
        spraying.drive.travelled += 20
    closes(spraying, "jumped", "latched")


def test_time_running_backwards_latches(spraying):
    with changed(spraying.drive, "odometry_stamp_error", -10.0):
        spraying.graph.until(lambda: spraying.drive.says("backwards"))
    closes(spraying, "backwards", "latched")


def test_a_detector_that_restarts_with_another_crop_latches(spraying):
    spraying.drive.announcer.publish(ModelInfo(crop="maize"))
    closes(spraying, "trained for 'maize'", "latched")
    assert not spraying.drive.request_arm().success
    spraying.drive.announcer.publish(ModelInfo(crop="soy"))


def test_a_detector_that_restarts_for_the_same_crop_latches_too(spraying):
    spraying.drive.announcer.publish(ModelInfo(header=Header(stamp=to_stamp(5.0)), crop="soy"))
    closes(spraying, "the detector restarted", "latched")


def test_another_detectors_images_are_held_against_camera_info_whenever_its_frames_start(spraying):
    graph, drive = spraying.graph, spraying.drive
    images = graph.publisher(Image, "image_raw", 1)
    for shrink in (2, 1):
        with changed(drive.cameras[""], "silent", True):
            end = time.monotonic() + 2 * RESTART
            graph.until(lambda end=end: time.monotonic() > end)
        image = image_message(np.zeros((HEIGHT // shrink, WIDTH // shrink), np.uint8), Header())
        wrong = shrink > 1
        graph.until(lambda wrong=wrong: drive.says("432×243") == wrong, partial(images.publish, image))
        # The first frame may reach the sprayer after that image, and make it ask for another.
        graph.until(lambda: not images.get_subscription_count(), partial(images.publish, image))
    resumes(spraying)


def test_a_detector_that_announces_nothing_cannot_use_its_forerunners_word(spraying):
    spraying.graph.node.destroy_publisher(spraying.drive.announcer)
    closes(spraying, "announced no crop", "latched")
    spraying.drive.announcer = spraying.graph.publisher(ModelInfo, "detector_info", LATCHED)
    spraying.drive.announcer.publish(ModelInfo(crop="soy"))


@pytest.mark.parametrize(("fault", "reason"), [("refusing", "device failure"), ("cut", "no reply")])
def test_a_failing_device_or_cut_cable_latches_after_the_watchdog_has_closed(spraying, fault, reason):
    with changed(spraying.device, fault, True):
        closes(spraying, reason, "latched")
    spraying.graph.until(lambda: not any(why.startswith("valves:") for why in spraying.drive.status.reasons))
    closes(spraying, "the valves: ", "latched")


def test_a_second_sprayer_closes_the_coils_and_latches_the_first(spraying):
    graph, remaps = spraying.graph, {"__node": "twin", "arm": "twin_arm", "sprayer_status": "twin_status"}
    twin = graph.start("weed_sprayer.sprayer_node", remaps, spray_log=False)
    closes(spraying, "more than one sender", "latched")
    twin.close()


def test_the_coils_close_while_the_sprayer_is_frozen(spraying):
    process = spraying.children["sprayer"].process
    process.send_signal(signal.SIGSTOP)
    try:
        spraying.graph.until(lambda: not spraying.device.on)
    finally:
        process.send_signal(signal.SIGCONT)
    resumes(spraying)


def test_a_killed_sprayer_closes_the_coils_and_comes_back_disarmed(spraying):
    timeouts = spraying.device.timeouts
    spraying.children["sprayer"].process.kill()
    spraying.graph.until(lambda: not spraying.device.on)
    assert spraying.device.timeouts == timeouts
    spraying.children["sprayer"] = spraying.starters["sprayer"]()
    closes(spraying, "disarmed", "disarmed")


def test_killed_valves_are_closed_by_the_device_and_their_return_latches(spraying):
    timeouts = spraying.device.timeouts
    spraying.children["valves"].process.kill()
    spraying.graph.until(lambda: spraying.device.timeouts > timeouts)
    closes(spraying, "valves node is silent", "paused")
    spraying.children["valves"] = spraying.starters["valves"]()
    closes(spraying, "restarted", "latched")


def test_ctrl_c_closes_the_coils_without_the_watchdog(spraying):
    assert spraying.children["valves"].interrupt() == 0
    last_open = max(index for index, edge in enumerate(spraying.device.edges) if edge.on)
    assert not spraying.device.on
    assert not any(edge.by_watchdog for edge in spraying.device.edges[last_open:])
    spraying.children["valves"] = spraying.starters["valves"]()


class RecordedValves:
    """Painted ground is no ground for real valves."""

    def __init__(self, graph):
        self._statuses = graph.collect(ValveStatus, "valve_status")

    @property
    def on(self):
        return bool(self._statuses) and any(self._statuses[-1].open)


def test_a_blind_frozen_resized_or_killed_perception_process_closes_the_valves(graph):
    frame = painted_ground(WIDTH, HEIGHT, plants=40)
    with Drive(graph, real_detector=True) as drive:
        perception = graph.start("weed_bringup.perception", detector={"device": "cpu", "threshold": 0.05}).process
        graph.start("weed_sprayer.valves_node", max_command_age=2.0)
        graph.start("weed_sprayer.sprayer_node", rig=write_rig(graph.folder / "rig.yaml"), mode="fallow", **TIMEOUTS)
        camera, machine = drive.cameras[""], SimpleNamespace(graph=graph, drive=drive, device=RecordedValves(graph))
        camera.show(graph, frame)
        drive.arm()
        rolling = camera.picture
        pictures = {"black": lambda _: frame * 0, "frozen": lambda _: frame, "432×243": lambda x: rolling(x)[::2, ::2]}
        for reason, picture in pictures.items():
            resumes(machine)
            with changed(camera, "picture", picture):
                closes(machine, reason, "paused")
        for node, name, value in (
            ("detector", "threshold", 0.01),
            ("classifier", "looks", 0),
            ("sprayer", "crop_margin", 0),
        ):
            assert "disarm first" in graph.set_parameter(node, name, value).reason
        assert graph.set_parameter("detector", "crop_threshold", 0.04).successful
        for number in (signal.SIGSTOP, signal.SIGKILL):
            perception.send_signal(signal.SIGCONT)
            resumes(machine)
            perception.send_signal(number)
            closes(machine, "detections are stale", "paused")
