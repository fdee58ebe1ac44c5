"""Gets records onto the disk from a thread of its own, so that a slow or full disk never holds up a valve."""

from __future__ import annotations

import errno
import json
import os
import secrets
import tempfile
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any

from weed_core.errors import WeedError
from weed_core.resources import own_folder

SYNC_PERIOD = 0.5  # s, which is about what a power cut loses
MAX_BACKLOG = 100_000  # records held for a disk that takes nothing: some half an hour of work, in 50 MB
CLOSE_PATIENCE = 3.0  # s
_BATCH = 200  # records encoded in one go; other threads wait meanwhile
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


def default_folder() -> Path:
    return own_folder() / "spray_logs"


def check_folder(folder: Path) -> None:
    """A folder that can never be written stops start-up. A full disk does not, since room may be made later."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        if error.errno not in _DISK_FULL:
            advice = "set log_folder, or spray_log to false"
            raise WeedError(f"cannot write the spray log in {folder}: {error.strerror}; {advice}") from None


def new_log_path(folder: Path) -> Path:
    """The time alone is not unique on a computer that starts with the same date each day."""
    return folder / f"{time.strftime('%Y-%m-%dT%H-%M-%SZ', time.gmtime())}_{secrets.token_hex(3)}.jsonl"


class LogFile:
    """`problem` says why records are not reaching the disk. They wait, and follow once it takes them again."""

    def __init__(self, path: Path) -> None:
        self.path, self.problem = path, ""
        self._backlog: deque[dict[str, Any]] = deque()
        self._lost = 0
        self._unwritten = b""
        self._descriptor: int | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="spray log", daemon=True)
        self._thread.start()

    def put(self, record: dict[str, Any]) -> None:
        if len(self._backlog) >= MAX_BACKLOG:
            self._lost += 1
            return
        self._own_up_to_losses()
        self._backlog.append(record)

    def close(self) -> None:
        self._own_up_to_losses()
        self._closing.set()
        self._thread.join(CLOSE_PATIENCE)
        if self._thread.is_alive():
            self.problem = f"the spray log {self.path} is unfinished: the disk does not answer"

    def _own_up_to_losses(self) -> None:
        if self._lost:
            self._backlog.append({"type": "gap", "records": self._lost})
            self._lost = 0

    def _run(self) -> None:
        last = False
        while not last:
            last = self._closing.wait(SYNC_PERIOD)
            try:
                self._flush()
                self.problem = ""
            except OSError as error:
                self.problem = f"cannot write the spray log {self.path}: {error.strerror}"
        if self._descriptor is not None:
            os.close(self._descriptor)

    def _flush(self) -> None:
        if not self._backlog and not self._unwritten:
            return
        if self._descriptor is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            _sync_folder(self.path.parent)
        while self._unwritten or self._backlog:
            if not self._unwritten:
                records = [self._backlog.popleft() for _ in range(min(len(self._backlog), _BATCH))]
                self._unwritten = "".join(json.dumps(item, separators=(",", ":")) + "\n" for item in records).encode()
            # A full disk may take part of a line, and the rest must follow it exactly.
            self._unwritten = self._unwritten[os.write(self._descriptor, self._unwritten) :]
        os.fsync(self._descriptor)


def _sync_folder(folder: Path) -> None:
    """Otherwise a power cut may leave the new file without a name."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
