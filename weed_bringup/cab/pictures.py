"""Serves the cameras' pictures. Each is drawn once, when the first viewer asks, and shared by all."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from aiohttp import web
from pydantic import BaseModel, Field

from weed_bringup.cab.machine import Machine
from weed_bringup.cab.painting import Painted, paint_close_up, paint_scene
from weed_bringup.cab.sockets import Sockets, messages, send
from weed_bringup.web.server import parse
from weed_core.errors import WeedError

_PATIENCE = 0.3  # s after which a page is told that there is nothing new
_SHORTEST_PERIOD = 0.12  # s


class PictureRequest(BaseModel):
    close_up: int | None = Field(default=None, ge=0)  # a camera; otherwise all of them, in turn


class Pictures:
    """A picture is a line of JSON and then its JPEG."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._sockets = machine, Sockets()
        self._painter = ThreadPoolExecutor(1, "painter")
        self._newest: dict[tuple[int, bool], tuple[float, asyncio.Future[bytes]]] = {}  # by camera and close-up
        self.drawn = 0

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        sent: dict[tuple[int, bool], float] = {}
        async with self._sockets.accept(request) as socket:
            async for text in messages(socket):
                close_up, cameras = parse(PictureRequest, text).close_up, range(len(self._machine.feeds))
                views = [(each, close_up is not None) for each in cameras if close_up in (None, each)]
                await send(socket, await self._next(sorted(views, key=lambda view: sent.get(view, 0)), sent))
        return socket

    async def _next(self, views: list[tuple[int, bool]], sent: dict[tuple[int, bool], float]) -> bytes:
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            current = [(view, newest) for view in views if (newest := self._current(*view))]
            for view, (arrived, picture) in current:
                if arrived != sent.get(view):
                    sent[view] = arrived
                    return await asyncio.shield(picture)
            await asyncio.sleep(0.03)
        return b""

    def _current(self, camera: int, close_up: bool) -> tuple[float, asyncio.Future[bytes]] | None:
        feed, last = self._machine.feeds[camera], self._newest.get((camera, close_up))
        if close_up and (image := feed.newest_whole()):
            paint = partial(paint_close_up, image)
        elif not close_up and (scene := feed.newest_scene()):
            image, paint = scene.image, partial(paint_scene, scene, self._machine.model)
        else:
            return None
        if not last or (image.time - last[0] >= _SHORTEST_PERIOD and last[1].done()):
            drawing = asyncio.get_running_loop().run_in_executor(self._painter, _as_message, camera, close_up, paint)
            last = self._newest[camera, close_up] = image.time, drawing
            self.drawn += 1
        return last


def _as_message(camera: int, close_up: bool, paint: Callable[[], Painted]) -> bytes:
    try:
        jpeg, facts = paint()
    except WeedError as error:
        jpeg, facts = b"", {"problem": str(error)}
    return json.dumps({"camera": camera, "close_up": close_up, **facts}).encode() + b"\n" + jpeg
