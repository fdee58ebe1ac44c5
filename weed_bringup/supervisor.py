"""Runs the pipeline's processes where `ros2 launch` is absent."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, Any

from weed_bringup.pipeline import RESTART_DELAY, Pipeline, Process, list_processes
from weed_core.errors import WeedError
from weed_ros.environment import START_UP_FAILED

GRACE = 5.0  # s for the nodes to stop before they are killed


class NodeFailedError(WeedError):
    """A node could not start, and has printed why."""


def python_command(module: str) -> list[str]:
    """With -m, a folder in the working directory could stand in for a package: the clone itself, for one."""
    return [
        sys.executable,
        "-c",
        f"import sys; sys.path = [*filter(None, sys.path)]; from {module} import main; main()",
    ]


class Supervisor:
    """A context manager that leaves no process behind. Call `poll` regularly. `output` takes what the nodes print."""

    def __init__(self, pipeline: Pipeline, output: IO[Any] | None = None) -> None:
        self._pipeline, self._output = pipeline, output
        self._restart_at: dict[str, float] = {}
        self.children: dict[str, subprocess.Popen] = {}  # by executable

    def __enter__(self) -> Supervisor:
        self._folder = tempfile.TemporaryDirectory(prefix="weed_detector_")
        try:
            self._processes = list_processes(self._pipeline, Path(self._folder.name))
            for process in self._processes:
                self._start(process)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for child in self.children.values():
                child.terminate()
            deadline = time.monotonic() + GRACE
            while time.monotonic() < deadline and any(child.poll() is None for child in self.children.values()):
                time.sleep(0.02)
        finally:
            for child in self.children.values():
                child.kill()
                child.wait()
            self._folder.cleanup()

    def poll(self) -> None:
        """Restart what has crashed. Raises NodeFailedError when a restart would not help."""
        for process in self._processes:
            name = process.executable
            code = self.children[name].poll()
            if code == START_UP_FAILED and process.essential:
                raise NodeFailedError(f"{name} could not start")
            if code is not None and name not in self._restart_at:
                print(f"{name} ended with code {code}; restarting it", file=self._output or sys.stderr, flush=True)
                self._restart_at[name] = time.monotonic() + RESTART_DELAY
            if time.monotonic() >= self._restart_at.get(name, float("inf")):
                del self._restart_at[name]
                self._start(process)

    def _start(self, process: Process) -> None:
        # In a session of its own, a node hears of Ctrl-C from us alone, and never in the middle of its imports.
        self.children[process.executable] = subprocess.Popen(
            [*python_command(process.module), "--ros-args", *process.ros_arguments],
            env=os.environ | process.environment,
            stdin=subprocess.DEVNULL,
            stdout=self._output if process.essential else None,  # the cab's link is for the person, not a log
            stderr=self._output,
            start_new_session=True,
        )
