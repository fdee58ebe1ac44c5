"""replay.launch.py from a colcon install, under ROS 2's own launch system."""

import re
from pathlib import Path

import pytest

launch_pytest = pytest.importorskip("launch_pytest", reason="ROS 2's launch packages are not installed")

from ament_index_python.packages import get_package_share_directory  # noqa: E402
from drive_bag import SPEED, START, drive, write_bag  # noqa: E402
from launch import LaunchDescription  # noqa: E402
from launch.actions import IncludeLaunchDescription  # noqa: E402
from launch_ros.actions import PushRosNamespace, SetRemap  # noqa: E402

from weed_tools.reports.job import SprayLog  # noqa: E402
from weed_tools.reports.job_summary import JobSummary  # noqa: E402


@launch_pytest.fixture
def replay_with_a_robots_parameters(tmp_path):
    """They name a valve driver that does not exist, so the launch gets on only if it never loads that."""
    (tmp_path / "robot.yaml").write_text("valves: {ros__parameters: {driver: 'robot:Valves', nozzle_count: 25}}")
    arguments = {
        "bag": write_bag(tmp_path / "bag", drive(fixes=True)),
        "params_file": tmp_path / "robot.yaml",
        "log_folder": tmp_path / "logs",
    }
    file = Path(get_package_share_directory("weed_detector"), "launch", "replay.launch.py")
    replay = IncludeLaunchDescription(
        str(file), launch_arguments=[(key, str(value)) for key, value in arguments.items()]
    )
    robot = [PushRosNamespace("robot"), SetRemap("spray_command", "/robot/spray_command")]
    return LaunchDescription([*robot, replay, launch_pytest.actions.ReadyToTest()])


@pytest.mark.launch(fixture=replay_with_a_robots_parameters)
def test_a_bag_is_sprayed_by_the_live_nodes_with_recording_valves(graph, tmp_path):
    def finished_logs():
        return [file for file in tmp_path.glob("logs/*.jsonl") if b'"end"' in file.read_bytes()]

    graph.until(lambda: list(tmp_path.glob("logs/*.jsonl")))
    topics = [name for name, _ in graph.node.get_topic_names_and_types()]
    commands = [name for name in topics if name.endswith("spray_command")]
    assert commands and all(re.fullmatch(r"/replay_\w+/spray_command", name) for name in commands)
    summary = JobSummary(SprayLog(graph.until(finished_logs)[0]))
    assert summary.sprayed >= 5 and len(summary.job.fixes) >= 5
    dry_run, unfamiliar = summary.warnings()  # `soy` does not know the bag's generated field
    assert dry_run == "This was a dry run: no real valves were switched." and "on unfamiliar ground" in unfamiliar


def test_ros2_launch_plays_every_frame_and_ends_with_the_bag(graph, tmp_path):
    bag = write_bag(tmp_path / "bag", drive(encoding="bayer_rggb8", odometry=False, info=False), "sqlite3")
    launch = graph.run("ros2", "launch", "weed_detector", "replay.launch.py", f"bag:={bag}", f"speed:={SPEED}")
    assert launch.wait() == 0
    assert re.search(r"played 60 frames, of which 60 gave detections; [1-9]\d* weeds sprayed", launch.output)
    assert "Traceback" not in launch.output


def test_a_looped_bag_with_a_pause_and_a_bad_frame_is_played_to_its_end_and_doses_no_ground_twice(graph, tmp_path):
    laps = [drive(2.0), drive(2.0), drive(2.0, start=START + 10**11)]
    rows = [(topic, time + lap * 3 * 10**9, message) for lap, rows in enumerate(laps) for topic, time, message in rows]
    next(message for topic, _, message in rows[50:] if "image" in topic).data = b"no picture"
    arguments = [f"bag:={write_bag(tmp_path / 'bag', rows)}", f"log_folder:={tmp_path}"]
    launch = graph.run("ros2", "launch", "weed_detector", "replay.launch.py", *arguments)
    assert launch.wait() == 0
    assert "played 120 frames, of which 119 gave detections" in launch.output
    plants = SprayLog(next(tmp_path.glob("*.jsonl"))).plants
    assert set(plants["stretch"][plants["label"] == "weed"]) == {0, 1, 2}
    assert "repeat" in plants["reason"][plants["stretch"] == 2]


def test_a_bag_without_images_starts_no_node_and_says_what_it_holds(graph, tmp_path):
    bag = write_bag(tmp_path / "bag", [row for row in drive(0.1) if "image" not in row[0]])
    launch = graph.run("ros2", "launch", "weed_detector", "replay.launch.py", f"bag:={bag}")
    assert launch.wait() != 0
    assert "has no camera images" in launch.output and "process started" not in launch.output
