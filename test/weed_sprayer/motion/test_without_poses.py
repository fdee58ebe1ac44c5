"""Real nodes and the spray log, with a velocity or the camera in place of odometry."""

import sys
from types import SimpleNamespace

import pytest
from field_drive import SPEED, Drive, write_parameters
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import NavSatFix
from sprayer_drive import Drive as Walk
from weed_msgs.msg import PlantMap

from weed_ros.messages import to_stamp
from weed_sprayer.readings import read_fix
from weed_sprayer.spray_log.recorder import Recorder
from weed_tools.reports.georeference import Georeference
from weed_tools.reports.job import SprayLog

METRE = 1 / 111_319.5  # degrees of longitude on the equator


@pytest.mark.parametrize("motion", ["camera", "twist"])
def test_the_nodes_spray_by_the_camera_alone_or_with_a_slipping_wheel(graph, tmp_path, motion):
    options = "--namespace", graph.namespace, "--params-file", write_parameters(tmp_path / "field.yaml")
    supervisor = graph.run(
        sys.executable, "-m", "weed_tools.cli", "run", *options, "--motion", motion, "--odom", "wheel"
    )
    drive, maps = Drive(graph, odom="unheard"), graph.collect(PlantMap, "plant_map")
    wheel = graph.publisher(TwistStamped, "wheel")

    def publish_speed(odometry):
        twist = TwistStamped(header=odometry.header)
        twist.twist.linear.x = 1.1 * SPEED
        wheel.publish(twist)

    drive.odometry = SimpleNamespace(publish=publish_speed)
    drive.spray()
    graph.until(lambda: maps and abs(drive.statuses[-1].speed - SPEED) < 0.02)
    if motion == "twist":
        graph.until(lambda: abs(drive.statuses[-1].slip - 0.1) < 0.02)
    assert maps[-1].header.frame_id == "sprayer_odom"
    assert supervisor.interrupt() == 0 and "Traceback" not in supervisor.output


def test_fixes_place_a_job_that_went_by_the_camera_alone(tmp_path):
    walk = Walk(follows=True, motion="camera")
    sprayer = walk.sprayer
    recorder = Recorder(tmp_path / "log", "field", walk.rig, sprayer.settings, sprayer.motion)
    for _ in range(60):
        fix = NavSatFix(latitude=0.0, longitude=10 - walk.position.real * METRE)
        fix.header.stamp, fix.status.status = to_stamp(walk.now), 0
        walk.tick(3.0)
        recorder.add_events(walk.now, sprayer.take_events())
        recorder.add_fix(read_fix(fix))
    recorder.close(walk.now, walk.status(), hardware=False)
    log = SprayLog(tmp_path / "log")
    end = Georeference(log.fixes).locate(log.statuses)[-1]
    assert (end - 10) / METRE == pytest.approx(-3.54, abs=0.02)
