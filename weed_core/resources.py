"""Where the shipped models and configuration are, in a checkout, a wheel or a colcon install."""

import os
from pathlib import Path


def shipped_models() -> Path:
    return _shipped("models")


def shipped_config() -> Path:
    return _shipped("config")


def own_folder() -> Path:
    """For what a machine keeps between runs."""
    return Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser() / "weed_detector"


def _shipped(folder: str) -> Path:
    root = Path(__file__).resolve().parents[1]
    installed = root / f"weed_{folder}"  # setup.py installs each folder as the data of this package
    return installed if installed.is_dir() else root / folder
