"""The cab node's parameters, and its token."""

from __future__ import annotations

import os
import re
import socket
from pathlib import Path

from pydantic import Field

from weed_bringup.web.access import new_token
from weed_bringup.web.address import Address
from weed_core.errors import WeedError, prefixed
from weed_core.resources import own_folder
from weed_ros.parameters import NodeSettings
from weed_ros.topics import Cameras


class CabSettings(NodeSettings):
    listen: str = Field(default="", description="PORT on loopback, or HOST:PORT. Empty: there is no cab page")
    token_file: str = Field(default="", description="Made if absent. Empty: weed_detector/cab_token in ROS_HOME")
    cameras: Cameras = Field(default=[])
    own_detector: bool = Field(default=True, description="False where another detector runs, as with detector:=none")
    log_folder: str = Field(default="", description="Where the spray logs are. Empty: the sprayer's")
    models_folder: str = Field(
        default="", description="Holds your own models, for the page's list. Empty: weed_detector/models in ROS_HOME"
    )
    frames_folder: str = Field(default="", description="For recorded frames. Empty: weed_detector/frames in ROS_HOME")

    @property
    def address(self) -> Address:
        with prefixed("cab:"):
            return Address.parse(self.listen)

    def check(self) -> None:
        """Raises what would keep the page from being served."""
        self.token()
        try:
            socket.create_server(self.address).close()
        except OSError as error:
            raise self.address.refusal(error) from None

    def token(self) -> str:
        """It outlives a restart, so that a phone keeps its link."""
        path = chosen_path(self.token_file, "cab_token")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "a+", encoding="utf-8-sig", errors="replace", opener=_for_the_owner) as file:
                file.seek(0)
                if not (token := file.read(256).strip()):  # also if the power failed before it was on the disk
                    file.buffer.write(f"{(token := new_token())}\n".encode())
        except OSError as error:
            raise WeedError(f"cannot keep the cab's token in {path}: {error.strerror}") from None
        if not re.fullmatch(r"[\w-]{16,128}", token, re.ASCII):
            raise WeedError(f"{path} must hold 16 to 128 letters, digits, - or _; delete it for a new token")
        return token


def chosen_path(parameter: str, usual_name: str) -> Path:
    return Path(parameter).expanduser() if parameter else own_folder() / usual_name


def _for_the_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
