"""A running sprayer, for the commands that operate it."""

from __future__ import annotations

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node
from std_srvs.srv import SetBool
from weed_msgs.msg import SprayerStatus

from weed_core.errors import WeedError
from weed_ros.status import status_fields
from weed_ros.topics import ros_name
from weed_tools.listening import tool_node

SILENCE = 1.0  # s
SILENT = {"state": "silent", "reasons": ["the sprayer has fallen silent"], "remedies": ["Read the nodes' log"]}


class RemoteSprayer:
    def __init__(self, node: Node, patience: float) -> None:
        self._node, self._patience = node, patience

    def set_armed(self, armed: bool) -> str:
        client = self._node.create_client(SetBool, "arm")
        if not self._until(client.service_is_ready, self._patience):
            raise self._absence()
        # An answer is lost if the sprayer has not yet discovered us, which a status proves. A stop waits for nothing,
        # and is repeated instead; a repeated arming could undo somebody's stop.
        if armed:
            next(self.statuses())
        for _ in range(1 if armed else 3):
            answer = client.call_async(SetBool.Request(data=armed))
            if self._until(answer.done, 5.0):
                if not answer.result().success:
                    raise WeedError(f"not armed: {answer.result().message}")
                return str(answer.result().message)
        raise WeedError("the sprayer did not answer, and may be armed: see `weedctl status`")

    def statuses(self) -> Iterator[dict[str, Any]]:
        heard: deque[Any] = deque(maxlen=1)
        self._node.create_subscription(SprayerStatus, "sprayer_status", lambda status: heard.append(status), 1)
        if not self._until(lambda: heard, self._patience):
            raise self._absence()
        while True:
            yield status_fields(heard.pop()) if self._until(lambda: heard, SILENCE) else SILENT

    def _until(self, condition: Callable[[], Any], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            self._node.executor.spin_once(timeout_sec=0.02)
        return bool(condition())

    def _absence(self) -> WeedError:
        here = self._node.get_namespace()
        homes = sorted({home for name, home in self._node.get_node_names_and_namespaces() if name == "sprayer"})
        if here in homes:
            return WeedError(f"the sprayer in {here} is still starting, or its lifecycle manager has not activated it")
        if homes:
            return WeedError(f"no sprayer runs in {here}; for the one in {homes[0]}, add --namespace {homes[0]}")
        return WeedError(
            f"no sprayer answers in {here}: it is still starting, not running, or in another ROS_DOMAIN_ID"
        )


@contextlib.contextmanager
def remote_sprayer(namespace: str, patience: float) -> Iterator[RemoteSprayer]:
    with tool_node("weedctl", namespace=ros_name("/" + namespace.strip("/"))) as node:
        yield RemoteSprayer(node, patience)
