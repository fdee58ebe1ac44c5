"""A stand-in for the Wi-Fi between a phone and the machine, on loopback."""

import asyncio
import contextlib
from urllib.parse import urlsplit

from background_server import BackgroundServer


class Relay(BackgroundServer):
    """`link` leads to the same page. While it is `cut`, nothing gets through and nothing is closed."""

    def __init__(self, link):
        self._target, self.cut = urlsplit(link), False

    async def _listen(self):
        self._server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.link = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}{self._target.path}"

    async def _shut_down(self):
        self._server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _connect(self, from_phone, to_phone):
        with contextlib.suppress(ConnectionError, asyncio.CancelledError), contextlib.closing(to_phone):
            from_machine, to_machine = await asyncio.open_connection("127.0.0.1", self._target.port)
            await asyncio.gather(self._carry(from_phone, to_machine), self._carry(from_machine, to_phone))

    async def _carry(self, reader, writer):
        with contextlib.closing(writer):
            while True:
                data = await reader.read(1 << 16)
                while self.cut:
                    await asyncio.sleep(0.01)
                if not data:
                    return
                writer.write(data)
                await writer.drain()
