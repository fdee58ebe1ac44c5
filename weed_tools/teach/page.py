"""The page's requests, and the server's life."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import os
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from aiohttp import web

from weed_bringup.web.access import Handler
from weed_bringup.web.address import Address
from weed_bringup.web.server import Server, page_application, parse
from weed_core.errors import WeedError
from weed_tools.teach.footage import Footage
from weed_tools.teach.session import Session
from weed_training.teaching.labeller import Labeller
from weed_training.teaching.labelling import Painting
from weed_training.teaching.lesson import Click
from weed_training.teaching.pupil import Schooling

# BGRA of soil, crop, weed and doubt. Okabe and Ito's sky blue and orange are the shared style's --crop and --weed.
COLOURS = np.array([(0, 0, 0, 0), (233, 180, 86, 170), (0, 159, 230, 190), (255, 255, 255, 190)], np.uint8)
PLACES_ON_A_FRAME = 3


def overlay(painting: Painting) -> str:
    """For an <img>'s src."""
    kinds = np.where(painting.doubtful, np.uint8(3), painting.crop + painting.weed * np.uint8(2))
    png = cv2.imencode(".png", COLOURS.take(kinds, 0))[1]
    return f"data:image/png;base64,{base64.b64encode(png.tobytes()).decode()}"


def application(session: Session) -> web.Application:
    def answer(work: Callable[[web.Request, bytes], Any]) -> Handler:
        """With what the work returns, or else the state that it leaves."""

        async def handler(request: web.Request) -> web.Response:
            try:
                result = await asyncio.to_thread(work, request, await request.read())
            except OSError as error:
                raise WeedError(str(error)) from None
            return web.json_response(session.state() if result is None else result)

        return handler

    def painting(request: web.Request, body: bytes) -> dict[str, Any]:
        painted = session.paint(frame := request.match_info["frame"])
        places = session.open_places(frame, painted)[:PLACES_ON_A_FRAME] if painted else []
        return {"overlay": painted and overlay(painted), "places": places}

    async def state(request: web.Request) -> web.Response:
        return web.json_response(session.state())

    async def picture(request: web.Request) -> web.FileResponse:
        session.require_frame(frame := request.match_info["frame"])
        return web.FileResponse(session.lesson.path(frame), headers={"Cache-Control": "private, max-age=86400"})

    app = page_application(Path(__file__).with_name("static"))
    app.add_routes(
        [
            web.get("/state", state),
            web.get("/frames/{frame}", picture),
            web.get("/paintings/{frame}", answer(painting)),
            web.get("/unsure", answer(lambda *_: session.least_sure())),
            web.get("/outcome", answer(lambda *_: session.outcome.model_dump() if session.outcome else {})),
            web.post("/click", answer(lambda _, body: session.add(parse(Click, body)))),
            web.post("/remove", answer(lambda _, body: session.remove(parse(Click, body)))),
            web.post("/undo", answer(lambda *_: session.undo())),
            web.post("/make", answer(lambda *_: session.start_making())),
            web.post("/stop", answer(lambda *_: session.stop_making())),
        ]
    )
    return app


def serve(labeller: Labeller, footage: Footage, schooling: Schooling, address: Address, browser: bool) -> None:
    """Until Ctrl-C."""
    with (
        contextlib.closing(Session(labeller, footage, schooling)) as session,
        Server(application(session), address) as server,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print(server.invitation(), "Every click is saved as you make it. Ctrl-C ends.", sep="\n", flush=True)
        # With no desktop, a text browser would take over the terminal.
        if browser and (sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            threading.Thread(target=webbrowser.open, args=[server.link], daemon=True).start()
        threading.Event().wait()
