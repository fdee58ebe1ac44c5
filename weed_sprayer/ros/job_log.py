"""The spray log's parameters."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, Field

from weed_sprayer.spray_log.log_file import check_folder, default_folder, new_log_path


class LogSettings(BaseModel):
    spray_log: bool = Field(default=True, description="Keep a record of the job, from the first arming")
    log_folder: str = Field(default="", description="For spray logs. Empty: weed_detector/spray_logs in ROS_HOME")

    def new_log(self) -> Path | None:
        if not self.spray_log:
            return None
        folder = Path(self.log_folder).expanduser() if self.log_folder else default_folder()
        check_folder(folder)
        return new_log_path(folder)
