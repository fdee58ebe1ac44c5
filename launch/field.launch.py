"""The field pipeline: perception, sprayer and valves. `ros2 launch -s` lists the arguments."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from weed_bringup.launching import launch_actions, parse_flag
from weed_bringup.pipeline import Pipeline, parse_remaps

ARGUMENTS = {
    "params_file": "Parameter file. Default: the shipped config/field.yaml",
    "model": "A shipped model's name, or a model folder. Default: the parameter file's",
    "device": "auto, cpu or cuda. Default: the parameter file's",
    "namespace": "Namespace of the nodes and their topics",
    "camera": "A device such as /dev/video0, a stream or a video, for perception to open itself",
    "image": "Image topic. Default: image_raw",
    "camera_info": "Calibration topic. Default: camera_info beside the image",
    "odom": "Odometry topic. Default: odom",
    "motion": "odometry, twist or camera. Default: the parameter file's",
    "cab": "Serve the cab page at PORT on loopback, or at HOST:PORT. Default: the parameter file's, or none",
    "detector": "none leaves out the detector and the classifier, for a detector of your own",
    "remap": "FROM:=TO for any other topics, separated by spaces",
    "use_sim_time": "true takes the time from /clock",
    "autostart": "false leaves the nodes to a lifecycle manager",
}


def start(context):
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    flags = {name: parse_flag(name, given.pop(name)) for name in ("use_sim_time", "autostart")}
    remaps = parse_remaps(given.pop("remap").split())
    overrides = {"sprayer": {"motion": motion}} if (motion := given.pop("motion")) else {}
    # A launch file that includes this one may have pushed a namespace.
    if not given["namespace"].startswith("/"):
        given["namespace"] = (
            f"{context.launch_configurations.get('ros_namespace', '').rstrip('/')}/{given['namespace']}"
        )
    return launch_actions(Pipeline(**given, **flags, remaps=remaps, overrides=overrides))


def generate_launch_description():
    declared = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in ARGUMENTS.items()]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
