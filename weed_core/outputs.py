"""A command's files, written so that a user finds the earlier results or the new ones, and never loses an input."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from weed_core.errors import WeedError

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SPRAY_LOG = re.compile(rb'"format":\s*"weed_detector spray log"')
_REHEARSED = re.compile(rb'"source":\s*"replay"|"example":\s*true')  # the log of a replay, or of the demo
# How the pages and the JSON of our own commands begin. These may be renewed even inside an input's folder.
_EARLIER_RESULT = re.compile(
    rb'\[\]\s*\Z|\[\{"(file_name|frame)": [^{]*?"score"|\{"format": "[^"]*", "images": \d'
    rb'|\{"(detector|classifier)": \{|\{\s*"scenario"|<!doctype html>',
    re.IGNORECASE,
)


class Outputs(contextlib.ExitStack):
    """A context manager. Write to the drafts that it hands out: all take their places at the end, or none does.

    `inputs` are the files and folders that the command reads. Ask for drafts before the work, to be refused early.
    """

    def __init__(self, *inputs: str | Path | None) -> None:
        super().__init__()
        self._inputs = [Path(path).expanduser().resolve() for path in inputs if path]
        self._drafts: dict[Path, Path] = {}  # by their places
        self._parents: set[Path] = set()
        self._scratch: dict[Path, Path] = {}  # by the folder that it lies in
        self._streams: dict[Path, Path] = {}

    def __enter__(self) -> Outputs:
        # By default these end the process on the spot, which would leave the drafts behind.
        fatal = [number for number in _STOPS if signal.getsignal(number) == signal.SIG_DFL]
        self.enter_context(_handling(fatal, lambda number, _: sys.exit(128 + number)))
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:  # type: ignore[override]
        try:
            if error is None:
                self._commit()
        except OSError as failure:
            error = failure
            if failure.errno not in _NO_ROOM:
                raise
        finally:
            super().__exit__(None, None, None)
        if isinstance(error, OSError) and error.errno in _NO_ROOM and self._drafts:
            place = os.path.commonpath(list(self._drafts))
            raise WeedError(f"cannot write {place}: {error.strerror}; earlier results are as they were") from None

    def file(self, path: Path, *endings: str) -> Path:
        """Where to write what belongs at `path`. For a name that the user chose, give the `endings` of its kind."""
        if path.is_dir():
            raise WeedError(f"{path} is a folder, where a file is to be written")
        if path.exists() and (not path.is_file() or str(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))):
            return self._streams.setdefault(path, self._scratch_in(None) / path.name)
        if path.exists() and (cause := self._worth_keeping(path, endings)):
            raise WeedError(f"{path} {cause}, and is never replaced; write to another name")
        return self._draft(path)

    def new_folder(self, path: Path) -> Path:
        """Where to make a folder that must not exist yet, such as a bag."""
        if os.path.lexists(path):
            raise WeedError(f"{path} exists already, and is never overwritten")
        return self._draft(path)

    def omit(self, path: Path) -> None:
        """For a file of the set that this job does not make. An earlier job's would pass for its own."""
        if os.path.lexists(path):
            raise WeedError(f"{path} is an earlier job's, and this one makes none: move it, or write to another folder")

    def _worth_keeping(self, path: Path, endings: tuple[str, ...]) -> str:
        if any(given.is_file() and path.samefile(given) for given in self._inputs):
            return "is an input of this command"
        if not os.access(path, os.W_OK):
            return "is read-only"
        with path.open("rb") as file:
            start = file.read(1024)
        if _SPRAY_LOG.search(start) and not (_REHEARSED.search(start) and not endings):
            return "is a spray log"
        if not start or not endings or _EARLIER_RESULT.match(start):
            return ""
        places = (path.resolve(), path.parent.resolve() / path.name)
        if any(place.is_relative_to(given) for place in places for given in self._inputs):
            return "lies among the inputs of this command"
        return "" if path.suffix.lower() in endings else f"holds something else than {endings[0]} results"

    def _draft(self, path: Path) -> Path:
        place = path.resolve()  # a link stays a link
        if place in self._parents or not self._drafts.keys().isdisjoint([place, *place.parents]):
            raise WeedError(f"{path} is named for two of the results")
        # On the same file system, so that it can be renamed; and no folder is made for results that never come.
        beside = next(folder for folder in place.parents if folder.exists())
        try:
            draft = self._scratch_in(beside) / place.relative_to(beside)
            draft.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WeedError(f"cannot write {path}: {error.strerror}") from None
        self._drafts[place] = draft
        self._parents.update(place.parents)
        return draft

    def _scratch_in(self, folder: Any) -> Path:
        if folder not in self._scratch:
            self._scratch[folder] = Path(
                self.enter_context(tempfile.TemporaryDirectory(prefix=".weedctl_", dir=folder))
            )
        return self._scratch[folder]

    def _commit(self) -> None:
        written = {place: draft for place, draft in self._drafts.items() if draft.exists()}
        for place in self._drafts.keys() - written.keys():
            self.omit(place)
        for place, draft in written.items():
            for file in [draft] if draft.is_file() else filter(Path.is_file, draft.rglob("*")):
                with file.open("rb") as opened:
                    os.fsync(opened.fileno())  # some file systems only now find that they are full
            if place.exists():
                with contextlib.suppress(PermissionError):  # a memory stick's FAT has no modes
                    shutil.copymode(place, draft)
        for stream, draft in self._streams.items():
            if draft.exists():
                sys.stdout.flush()
                # Opened anew, a redirected stdout would have its start overwritten by what is printed next.
                with open(os.dup(1) if stream == Path("/dev/stdout") else stream, "ab") as opened:
                    opened.write(draft.read_bytes())
        heard: list[int] = []
        with _handling(_STOPS, lambda number, _: heard.append(number)):
            for place in written:
                place.parent.mkdir(parents=True, exist_ok=True)
            for place, draft in written.items():
                draft.replace(place)
        if heard:
            signal.raise_signal(heard[0])


@contextlib.contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, Any], Any]) -> Iterator[None]:
    on_main_thread = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, handler) for number in numbers if on_main_thread}
    try:
        yield
    finally:
        for number, previous in earlier.items():
            signal.signal(number, signal.SIG_DFL if previous is None else previous)
