"""One planted fault for each of the doctor's checks."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import yaml
from camera_frames import encode, painted_ground
from modbus_device import ModbusDevice
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image
from sprayer_drive import NO_STOPS
from weed_msgs.msg import ValveStatus

from weed_bringup.pipeline import Pipeline
from weed_core.engines.choice import cuda_obstacle
from weed_ros.messages import to_stamp
from weed_sprayer.geometry.rig import example_rig_path
from weed_tools.doctor.examination import examine
from weed_tools.doctor.setup import Setup, check_models
from weed_tools.doctor.survey import TopicSurvey
from weed_tools.doctor.valves import check_valves
from weed_tools.listening import tool_node

GROUND = painted_ground(160, 96, plants=1)
K = [150.0, 0.0, 80.0, 0.0, 150.0, 48.0, 0.0, 0.0, 1.0]


class Camera:
    def __init__(self, graph, name, qos=10, pixels=None, encoding="bgr8", clock=time.time, k=K, width=160):
        self.images = graph.publisher(Image, f"{name}/image_raw", qos)
        self.infos = graph.publisher(CameraInfo, f"{name}/camera_info")
        self.pixels, self.encoding, self.clock, self.count = pixels, encoding, clock, 0
        self.info = CameraInfo(width=width, height=96, k=k)
        self.info.header.frame_id = name

    def send(self):
        self.count += 1
        pixels = np.roll(GROUND, self.count, 0) if self.pixels is None else self.pixels
        image = encode(pixels, stamp=to_stamp(self.clock()))
        image.encoding = self.encoding
        self.images.publish(image)
        self.infos.publish(self.info)


def pipeline_for(graph, folder, cameras, valves=None, **sprayer):
    rig = yaml.safe_load(example_rig_path().read_text())
    rig |= {
        "example": False,
        "cameras": {name: {} if name == "unmounted" else rig["cameras"]["camera"] for name in cameras},
    }
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig))
    sprayer = NO_STOPS | {"crop_height": 0.0} | sprayer
    sprayer |= {"rig": str(folder / "rig.yaml"), "cameras": list(cameras), "image_timeout": 5, "odometry_timeout": 2}
    return Pipeline(namespace=graph.namespace, device="cpu", overrides={"sprayer": sprayer, "valves": valves or {}})


def examine_while_publishing(graph, pipeline, cameras, twist=1.0):
    publisher = graph.publisher(Odometry, "odom")
    started = time.time()

    def publish():
        now, odometry = time.time(), Odometry(child_frame_id="base_link")
        odometry.header.stamp = to_stamp(now)
        odometry.pose.pose.position.x, odometry.twist.twist.linear.x = now - started, twist
        publisher.publish(odometry)
        for camera in cameras:
            camera.send()

    with ThreadPoolExecutor(1) as pool:
        findings = pool.submit(list, examine(pipeline, seconds=50))
        graph.until(findings.done, publish)
    return findings.result()


def complaints(findings):
    assert all(finding.fix for finding in findings if finding.verdict != "ok")
    return [f"{finding.verdict} {finding.check}: {finding.text}" for finding in findings if finding.verdict != "ok"]


def assert_named(findings, *expected):
    lines = complaints(findings)
    for start, cause in expected:
        assert any(line.startswith(start) and cause in line for line in lines), (start, cause, lines)


def test_a_sound_robot_passes_and_no_valve_opens(graph, tmp_path):
    with ModbusDevice() as device:
        pipeline = pipeline_for(
            graph, tmp_path, ["left"], device.settings(nozzle_count=25, reply_timeout=5), crop="soy"
        )
        findings = examine_while_publishing(graph, pipeline, [Camera(graph, "left")])
    assert not [finding for finding in findings if finding.verdict == "FAIL"]
    checks = "parameters model engine crop transport topics qos images stamps calibration odometry valves"
    assert [finding.check for finding in findings] == checks.split()
    assert findings[-1].verdict == "ok" and not device.edges


def test_faults_in_what_is_published_are_named(graph, tmp_path):
    faults = {
        "best_effort": {"qos": qos_profile_sensor_data},
        "dark": {"pixels": GROUND // 50},
        "stuck": {"pixels": GROUND},
        "depth": {"encoding": "16UC1"},
        "unstamped": {"clock": lambda: 0},
        "early": {"clock": lambda: time.time() + 100},
        "late": {"clock": lambda: time.time() - 100},
        "raw": {"k": [0.0] * 9},
        "resized": {"width": 320},
        "unmounted": {},
    }
    cameras = [Camera(graph, name, **fault) for name, fault in faults.items()]
    graph.collect(Image, "best_effort/image_raw")
    findings = examine_while_publishing(graph, pipeline_for(graph, tmp_path, faults, crop="maize"), cameras, twist=0.2)
    assert_named(
        findings,
        ("FAIL crop", "the crop is 'maize', but the detector was trained for 'soy'"),
        ("warn qos", "best_effort/image_raw is best effort, so test, which asks for reliable, hears nothing"),
        ("FAIL images", "dark/image_raw is black"),
        ("FAIL images", "stuck/image_raw repeats frames"),
        ("FAIL images", "depth/image_raw: 16UC1 is a depth image"),
        ("FAIL stamps", "unstamped/image_raw: stamp is zero"),
        ("FAIL stamps", "early/image_raw: stamp is in the future"),
        ("FAIL stamps", "late/image_raw: stamps lag by"),
        ("FAIL calibration", "raw/camera_info is not calibrated"),
        ("FAIL calibration", "resized/camera_info is for 320x96, but the images are 160x96"),
        ("FAIL calibration", "does not join the odometry's 'base_link' to 'unmounted'"),
        ("FAIL odometry", "the pose moves at 1.00 m/s, but the twist says 0.20 m/s"),
        ("warn valves", "switches nothing"),
    )


def test_silent_topics_are_named(graph, tmp_path):
    pipeline = pipeline_for(graph, tmp_path, ["left"])
    assert_named(
        list(examine(pipeline, seconds=0.1)),
        ("FAIL topics", "left/image_raw: nobody publishes it"),
        ("FAIL calibration", "left/camera_info: nobody publishes it"),
        ("FAIL odometry", "odom: nobody publishes it"),
    )
    assert_named(list(examine(replace(pipeline, use_sim_time=True), seconds=0.1)), ("FAIL stamps", "/clock is silent"))


def test_faults_in_the_set_up_are_named(tmp_path):
    wrong = Pipeline(overrides={"detector": {"threshold": 30}})
    assert_named(list(examine(wrong, 1)), ("FAIL parameters", "'threshold' cannot be 30"))
    assert_named(list(check_models(Setup(Pipeline(model=str(tmp_path))))), ("FAIL model", "has no detector"))


@pytest.mark.skipif(cuda_obstacle() is None, reason="CUDA works here")
def test_cuda_where_there_is_none_is_named():
    assert_named(list(check_models(Setup(Pipeline(device="cuda")))), ("FAIL engine", "'cuda' was asked for"))


def test_faults_of_the_valves_are_named(graph, tmp_path):
    def judge(valves, **sprayer):
        setup = Setup(pipeline_for(graph, tmp_path, ["left"], valves, **sprayer))
        with tool_node("doctor", setup.ros_arguments) as node:
            heard = TopicSurvey(node, setup)
            heard.listen(0.1)
            return [check_valves(setup, heard)]

    with ModbusDevice() as device:
        wired = device.settings(nozzle_count=25, reply_timeout=5)
        assert_named(judge(wired | {"nozzle_count": 8}), ("FAIL valves", "8 are wired, but the rig has 25"))
        assert_named(judge(wired | {"watchdog": "pulses"}), ("FAIL valves", "pulse_byte"))
        assert_named(judge({"driver": "gpio", "outputs": list(range(2, 27))}), ("FAIL valves", "needs active_low"))
        assert_named(judge(wired, inhibit_topics=[]), ("FAIL valves", "need inhibit_topics"))
        assert_named(judge(wired | {"watchdog": "none"}), ("FAIL valves", "nothing closes the valves"))
        device.refusing = True
        assert_named(judge(wired), ("FAIL valves", str(device.port)))


def test_a_running_valves_node_is_asked_and_its_device_left_alone(graph, tmp_path):
    statuses = graph.publisher(ValveStatus, "valve_status")
    graph.node.create_timer(0.05, lambda: statuses.publish(ValveStatus(reason="the cable is cut")))
    with ModbusDevice(on=[3]) as device:
        pipeline = pipeline_for(graph, tmp_path, ["left"], device.settings(nozzle_count=25))
        findings = examine_while_publishing(graph, pipeline, [Camera(graph, "left")])
    assert_named(findings, ("FAIL valves", "not ready: the cable is cut"))
    assert not device.edges


def test_a_broken_install_is_named_and_the_command_fails(graph, tmp_path):
    (tmp_path / "vision_msgs").mkdir()
    (tmp_path / "vision_msgs/__init__.py").write_text("raise ImportError('built for another Python')")
    doctor = graph.run(sys.executable, "-m", "weed_tools.cli", "doctor", env={"PYTHONPATH": str(tmp_path)})
    assert doctor.wait() == 1
    assert "FAIL  install      cannot use vision_msgs.msg (built for another Python)" in doctor.output
    assert "fix: source your workspace" in doctor.output
