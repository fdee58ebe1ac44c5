"""Plays a bag through the live nodes, in a private namespace and with recording valves. It needs no rosbag2."""

import json
import sys

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, GroupAction, OpaqueFunction, Shutdown

from weed_bringup.launching import launch_actions
from weed_bringup.pipeline import parse_remaps, ros_arguments
from weed_core.errors import WeedError
from weed_tools.bags import Bag
from weed_tools.replay.bag_player import LAUNCH_OPTION
from weed_tools.replay.dry_run import dry_run
from weed_tools.replay.recording import Recording, named_topics

ARGUMENTS = {
    "params_file": "Parameter file, whose valve driver is ignored. Default: the shipped config/field.yaml",
    "namespace": "The namespace whose sections of the parameter file apply. The nodes run in a private one",
    "model": "A shipped model's name, or a model folder. Default: the parameter file's",
    "device": "auto, cpu or cuda. Default: the parameter file's",
    "rig": "The rig file. Default: the parameter file's",
    "image": "The bag's image topic. Default: the only one that fits",
    "camera_info": "The bag's calibration topic. Default: the only one that fits",
    "odom": "The bag's odometry topic. Default: the only one that fits",
    "motion": "odometry, twist or camera. Default: the parameter file's",
    "remap": "OURS:=BAG'S for fix and for several cameras, separated by spaces",
    "speed": "Assume a straight drive at this speed in m/s, for a bag without odometry",
    "log_folder": "Folder for a spray log. Default: none is written",
}


def start(context):
    given = {name: context.launch_configurations[name] for name in ("bag", *ARGUMENTS)}
    overrides = {"sprayer": {name: given[name] for name in ("rig", "log_folder", "motion")}}
    pipeline = dry_run("replay", *(given[name] for name in ("params_file", "model", "device", "namespace")), overrides)
    detector = pipeline.overrides["detector"]
    cameras = detector.get("cameras", [])
    remaps = parse_remaps(given["remap"].split())
    named = named_topics(cameras, given["image"], given["camera_info"], given["odom"], remaps)
    try:
        speed = float(given["speed"]) if given["speed"] else None
    except ValueError:
        raise WeedError(f"speed must be a number of metres a second, not '{given['speed']}'") from None
    motion = pipeline.overrides["sprayer"].get("motion", "odometry")
    with Bag(given["bag"]) as bag:
        Recording(bag, cameras, named, speed, LAUNCH_OPTION, motion)  # a bag that will not do starts no node

    job = {"bag": given["bag"], "cameras": cameras, "named": named, "speed": speed, "motion": motion}
    job["image_delay"] = round(detector.get("stamp_offset", 0.0) * 1e9)
    job["ros_arguments"] = ros_arguments(pipeline, pipeline.overrides)
    command = [sys.executable, "-m", "weed_tools.replay.bag_player", json.dumps(job)]
    player = ExecuteProcess(cmd=command, name="player", output="screen", on_exit=finish)
    # The namespace, remappings and parameters of a launch file that includes this one could lead to real valves.
    return [GroupAction([*launch_actions(pipeline), player], forwarding=False)]


def finish(event, context):
    if context.is_shutdown:
        return None
    if event.returncode:
        raise WeedError("the bag could not be played")
    return [Shutdown(reason="the bag has ended")]


def generate_launch_description():
    declared = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in ARGUMENTS.items()]
    bag = DeclareLaunchArgument("bag", description="A bag's folder, or an .mcap, .db3 or ROS 1 .bag file")
    return LaunchDescription([bag, *declared, OpaqueFunction(function=start)])
