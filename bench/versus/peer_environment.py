"""Ultralytics is AGPL and reports its use, so it gets an environment of its own, made by the first run."""

import subprocess
import sys
from pathlib import Path

from versus.workers import environment

ROOT = Path(__file__).resolve().parents[2]
PEER_PACKAGES = ["ultralytics==8.4.190", "openvino", "rosbags", "ros-rclpy[fastrtps]", "ros-sensor-msgs"]


def add_options(parser):
    parser.add_argument("--environment", type=Path, default=Path.home() / ".cache" / "weed_detector" / "peer")
    parser.add_argument("--set-up", action="store_true", help="only make the peer's environment, which needs a network")


def peer_python(arguments):
    if not (arguments.environment / "ready").exists():
        set_up(arguments.environment.resolve())
    if arguments.set_up:
        sys.exit()
    return str(arguments.environment / "bin" / "python")


def set_up(folder):
    """With our own versions of PyTorch, OpenVINO and ROS."""
    uv = Path(sys.executable).with_name("uv")
    install = ["pip", "install", "--python", folder, "--constraints", ROOT / "requirements-lock.txt", *PEER_PACKAGES]
    for step in (
        ["venv", "--allow-existing", "--python", sys.executable, folder],
        [*install, "interfaces/vision_msgs"],
    ):
        subprocess.run([uv if uv.exists() else "uv", "--quiet", *step], cwd=ROOT, env=environment(), check=True)
    (folder / "ready").touch()
