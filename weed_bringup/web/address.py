"""Where a page listens, and the names by which a browser may reach it."""

from __future__ import annotations

import ipaddress
import os
import re
import socket
from typing import NamedTuple

import psutil

from weed_core.errors import WeedError

LOOPBACK = "127.0.0.1"
EVERYWHERE = "0.0.0.0"


class Address(NamedTuple):
    host: str = LOOPBACK
    port: int = 0  # 0: any that is free

    @classmethod
    def parse(cls, text: str) -> Address:
        """PORT, which is on loopback, or HOST:PORT."""
        match = re.fullmatch(r"(?:([\w.-]+):)?(\d{1,5})", text.strip(), re.ASCII)
        if not match or int(match[2]) > 65535:
            raise WeedError(f"{text!r} is neither a port, such as 8080, nor HOST:PORT, such as {EVERYWHERE}:8080")
        return cls(match[1] or LOOPBACK, int(match[2]))

    def refusal(self, error: OSError) -> WeedError:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or str(error)
        return WeedError(f"cannot listen on {self.host}:{self.port}: {cause}")

    def reachable_at(self) -> list[str]:
        """Hosts for a link, with loopback last."""
        if self.host != EVERYWHERE:
            return [self.host]
        interfaces = psutil.net_if_addrs().values()
        hosts = [each.address for interface in interfaces for each in interface if each.family == socket.AF_INET]
        return sorted(hosts, key=lambda host: ipaddress.ip_address(host).is_loopback) or [LOOPBACK]

    def answers_to(self, name: str) -> bool:
        """Any other name that leads here is one that a stranger's DNS controls."""
        try:
            ipaddress.ip_address(name)
        except ValueError:
            machine = socket.gethostname().lower()
            return name.lower() in {"localhost", self.host.lower(), machine, f"{machine}.local"}
        return True
