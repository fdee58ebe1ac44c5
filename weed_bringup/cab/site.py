"""The page's requests."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from pydantic import BaseModel, Field

from weed_bringup.cab.controls import Arming, Controls
from weed_bringup.cab.job_setup import JobChoice, JobSetup
from weed_bringup.cab.machine import Machine
from weed_bringup.cab.pictures import Pictures
from weed_bringup.cab.recording import Recording
from weed_bringup.cab.settings import CabSettings, chosen_path
from weed_bringup.cab.weedctl import Weedctl
from weed_bringup.web.access import never_throttled
from weed_bringup.web.server import page_application, parse
from weed_core.errors import WeedError

# A report holds its styles and pictures. It runs nothing, and is no part of this origin.
REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'; sandbox"


class Exposure(BaseModel):
    camera: int = Field(ge=0)
    seconds: float = Field(ge=1e-4, le=1)


class Switch(BaseModel):
    on: bool


class Site:
    def __init__(self, machine: Machine, settings: CabSettings) -> None:
        self._machine = machine
        self._busy = ""  # with what
        self._setup = JobSetup(machine, chosen_path(settings.models_folder, "models"))
        self._recording = Recording(machine.feeds, chosen_path(settings.frames_folder, "frames"))
        self._weedctl = Weedctl(machine, chosen_path(settings.log_folder, "spray_logs"))
        self.pictures = Pictures(machine)
        self.controls = Controls(machine, lambda: {"busy": self._busy, "recording": self._recording.state})
        self.application = page_application(Path(__file__).with_name("static"))
        self.application.on_cleanup.append(self._close)
        self.application.add_routes(
            [
                web.get("/controls", self.controls.serve),
                web.get("/pictures", self.pictures.serve),
                web.post("/stop", self._stop),
                web.post("/arm", self._arm),
                web.get("/choices", self._choices),
                web.post("/choose", self._choose),
                web.post("/expose", self._expose),
                web.post("/record", self._record),
                web.post("/doctor", self._doctor),
                web.get("/jobs", self._jobs),
                web.post("/jobs/{name}", self._make_report),
                web.get("/jobs/{name}/report.{kind:html|zip}", self._report),
            ]
        )

    @never_throttled
    async def _stop(self, request: web.Request) -> web.Response:
        await self.controls.stop()
        return web.json_response({})

    async def _arm(self, request: web.Request) -> web.Response:
        wish = parse(Arming, await request.read())
        self._require_idle()
        await self.controls.arm(wish)
        return web.json_response({})

    async def _choices(self, request: web.Request) -> web.Response:
        await self._machine.next_status()
        return web.json_response([job._asdict() for job in await asyncio.to_thread(self._setup.jobs)])

    async def _choose(self, request: web.Request) -> web.Response:
        choice = parse(JobChoice, await request.read())
        async with self._while_disarmed("Changing the job"):
            await self._setup.choose(choice)
        return web.json_response({})

    async def _expose(self, request: web.Request) -> web.Response:
        wish = parse(Exposure, await request.read())
        if wish.camera >= len(self._machine.feeds):
            raise WeedError("There is no such camera.")
        async with self._while_disarmed("Setting the exposure"):
            await self._setup.expose(self._machine.feeds[wish.camera], wish.seconds)
        return web.json_response({})

    async def _record(self, request: web.Request) -> web.Response:
        self._recording.switch(parse(Switch, await request.read()).on)
        return web.json_response({})

    async def _doctor(self, request: web.Request) -> web.Response:
        async with self._while_disarmed("Checking the machine"):
            return web.json_response(await self._weedctl.doctor())

    async def _jobs(self, request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._weedctl.jobs))

    async def _make_report(self, request: web.Request) -> web.Response:
        async with self._while_disarmed("Making a report"):
            await self._weedctl.make_report(request.match_info["name"])
        return web.json_response({})

    async def _report(self, request: web.Request) -> web.FileResponse:
        name, packed = request.match_info["name"], request.match_info["kind"] == "zip"
        download = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(Path(name).stem, safe='')}.zip"}
        headers = download if packed else {"Content-Security-Policy": REPORT_POLICY}
        return web.FileResponse(self._weedctl.report(name, packed), headers=headers)

    async def _close(self, application: web.Application) -> None:
        self._recording.switch(False)
        self._weedctl.close()

    def _require_idle(self) -> None:
        if self._busy:
            raise WeedError(f"{self._busy}: wait for that to end.")

    @contextlib.asynccontextmanager
    async def _while_disarmed(self, what: str) -> AsyncIterator[None]:
        self._require_idle()
        self._busy = what
        try:
            await self._machine.require_disarmed()
            yield
        finally:
            self._busy = ""
