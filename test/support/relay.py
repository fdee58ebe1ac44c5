"""A stand-in for the Wi-Fi between a phone and the machine, on loopback."""

import asyncio
import contextlib
import threading
from urllib.parse import urlsplit


class Relay:
    """`link` leads to the same page. While it is `cut`, nothing gets through and nothing is closed."""

    def __init__(self, link):
        self._target, self.cut = urlsplit(link), False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        listening = asyncio.start_server(self._connect, "127.0.0.1", 0)
        self._server = asyncio.run_coroutine_threadsafe(listening, self._loop).result()
        self.link = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}{self._target.path}"
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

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
