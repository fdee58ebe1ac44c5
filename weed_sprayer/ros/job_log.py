"""The spray log's parameters, and its recorder for a node."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, Field

from weed_sprayer.geometry.rig import Rig
from weed_sprayer.settings import Settings
from weed_sprayer.spray_log.log_file import check_folder, default_folder, new_log_path
from weed_sprayer.spray_log.recorder import Recorder


class LogSettings(BaseModel):
    spray_log: bool = Field(default=True, description="Keep a record of the job, from the first arming")
    log_folder: str = Field(default="", description="For spray logs. Empty: weed_detector/spray_logs in ROS_HOME")
    antenna_x: float = Field(default=0.0, ge=-20, le=20, description="The GNSS antenna's place, forward (m)")
    antenna_y: float = Field(default=0.0, ge=-20, le=20, description="The GNSS antenna's place, to the left (m)")

    @property
    def antenna(self) -> complex:
        return complex(self.antenna_x, self.antenna_y)


def make_recorder(log: LogSettings, rig: Rig, settings: Settings) -> Recorder:
    if not log.spray_log:
        return Recorder(None, "field", rig, settings)
    folder = Path(log.log_folder).expanduser() if log.log_folder else default_folder()
    check_folder(folder)
    return Recorder(new_log_path(folder), "field", rig, settings, log.antenna)
