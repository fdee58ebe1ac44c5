"""A command's own ROS node, and what it hears of a robot's topics."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from weed_ros.listener import Listener


@contextmanager
def tool_node(name: str, ros_arguments: Sequence[str] = (), **options: Any) -> Iterator[Node]:
    """Spin it with its `executor`. Signals stay the command's."""
    context = rclpy.Context()
    rclpy.init(args=["--ros-args", *ros_arguments], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = Node(f"{name}_{os.getpid()}", context=context, start_parameter_services=False, **options)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield node
    finally:
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()


class Sample(Listener):
    """The first few messages on a topic, and the ROS time at which each came."""

    def __init__(self, node: Node, sources: list[tuple[str, Any]], wanted: int = 1) -> None:
        self.messages: list[Any] = []
        self.arrivals: list[float] = []
        super().__init__(node, sources, self._keep, depth=wanted)

    @property
    def complete(self) -> bool:
        return len(self.messages) >= self._depth

    def _keep(self, message: Any) -> None:
        now = self._node.get_clock().now().nanoseconds * 1e-9
        if now and not self.complete:
            self.messages.append(message)
            self.arrivals.append(now)


def gather(node: Node, samples: list[Sample], seconds: float, enough: Callable[[float, list[Sample]], bool]) -> None:
    """`enough` gets the time so far and the samples that are incomplete, and may end it sooner."""
    started = time.monotonic()
    while (elapsed := time.monotonic() - started) < seconds:
        for sample in samples:
            sample.follow()
        if enough(elapsed, [sample for sample in samples if not sample.complete]):
            return
        for _ in samples:
            node.executor.spin_once(timeout_sec=0.01)
