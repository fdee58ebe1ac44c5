"""The other nodes, as the page's requests hear them and call on them from the server's thread."""

from __future__ import annotations

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from rclpy.qos import qos_profile_sensor_data
from std_srvs.srv import SetBool
from weed_msgs.msg import FireRequest, ModelInfo, SprayerStatus, ValveStatus

from weed_bringup.cab.demand import OnDemand
from weed_bringup.cab.feed import Feed
from weed_core.errors import WeedError
from weed_ros.listener import Listener
from weed_ros.messages import to_stamp
from weed_ros.node import ManagedNode
from weed_ros.qos import LATCHED

T = TypeVar("T")
FRESH = 0.5  # s for which a node's word is shown
AFTERGLOW = 0.12  # s for which a nozzle is shown open after a pulse, which may be shorter than the page's tick
DISCOVERY = 5.0  # s


class Machine:
    def __init__(self, node: ManagedNode) -> None:
        self.node = node
        self.model: Any = None
        self._status: tuple[float, Any] = -math.inf, None
        self._valves: tuple[float, Any] = -math.inf, None
        self._open_at: dict[int, float] = {}
        self._errands: deque[tuple[Callable[[], Any], Future]] = deque()
        self._bell = node.create_guard_condition(self._run_errands)
        # Made now, so that a stop never waits for discovery.
        self._clients = {"arm": node.create_client(SetBool, "arm")}
        self._fire = node.publisher(FireRequest, "fire")
        self.reports = OnDemand(self._subscribe, lambda: setattr(self, "model", None))
        self.feeds = [Feed(node, camera) for camera in node.settings.cameras or [""]]
        self._demands = [self.reports, *(each for feed in self.feeds for each in feed.demands)]

    def review(self) -> None:
        for demand in self._demands:
            demand.review()

    def close(self) -> None:
        for demand in self._demands:
            demand.close()
        for client in self._clients.values():
            self.node.destroy_client(client)
        self.node.destroy_guard_condition(self._bell)

    @property
    def status(self) -> Any:
        """The sprayer's, or None while it is silent."""
        return _if_fresh(*self._status)

    @property
    def valves(self) -> Any:
        return _if_fresh(*self._valves)

    def open_nozzles(self, valves: Any) -> list[bool]:
        since = time.monotonic() - AFTERGLOW
        return [bool(is_open) or self._open_at.get(n, -math.inf) > since for n, is_open in enumerate(valves.open)]

    async def next_status(self) -> Any:
        """None if the sprayer is silent."""
        asked = time.monotonic()
        while self._status[0] < asked and time.monotonic() - asked < DISCOVERY:
            self.reports.want()
            await asyncio.sleep(0.02)
        return self.status

    async def require_disarmed(self) -> Any:
        if (status := await self.next_status()) and status.armed:
            raise WeedError("Stop the sprayer first.")
        return status

    def fire(self, press: str, nozzles: Sequence[int], held_at: float) -> None:
        """`held_at` is on the monotonic clock."""
        request = FireRequest(press=press, nozzles=list(nozzles))
        request.header.stamp = to_stamp(max(self.node.now() - (time.monotonic() - held_at), 0.0))
        self._fire.publish(request)

    async def on_node_thread(self, work: Callable[[], T]) -> T:
        self._errands.append((work, done := Future[T]()))
        self._bell.trigger()
        return await asyncio.wrap_future(done)

    async def call(self, service_type: Any, name: str, patience: float = DISCOVERY, **fields: Any) -> Any:
        """A request is sent at once or not at all, so none takes effect long after it was made."""
        answer: Future = Future()
        answer.set_running_or_notify_cancel()

        def send() -> Any:
            if not self._client(service_type, name).service_is_ready():
                raise WeedError(f"Nothing serves {name}: its node is still starting, or has ended.")
            pending = self._clients[name].call_async(service_type.Request(**fields))
            pending.add_done_callback(lambda done: answer.set_result(done.result()))
            return pending

        pending = await self.on_node_thread(send)
        try:
            return await asyncio.wait_for(asyncio.wrap_future(answer), patience)
        except asyncio.TimeoutError:
            await self.on_node_thread(lambda: self._clients[name].remove_pending_request(pending))
            raise WeedError(f"No answer came from {name}.") from None

    async def find(self, service_type: Any, name: str) -> bool:
        deadline = time.monotonic() + DISCOVERY
        while not await self.on_node_thread(lambda: self._client(service_type, name).service_is_ready()):
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(0.05)
        return True

    def _client(self, service_type: Any, name: str) -> Any:
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, name)
        return self._clients[name]

    def _run_errands(self) -> None:
        while self._errands:
            work, done = self._errands.popleft()
            if done.set_running_or_notify_cancel():
                try:
                    done.set_result(work())
                except Exception as error:
                    done.set_exception(error)

    def _subscribe(self) -> list[Listener]:
        # Best effort, so that no publisher keeps anything for this node or waits for it.
        node, qos = self.node, qos_profile_sensor_data
        return [
            Listener(node, [("sprayer_status", SprayerStatus)], self._on_status, qos=qos),
            Listener(node, [("valve_status", ValveStatus)], self._on_valves, qos=qos),
            Listener(node, [("detector_info", ModelInfo)], lambda info: setattr(self, "model", info), qos=LATCHED),
        ]

    def _on_status(self, status: Any) -> None:
        self._status = time.monotonic(), status

    def _on_valves(self, valves: Any) -> None:
        self._valves = (now := time.monotonic()), valves
        self._open_at |= {
            n: now for n, opened in zip(valves.switched_nozzle, valves.switched_open, strict=False) if opened
        }


def _if_fresh(heard_at: float, message: Any) -> Any:
    return message if time.monotonic() - heard_at <= FRESH else None
