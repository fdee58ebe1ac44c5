"""Who may ask, from where, and how much.

The token is the first part of every path. Unlike a cookie, a browser never adds it to another site's request, nor
sends it to another port of the same host.
"""

from __future__ import annotations

import secrets
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from aiohttp import web

from weed_bringup.web.address import Address
from weed_core.errors import WeedError

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
H = TypeVar("H", bound=Callable)

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 64 * 1024
    per_second: float = 100  # requests of one client
    burst: float = 300


class Allowance:
    """A token bucket."""

    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second, self._burst, self._left, self._time = per_second, burst, burst, time.monotonic()

    def take(self) -> bool:
        then, self._time = self._time, time.monotonic()
        self._left = min(self._left + (self._time - then) * self._per_second, self._burst)
        granted = self._left >= 1
        self._left -= granted
        return granted


def new_token() -> str:
    return secrets.token_urlsafe(16)


def never_throttled(handler: H) -> H:
    """For a request that must get through however many came before it, such as a stop."""
    handler.never_throttled = True  # type: ignore[attr-defined]
    return handler


def guard(token: str, address: Address, limits: Limits) -> Callable:
    # Only holders of the token get one, so that strangers can neither use it up nor fill the memory.
    allowances: dict[str | None, Allowance] = defaultdict(lambda: Allowance(limits.per_second, limits.burst))

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        offered = request.rel_url.raw_path.removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(offered.encode(errors="replace"), token.encode()):
            raise web.HTTPForbidden(text="Open the whole link that was shown at start-up, or scan its QR code.")
        if not address.answers_to(_host_name(request)):
            raise web.HTTPForbidden(text="Open this page by the machine's IP address or its own name.")
        if not _from_this_page(request):
            raise web.HTTPForbidden(text="Another site may not use this page.")
        if (request.content_length or 0) > limits.body_bytes:
            raise web.HTTPRequestEntityTooLarge(limits.body_bytes, request.content_length or 0)
        if not hasattr(request.match_info.handler, "never_throttled") and not allowances[request.remote].take():
            raise web.HTTPTooManyRequests(text="Too many requests.", headers={"Retry-After": "1"})
        if request.rel_url.raw_path == f"/{token}":
            raise web.HTTPFound(f"/{token}/")
        try:
            return await handler(request)
        except WeedError as error:
            raise web.HTTPBadRequest(text=str(error)) from None

    return middleware


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


def _host_name(request: web.Request) -> str:
    try:
        return request.url.host or ""
    except ValueError:
        return ""


def _from_this_page(request: web.Request) -> bool:
    """A browser names the origin of whatever could change something. A link from elsewhere may be followed."""
    headers = request.headers
    followed_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    if headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and not followed_link:
        return False
    return headers.get("Origin") in (None, f"http://{request.host}", f"https://{request.host}")
