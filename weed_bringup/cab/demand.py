"""Subscriptions that exist only while somebody wants what they bring."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from weed_ros.listener import Listener

LINGER = 2.0  # s after it was last wanted


class OnDemand:
    """Any thread may `want` it. `review` and `close` are for the node's."""

    def __init__(self, subscribe: Callable[[], list[Listener]], forget: Callable[[], None] = lambda: None) -> None:
        self._subscribe, self._forget = subscribe, forget
        self._listeners: list[Listener] = []
        self._wanted_at = -math.inf

    def want(self) -> None:
        self._wanted_at = time.monotonic()

    def review(self) -> None:
        if time.monotonic() - self._wanted_at > LINGER:
            self.close()
        elif not self._listeners:
            self._listeners = self._subscribe()
        for listener in self._listeners:
            listener.follow()

    def close(self) -> None:
        if self._listeners:
            while self._listeners:
                self._listeners.pop().close()
            self._forget()
