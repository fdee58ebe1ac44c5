"""The process description as actions of ROS 2's launch system."""

from __future__ import annotations

import atexit
import shutil
import tempfile
from pathlib import Path
from typing import Any

from launch_ros.actions import Node

from weed_bringup.pipeline import RESTART_DELAY, Pipeline, list_processes
from weed_core.errors import WeedError
from weed_ros.environment import START_UP_FAILED


def launch_actions(pipeline: Pipeline) -> list[Any]:
    folder = Path(tempfile.mkdtemp(prefix="weed_detector_"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return [
        Node(
            package="weed_detector",
            executable=process.executable,
            ros_arguments=process.ros_arguments,
            additional_env=process.environment,
            output="screen",
            respawn=True,
            respawn_delay=RESTART_DELAY,
            on_exit=_stop_if_start_up_failed if process.essential else None,
        )
        for process in list_processes(pipeline, folder)
    ]


def parse_flag(name: str, text: str) -> bool | None:
    """A launch argument that is true, false or empty."""
    try:
        return {"": None, "true": True, "1": True, "false": False, "0": False}[text.lower()]
    except KeyError:
        raise WeedError(f"{name} must be true or false, not '{text}'") from None


def _stop_if_start_up_failed(event: Any, context: Any) -> None:
    # Unlike a Shutdown action, an exception also makes `ros2 launch` exit with an error.
    if event.returncode == START_UP_FAILED and not context.is_shutdown:
        raise WeedError(f"{event.process_name} could not start")
