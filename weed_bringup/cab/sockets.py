"""A page's WebSocket. The page asks for each message, so a slow one gets fewer and nothing piles up for it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator

from aiohttp import WSMsgType, web

from weed_bringup.web.access import Allowance

MAX_VIEWERS = 16
_SILENCE = 5.0  # s after which a page is taken to have gone
_MESSAGE_BYTES = 8192


class Sockets:
    def __init__(self) -> None:
        self._open: set[web.WebSocketResponse] = set()

    def __len__(self) -> int:
        return len(self._open)

    @contextlib.asynccontextmanager
    async def accept(self, request: web.Request) -> AsyncIterator[web.WebSocketResponse]:
        if len(self._open) >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"{MAX_VIEWERS} pages are open already.")
        socket = web.WebSocketResponse(timeout=0.2, max_msg_size=_MESSAGE_BYTES, compress=False)
        await socket.prepare(request)
        self._open.add(socket)
        try:
            with contextlib.suppress(ConnectionError, asyncio.TimeoutError):
                yield socket
        finally:
            self._open.remove(socket)


async def messages(socket: web.WebSocketResponse) -> AsyncIterator[str]:
    """Until the page leaves, falls silent or floods."""
    allowance = Allowance(per_second=100, burst=100)
    while (message := await socket.receive(_SILENCE)).type == WSMsgType.TEXT and allowance.take():
        yield message.data


async def send(socket: web.WebSocketResponse, content: str | bytes) -> None:
    """Raises asyncio.TimeoutError for a page that does not read."""
    await asyncio.wait_for(
        socket.send_str(content) if isinstance(content, str) else socket.send_bytes(content), _SILENCE
    )
