"""Results that are slow to make, kept in the user's cache folder. Losing or spoiling them costs only time."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@dataclass(frozen=True)
class DiskCache:
    """Past `most_bytes`, what was used longest ago goes. Processes and threads may share one."""

    name: str
    most_bytes: int

    @property
    def folder(self) -> Path:
        return Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache"), "weed_detector", self.name)

    def get(self, key: bytes) -> bytes | None:
        with contextlib.suppress(OSError):
            stored = (path := self._path(key)).read_bytes()
            if hashlib.sha256(content := stored[_CHECKSUM_BYTES:]).digest() == stored[:_CHECKSUM_BYTES]:
                os.utime(path)
                return content
        return None

    def put(self, key: bytes, content: bytes) -> None:
        # The disk may be full or read-only, and closing the draft may fail to remove what has been moved.
        with contextlib.suppress(OSError):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self.folder) as draft:
                draft.write(hashlib.sha256(content).digest() + content)
                draft.flush()
                os.replace(draft.name, self._path(key))
        with contextlib.suppress(OSError):
            self._trim()

    def _path(self, key: bytes) -> Path:
        return self.folder / hashlib.sha256(key).hexdigest()[:32]

    def _trim(self) -> None:
        held, files = 0, {file: file.stat() for file in self.folder.iterdir()}
        for file in sorted(files, key=lambda file: -files[file].st_mtime):
            if (held := held + files[file].st_size) > self.most_bytes:
                file.unlink()
