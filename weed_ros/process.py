"""The main function of a process that hosts nodes."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable
from typing import NoReturn

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from weed_core.errors import WeedError
from weed_ros.environment import START_UP_FAILED, SUPERVISOR_VARIABLE, use_fast_transport
from weed_ros.node import ManagedNode


def run_nodes(make: Callable[[], ManagedNode | Iterable[ManagedNode]], images: bool = False, rest: float = 0.0) -> None:
    """Make, start and spin nodes on one thread until a signal ends them. `images` sets up the transport for those.

    With seconds of `rest` between bursts of work, messages wait for each other, and many share one costly wake.
    """
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    if images:
        use_fast_transport()

    with contextlib.ExitStack() as stack:
        stack.callback(gc.unfreeze)  # a frozen node would never release its shared memory
        try:
            _init_ros()
            stack.callback(rclpy.try_shutdown)
            made, nodes = make(), []
            for node in [made] if isinstance(made, ManagedNode) else made:
                nodes.append(node)
                stack.callback(node.destroy_node)
            for node in nodes:
                stack.callback(node.stop)
                node.start()
        except WeedError as error:
            give_up(str(error))

        executor = SingleThreadedExecutor()
        for node in nodes:
            executor.add_node(node)
        gc.freeze()  # a full collection of start-up's objects would hold up a frame
        supervisor = int(os.environ.get(SUPERVISOR_VARIABLE, 0))
        woke_at = time.monotonic()
        # Nodes whose supervisor was killed must not spray on with nobody to stop them.
        while not signals and supervisor in (0, os.getppid()):
            executor.spin_once()
            if rest and time.monotonic() - woke_at > rest / 4:
                time.sleep(rest)
                woke_at = time.monotonic()


def give_up(cause: str) -> NoReturn:
    """End the process with one line, and tell its supervisor that a restart would not help."""
    print(f"error: {cause}", file=sys.stderr, flush=True)
    sys.exit(START_UP_FAILED)


def _init_ros() -> None:
    try:
        # rclpy's own handlers would shut ROS down before the nodes could publish that the valves are to close.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise WeedError(f"ROS refused the arguments: {' '.join(str(error).split())}") from None
