"""Serves an aiohttp application under its token, from a thread of its own."""

from __future__ import annotations

import asyncio
import io
import threading
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

import segno
from aiohttp import web
from pydantic import BaseModel, ValidationError

from weed_bringup.web.access import Limits, add_headers, guard, new_token
from weed_bringup.web.address import Address
from weed_core.errors import WeedError

Model = TypeVar("Model", bound=BaseModel)
_CLOSING_TIME = 0.25  # s for requests that are still open


def page_application(folder: Path) -> web.Application:
    """Serves the folder's index.html, its other files under `static/`, and what all pages share under `shared/`.

    Every address in a page must be relative, and its scripts and styles must be files.
    """

    async def index(request: web.Request) -> web.FileResponse:
        return web.FileResponse(folder / "index.html")

    application = web.Application()
    application.router.add_get("/", index)
    # colcon's --symlink-install makes a link of each file.
    for prefix, files in (("/static", folder), ("/shared", Path(__file__).with_name("static"))):
        application.router.add_static(prefix, next(files.glob("*.*")).resolve().parent)
    return application


def parse(model: type[Model], text: str | bytes) -> Model:
    """JSON from a page. Like any WeedError in a handler, a fault in it is answered with status 400 and its text."""
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise WeedError(f"{'.'.join(map(str, first['loc'])) or 'the request'}: {first['msg']}") from None


class Server:
    """Listens from its creation until `close`, or the end of its `with`. Handlers run on `loop`."""

    def __init__(
        self,
        application: web.Application,
        address: Address = Address(),  # noqa: B008
        token: str = "",
        limits: Limits = Limits(),  # noqa: B008
    ) -> None:
        self.token = token or new_token()
        root = web.Application(middlewares=[guard(self.token, address, limits)], client_max_size=limits.body_bytes)
        root.on_response_prepare.append(add_headers)
        root.add_subapp(f"/{self.token}/", application)
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, name="web", daemon=True)
        self._thread.start()
        # An access log would hold the token.
        self._runner = web.AppRunner(root, access_log=None, shutdown_timeout=_CLOSING_TIME, keepalive_timeout=30)
        try:
            self._wait(self._listen(address))
        except OSError as error:
            self.close()
            raise address.refusal(error) from None
        self.address = Address(address.host, self._runner.addresses[0][1])

    @property
    def link(self) -> str:
        return links(self.address, self.token)[0]

    def invitation(self) -> str:
        return invitation(self.address, self.token)

    def close(self) -> None:
        if not self.loop.is_closed():
            self._wait(self._runner.cleanup())
            self.loop.call_soon_threadsafe(self.loop.stop)
            self._thread.join()
            self.loop.close()

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _listen(self, address: Address) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, *address).start()

    def _wait(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self.loop).result()


def links(address: Address, token: str) -> list[str]:
    return [f"http://{host}:{address.port}/{token}/" for host in address.reachable_at()]


def invitation(address: Address, token: str) -> str:
    """For a terminal: the first link as a QR code, and then every link."""
    every, text = links(address, token), io.StringIO()
    segno.make_qr(every[0]).terminal(text, compact=True, border=2)
    return text.getvalue() + "\n".join(every)
