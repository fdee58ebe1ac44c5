"""Saves the cameras' whole frames, for `weedctl teach`."""

from __future__ import annotations

import asyncio
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weed_bringup.cab.feed import Arrived, Feed
from weed_core.errors import WeedError
from weed_detector.doubtful import DISK_RESERVE

PERIOD = 0.5  # s
MAX_FRAMES, LONGEST = 600, 900.0  # of each camera, and s
_LEAST_CHANGE = 2.0  # grey levels in a thumbnail; a vehicle that stands still shows nothing new


class Recording:
    def __init__(self, feeds: list[Feed], root: Path) -> None:
        self._feeds, self._root = feeds, root
        self._task: asyncio.Task | None = None
        self._folder: Path | None = None
        self._thumbnails: dict[str, Any] = {}
        self._frames, self._problem = 0, ""

    @property
    def state(self) -> dict[str, Any]:
        running = bool(self._task and not self._task.done())
        return {"running": running, "folder": str(self._folder or ""), "frames": self._frames, "problem": self._problem}

    def switch(self, on: bool) -> None:
        if on and not self.state["running"]:
            self._folder, self._thumbnails, self._frames, self._problem = None, {}, 0, ""
            self._task = asyncio.create_task(self._record())
        elif not on and self._task:
            self._task.cancel()

    async def _record(self) -> None:
        end = time.monotonic() + LONGEST
        try:
            while time.monotonic() < end and self._frames < MAX_FRAMES * len(self._feeds):
                pause = asyncio.create_task(asyncio.sleep(PERIOD))
                for feed in self._feeds:
                    if image := feed.newest_whole():
                        await asyncio.to_thread(self._save, feed.camera or "camera", image)
                await pause
        except (OSError, WeedError) as error:
            self._problem = f"Recording has stopped: {error}"

    def _save(self, camera: str, image: Arrived) -> None:
        picture = image.picture()
        thumbnail, last = picture.resized(32, 18).astype(np.float32), self._thumbnails.get(camera)
        if last is not None and np.abs(thumbnail - last).mean() < _LEAST_CHANGE:
            return
        if self._folder is None:
            self._root.mkdir(parents=True, exist_ok=True)
            self._folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d_%H-%M_"), dir=self._root))
        if shutil.disk_usage(self._folder).free < DISK_RESERVE:
            raise WeedError("the disk is nearly full")
        draft = self._folder / ".partial"
        draft.write_bytes(cv2.imencode(".jpg", picture.bgr, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes())
        draft.replace(self._folder / f"{camera}_{self._frames:05}.jpg")
        self._thumbnails[camera] = thumbnail
        self._frames += 1
