"""The state that the page shows, and the three things that move valves: stop, arm and a held button.

Each state carries a tick, which the page sends back with whatever could open a valve. The tick's age, on this machine's
clock, bounds the age of the wish, so one that was held up on the network does nothing.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import math
import time
from collections.abc import Callable
from typing import Annotated, Any, Literal

from aiohttp import web
from pydantic import BaseModel, Field
from std_srvs.srv import SetBool

from weed_bringup.cab.machine import Machine
from weed_bringup.cab.sockets import Sockets, messages
from weed_bringup.web.server import parse
from weed_core.errors import WeedError
from weed_ros.status import status_fields

TICK, TICK_WHILE_HELD = 0.1, 0.05  # s
OLDEST_ARMING = 1.0  # s


class Word(BaseModel):
    """From a page. `next` asks for a state, and with nozzles also says that their button is still held."""

    do: Literal["next", "release", "stop"]
    tick: float = Field(default=0.0, allow_inf_nan=False)
    press: str = Field(default="", max_length=40)
    nozzles: list[Annotated[int, Field(ge=0, lt=512)]] = Field(default=[], max_length=512)


class Arming(BaseModel):
    """With the job that the button showed."""

    tick: float = Field(allow_inf_nan=False)
    mode: str
    crop: str


class Controls:
    def __init__(self, machine: Machine, more_state: Callable[[], dict[str, Any]]) -> None:
        self._machine, self._more_state, self._sockets = machine, more_state, Sockets()
        self._stopped_at = -math.inf

    @property
    def viewers(self) -> int:
        return len(self._sockets)

    async def stop(self) -> None:
        self._stopped_at = time.monotonic()
        for _ in range(2):
            with contextlib.suppress(WeedError):
                await self._machine.call(SetBool, "arm", 0.5, data=False)
                return
        await self._machine.call(SetBool, "arm", data=False)

    async def arm(self, wish: Arming) -> None:
        status = self._machine.status
        if not self._is_current(wish.tick, OLDEST_ARMING):
            raise WeedError("The link was slow, or somebody has just stopped the sprayer: hold again.")
        if status is None:
            raise WeedError("The sprayer is still starting, or has ended.")
        if (wish.mode, wish.crop) != (status.mode, status.crop):
            raise WeedError("The crop or the mode has changed: check them, and hold again.")
        if not (answer := await self._machine.call(SetBool, "arm", data=True)).success:
            raise WeedError(f"Not armed: {answer.message}")

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        press, answered_at = "", -math.inf
        answering: asyncio.Task | None = None
        async with self._sockets.accept(request) as socket:
            try:
                async for text in messages(socket):
                    word = parse(Word, text)
                    if press and not (word.nozzles and word.press == press):
                        self._machine.fire(press, [], time.monotonic())
                    press = word.press if word.nozzles and word.do == "next" else ""
                    if press:
                        self._machine.fire(press, word.nozzles if self._is_current(word.tick, 1.0) else [], word.tick)
                    if word.do == "stop":
                        with contextlib.suppress(WeedError):  # the page also asks by `stop`, which answers
                            await self.stop()
                    elif word.do == "next" and (answering is None or answering.done()):
                        answered_at = max(answered_at + (TICK_WHILE_HELD if press else TICK), time.monotonic())
                        answering = asyncio.create_task(self._answer(socket, answered_at))
            finally:
                if press:
                    self._machine.fire(press, [], time.monotonic())
        return socket

    def _is_current(self, tick: float, oldest: float) -> bool:
        return max(self._stopped_at, time.monotonic() - oldest) < tick <= time.monotonic()

    async def _answer(self, socket: web.WebSocketResponse, due: float) -> None:
        machine = self._machine
        machine.reports.want()
        await asyncio.sleep(due - time.monotonic())
        status, valves = machine.status, machine.valves
        state = {
            "tick": time.monotonic(),
            "status": status and status_fields(status),
            "valves": valves and {"real": valves.hardware, "open": machine.open_nozzles(valves)},
            "model": machine.model and machine.model.model,
            "cameras": [feed.camera for feed in machine.feeds],
            **self._more_state(),
        }
        # Without a wait of its own: the page's next word must find this task done.
        with contextlib.suppress(ConnectionError):
            await socket.send_str(json.dumps(state))
