"""The sprayer and valves processes at their ordinary work."""

import time

import numpy as np
import pytest
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from modbus_device import ModbusDevice
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from spraying_rig import CAMERA_X, NOZZLES, Drive, write_rig
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray
from weed_msgs.msg import ModelInfo, PlantMap, SprayCommand, ValveStatus

from weed_ros.environment import START_UP_FAILED
from weed_ros.messages import to_stamp
from weed_ros.qos import LATCHED

SPRAYER, VALVES = "weed_sprayer.sprayer_node", "weed_sprayer.valves_node"
TIMEOUTS = dict.fromkeys(["image_timeout", "odometry_timeout", "valves_timeout"], 2.0)


def sparse_weeds(near, far):
    """Every 0.3 m, before nozzles 2 and 22."""
    return [(0.3 * row, y, 0.015) for row in range(int(near / 0.3), int(far / 0.3) + 1) for y in (0.4, -0.4)]


def opened(statuses):
    return {nozzle for status in statuses for nozzle in status.switched_nozzle}


def test_two_cameras_one_mounted_by_tf_spray_their_weeds_and_report_them(graph):
    cameras = {"left": {"mount": {"x": CAMERA_X, "y": 0.6, "z": 1.0}}, "right": {}}
    rig = write_rig(graph.folder / "rig.yaml", cameras=cameras)
    settings = {"rig": rig, "crop": "soy", "cameras": ["left", "right"], **TIMEOUTS}
    sprayer = graph.start(SPRAYER, remaps={"/tf_static": "tf_static"}, **settings)
    graph.start(VALVES)
    valves, maps = graph.collect(ValveStatus, "valve_status"), graph.collect(PlantMap, "plant_map")
    markers = graph.collect(MarkerArray, "markers")
    classifier = graph.publisher(ModelInfo, "classifier_info", LATCHED)
    classifier.publish(ModelInfo(crop="soy", classes=["soy_plant", "grassy_weed"], crop_classes=["soy_plant"]))

    with Drive(graph, {"left": 0.6, "right": -0.5}, sparse_weeds) as drive:
        left, right = drive.cameras.values()
        left.species, left.species_name = graph.publisher(Detection2DArray, "left/species"), "grassy_weed"
        drive.arm()
        graph.until(lambda: opened(valves) and drive.says("does not join the odometry's 'base_link'"))
        assert opened(valves) == {2}

        looking_down = Quaternion(x=0.5**0.5, y=-(0.5**0.5), w=0.0)
        pose = Transform(translation=Vector3(x=CAMERA_X, y=-0.5, z=1.0), rotation=looking_down)
        link = TransformStamped(header=Header(frame_id="base_link"), child_frame_id=right.frame, transform=pose)
        graph.publisher(TFMessage, "tf_static", LATCHED).publish(TFMessage(transforms=[link]))
        graph.until(lambda: opened(valves) == {2, 22} and drive.status.weeds_sprayed)

        def sprayed_grass():
            return [plant for each in maps for plant in each.plants if plant.species and plant.state == "sprayed"]

        plant = graph.until(sprayed_grass)[0]
        assert (plant.species, plant.label, maps[-1].header.frame_id) == ("grassy_weed", "weed", "odom")
        assert (plant.x - 0.3 * round(plant.x / 0.3), plant.y) == pytest.approx((0, 0.4), abs=0.005)
        graph.until(lambda: {"weeds to spray", "nozzles closed"} <= {each.ns for each in markers[-1].markers})
        graph.until(lambda: float(graph.diagnosis("sprayer").get("right_rate_hz", 0)) > 0)

        right.silent = True
        graph.until(lambda: drive.says("camera right: detections are stale"))
        drive.wait_for_commands(1)
        start = len(drive.commands)
        graph.until(lambda: sum(len(command.nozzle) for command in drive.commands[start:]) > 10)
        assert {nozzle for command in drive.commands[start:] for nozzle in command.nozzle} == {2}
    assert sprayer.interrupt() == 0
    assert "the cameras allow" in sprayer.output and "Traceback" not in sprayer.output


def test_a_mask_that_arrives_after_its_boxes_spares_the_crop_and_reactivation_disarms(graph):
    graph.start(SPRAYER, crop="soy", **TIMEOUTS)
    graph.start(VALVES)
    with Drive(graph, plants=sparse_weeds) as drive:
        camera = drive.cameras[""]
        camera.masks = graph.publisher(Image, "crop_mask")
        camera.mask = np.repeat(np.array([[255, 0]], np.uint8), 32, axis=1).repeat(36, axis=0)
        drive.arm()
        left = graph.until(lambda: "near crop" in drive.status.left_reasons and drive.status.weeds_sprayed)
        start = len(drive.commands)
        graph.until(lambda: drive.status.weeds_sprayed > left + 1)
        assert {nozzle for command in drive.commands[start:] for nozzle in command.nozzle} == {22}

        assert "crop_margin" in graph.set_parameter("sprayer", "crop_margin", -1.0).reason
        assert graph.transition("sprayer", "deactivate") and graph.transition("sprayer", "activate")
        graph.until(lambda: drive.status.state == "disarmed")
        drive.arm()


def test_real_valves_are_not_armed_on_the_example_rig_an_uncalibrated_camera_or_no_watchdog(graph):
    with ModbusDevice() as device, Drive(graph) as drive:
        drive.cameras[""].focal = 0.0
        graph.start(SPRAYER, **TIMEOUTS)
        patient = {"reply_timeout": 5.0, "realtime_priority": 0}
        graph.start(VALVES, **device.settings(nozzle_count=NOZZLES, watchdog="none", **patient))
        graph.until(lambda: drive.says("allow_no_watchdog") and drive.says("knows 'soy'"))
        answer = drive.request_arm()
        assert not answer.success and not device.edges
        for cause in ("name the crop", "your own rig", "calibrated camera_info", "estop_topics", "allow_no_watchdog"):
            assert cause in answer.message


def test_real_valves_refuse_simulated_time(graph):
    with ModbusDevice() as device:
        valves = graph.start(VALVES, use_sim_time=True, **device.settings(nozzle_count=NOZZLES))
        assert valves.wait() == START_UP_FAILED
        assert valves.output.count("\n") == 1 and "use_sim_time" in valves.output and not device.registers


def test_cameras_that_are_not_the_rigs_stop_start_up(graph):
    sprayer = graph.start(SPRAYER, cameras=["front"])
    assert sprayer.wait() == START_UP_FAILED and "the rig's cameras are ['camera']" in sprayer.output


def test_recorded_switches_follow_a_slow_simulated_clock(graph):
    graph.start(VALVES, remaps={"/clock": "clock"}, use_sim_time=True, max_lifetime=2.0)
    clock, commands = graph.publisher(Clock, "clock"), graph.publisher(SprayCommand, "spray_command")
    statuses, started = graph.collect(ValveStatus, "valve_status"), time.monotonic()

    def tick():
        now = to_stamp(100 + (time.monotonic() - started) / 10)
        clock.publish(Clock(clock=now))
        return Header(stamp=now)

    graph.until(lambda: len(statuses) > 20 and commands.get_subscription_count(), tick, period=0.005)
    sent = time.monotonic()
    window = {"nozzle": [3], "open_at": [0.05], "close_at": [0.1]}
    commands.publish(SprayCommand(header=tick(), lifetime=1.0, nozzle_count=4, **window))
    graph.until(lambda: opened(statuses) == {3}, tick, period=0.005)
    assert time.monotonic() - sent > 0.2  # ten times as long as the command says, and never less on a busy machine
