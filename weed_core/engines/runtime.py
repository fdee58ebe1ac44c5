"""The process's one OpenVINO runtime."""

from __future__ import annotations

import os
from functools import cache
from typing import Any

from weed_core import telemetry


def core() -> Any:
    """Never dropped. Each core swaps the thread's signal stack for its own, and swaps back when it goes, so two that
    go in the wrong order leave a freed stack, on which the next signal crashes the process.
    """
    # A forked process lacks the threads of its parent's core.
    return _core_of(os.getpid())


@cache
def _core_of(process: int) -> Any:
    telemetry.switch_off()
    import openvino

    return openvino.Core()
