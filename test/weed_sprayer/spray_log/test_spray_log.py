import json
import os
import resource
import threading

import pytest
from sensor_msgs.msg import NavSatFix
from spraying_rig import Drive
from waiting import eventually

from weed_core.errors import WeedError
from weed_ros.messages import to_stamp
from weed_sprayer.geometry.rig import load_rig
from weed_sprayer.motion.estimate import MotionEstimate
from weed_sprayer.motion.odometry import Odometry
from weed_sprayer.readings import read_fix
from weed_sprayer.records import Events, StateChange
from weed_sprayer.settings import Settings
from weed_sprayer.spray_log import log_file
from weed_sprayer.spray_log.log_file import LogFile, check_folder
from weed_sprayer.spray_log.recorder import Recorder
from weed_tools.reports.job import SprayLog


def test_a_disk_that_hangs_holds_up_no_caller_and_the_loss_is_recorded(tmp_path, monkeypatch):
    hanging, released = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: hanging.set() or released.wait(60))
    monkeypatch.setattr(log_file, "MAX_BACKLOG", 10)
    log = LogFile(tmp_path / "log")
    log.put({"n": 0})
    assert hanging.wait(60)
    for number in range(1, 25):
        log.put({"n": number})
    released.set()
    log.close()
    records = [json.loads(line) for line in log.path.read_text().splitlines()]
    assert records == [*({"n": number} for number in range(10)), {"type": "gap", "records": 15}]


def test_an_existing_log_is_never_overwritten(tmp_path):
    (tmp_path / "log").write_text("a job")
    log = LogFile(tmp_path / "log")
    log.put({})
    log.close()
    assert "File exists" in log.problem and log.path.read_text() == "a job"


def test_a_folder_that_cannot_be_made_stops_start_up(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(WeedError, match=r"cannot write the spray log .* set log_folder"):
        check_folder(tmp_path / "file" / "logs")


@pytest.mark.parametrize(("status", "logged"), [(-2, 0), (-1, 0), (0, 1), (2, 1)])
def test_a_position_is_logged_only_if_the_receiver_calls_it_a_fix(tmp_path, status, logged):
    odometry = MotionEstimate(load_rig(), Settings())
    odometry.add_odometry(9, Odometry(9, 0, 0, 0, 1, 0, 0))
    recorder = Recorder(tmp_path / "log", "field", load_rig(), Settings(), odometry)
    recorder.add_events(9, Events(changes=[StateChange(9, "spraying", ())]))
    fix = NavSatFix(latitude=45.0, longitude=7.0)
    fix.header.stamp, fix.status.status = to_stamp(9), status
    recorder.add_fix(read_fix(fix))
    recorder.file.close()
    assert recorder.path.read_text().count('"fix"') == logged


def test_the_node_sprays_on_through_a_full_disk_and_its_log_survives_that_and_a_kill(graph, tmp_path):
    folder = tmp_path / "logs"
    patient = dict.fromkeys(("image_timeout", "odometry_timeout", "valves_timeout"), 2.0)
    sprayer = graph.start("weed_sprayer.sprayer_node", crop="soy", log_folder=str(folder), **patient).process
    graph.start("weed_sprayer.valves_node")
    fixes = graph.publisher(NavSatFix, "fix")

    def send_fix():
        fix = NavSatFix(latitude=45.0, longitude=7.0)
        fix.status.status = 0
        fix.header.stamp = to_stamp(graph.node.get_clock().now().nanoseconds * 1e-9)
        fixes.publish(fix)

    def logged(kind):
        return sum(file.read_bytes().count(f'"{kind}"'.encode()) for file in folder.iterdir())

    with Drive(graph) as drive:
        graph.until(lambda: drive.status.state == "disarmed")
        assert not list(folder.iterdir())
        drive.arm()
        graph.until(lambda: logged("pulse") and logged("fix"), send_fix)
        (path,) = folder.iterdir()
        # The kernel now takes part of a line, and then refuses.
        limits = resource.prlimit(sprayer.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(sprayer.pid, resource.RLIMIT_FSIZE, (path.stat().st_size + 77, limits[1]))
        graph.until(lambda: drive.says("cannot write the spray log"))
        before = drive.status.weeds_sprayed
        graph.until(lambda: drive.status.weeds_sprayed > before + 5)
        resource.prlimit(sprayer.pid, resource.RLIMIT_FSIZE, limits)
        sprayed = drive.status.weeds_sprayed
        graph.until(lambda: not drive.says("spray log") and logged("sprayed") >= sprayed)
        sprayer.kill()
        eventually(lambda: sprayer.poll() is not None)

    job = SprayLog(path)
    ids = job.plants["id"][job.plants["state"] == "sprayed"]
    assert len(set(ids)) == len(ids) >= sprayed
    assert not job.finished and not job.lost_records and job.damaged_lines == (not path.read_bytes().endswith(b"\n"))
