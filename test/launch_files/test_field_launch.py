"""field.launch.py from a colcon install, under ROS 2's own launch system."""

import os
from pathlib import Path

import pytest

launch_pytest = pytest.importorskip("launch_pytest", reason="ROS 2's launch packages are not installed")

from ament_index_python.packages import get_package_share_directory  # noqa: E402
from cab_client import first  # noqa: E402
from cab_page import printed_link  # noqa: E402
from field_drive import Drive, alive, children, write_parameters  # noqa: E402
from launch import LaunchDescription  # noqa: E402
from launch.actions import GroupAction, IncludeLaunchDescription  # noqa: E402
from launch_ros.actions import PushRosNamespace  # noqa: E402
from spraying_rig import Drive as OtherDetector  # noqa: E402


def ros2_launch(graph, **arguments):
    pairs = [f"{name}:={value}" for name, value in {"namespace": graph.namespace, **arguments}.items()]
    return graph.run("ros2", "launch", "weed_detector", "field.launch.py", *pairs)


@launch_pytest.fixture
def included_in_a_robots_launch_file(graph, tmp_path):
    file = Path(get_package_share_directory("weed_detector"), "launch", "field.launch.py")
    arguments = {"params_file": str(write_parameters(tmp_path / "field.yaml"))}
    field = IncludeLaunchDescription(str(file), launch_arguments=arguments.items())
    return LaunchDescription(
        [GroupAction([PushRosNamespace(graph.namespace), field]), launch_pytest.actions.ReadyToTest()]
    )


@pytest.mark.launch(fixture=included_in_a_robots_launch_file)
def test_images_become_detections_and_spray_commands(graph):
    drive = Drive(graph)
    drive.spray()
    assert not drive.crash_the_sprayer(os.getpid()).armed


def test_ros2_launch_takes_its_arguments_and_ctrl_c_leaves_nothing(graph, tmp_path):
    parameters = write_parameters(tmp_path / "field.yaml")
    launch = ros2_launch(graph, params_file=parameters, model="soy", device="cpu", image="cam/raw", odom="wheels")
    Drive(graph, "cam/raw", "cam/camera_info", "wheels").spray()
    nodes = children(launch.process.pid)
    assert len(nodes) == 3
    assert launch.interrupt() == 0
    assert not any(map(alive, nodes)) and "Traceback" not in launch.output


def test_the_cab_page_shows_a_sprayer_that_another_detector_feeds(graph, tmp_path):
    launch = ros2_launch(graph, params_file=write_parameters(tmp_path / "field.yaml"), cab=0, detector="none")
    link = printed_link(launch)
    with OtherDetector(graph) as drive:
        drive.arm()
        first(link, "controls", lambda state: state["valves"] and any(state["valves"]["open"]))
    nodes = children(launch.process.pid)
    assert len(nodes) == 3 and not any("perception" in command for command in nodes.values())
    assert launch.interrupt() == 0
    assert not any(map(alive, nodes)) and "Traceback" not in launch.output


@pytest.mark.parametrize(
    ("argument", "cause"),
    [({"model": "nowhere"}, "model 'nowhere' is neither"), ({"device": "tpu"}, "cannot be 'tpu'")],
)
def test_a_bad_argument_ends_the_launch_naming_the_cause(graph, argument, cause):
    launch = ros2_launch(graph, **argument)
    assert launch.wait() != 0
    assert cause in launch.output and "Traceback" not in launch.output
