"""A bag: a folder as rosbag2 writes it, with or without its metadata.yaml, or one of its files; or ROS 1's."""

from __future__ import annotations

import contextlib
import itertools
import struct
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import zstandard

from weed_core.errors import WeedError
from weed_core.images import find_images, natural_order
from weed_core.yaml_files import read_yaml
from weed_tools.bags.salvage import ROS1_ENDINGS, unzstd
from weed_tools.bags.storage import Storage, Topic

ENDINGS = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message begins so


class Message(NamedTuple):
    topic: Topic
    recorded: int  # ns
    data: bytes

    @property
    def stamp(self) -> int:
        """In nanoseconds, of a message that begins with a header; 0 for one that is too short."""
        if len(self.data) < 12:
            return 0
        sec, nanosec = struct.unpack_from("<iI" if self.data[1] & 1 else ">iI", self.data, 4)
        return sec * 10**9 + nanosec


def is_bag(path: str | Path) -> bool:
    return bool(_storage_files(Path(path)))


class Bag(contextlib.ExitStack):
    """A context manager. `counts` has the topics that hold messages."""

    def __init__(self, path: str | Path) -> None:
        super().__init__()
        self.path = Path(path).expanduser()
        if not self.path.exists():
            raise WeedError(f"{path} does not exist")
        if not (files := _storage_files(self.path)):
            raise WeedError(f"{path} is not a bag, which is an .mcap, .db3 or .bag file, or a folder of them")
        self._missing = _missing_files(self.path, files)
        self._files = {file.name: self._open(file) for file in files}
        self.counts = sum((file.counts for file in self._files.values()), Counter[Topic]())

    def messages(self, *topics: Topic) -> Iterator[Message]:
        """In the order of recording. Several streams may be read at once."""
        for file in self._files.values():
            try:
                for topic, recorded, data in file.messages(topics) if file.counts.keys() & set(topics) else ():
                    if file.is_ros1:
                        data = _as_cdr(data, topic)
                    yield Message(topic, recorded, unzstd(data) if data[:4] == _ZSTD_MAGIC else data)
            except zstandard.ZstdError:
                file.broken = True

    def streams(self, topics: Collection[Topic]) -> dict[Topic, Iterator[Message]]:
        """From one pass over the bag. For topics of small messages, which wait in memory for the slowest reader."""

        def own(topic: Topic, shared: Iterator[Message]) -> Iterator[Message]:
            # The count spares reading to the bag's end for a topic that has no more.
            yield from itertools.islice((message for message in shared if message.topic == topic), self.counts[topic])

        copies = itertools.tee(self.messages(*topics), len(topics))
        return {topic: own(topic, copy) for topic, copy in zip(topics, copies, strict=True)}

    def damage(self) -> list[str]:
        """What is known to be lost. Some breaks are found only by reading."""
        broken = [name for name, file in self._files.items() if file.broken]
        return [f"{name} is truncated or damaged, and was read up to the break" for name in broken] + [
            f"{name} is in metadata.yaml, but missing from the bag" for name in self._missing
        ]

    def _open(self, file: Path) -> Storage:
        if file.suffix == ".zstd":
            plain = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="weed_detector_")), file.stem)
            # What a damaged archive lacks is then missing from the plain file, whose reader notices.
            with file.open("rb") as source, plain.open("wb") as target, contextlib.suppress(zstandard.ZstdError):
                zstandard.ZstdDecompressor().copy_stream(source, target)
            file = plain
        return Storage(file, self)


@cache
def typestore() -> Any:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_HUMBLE)


def _as_cdr(data: bytes, topic: Topic) -> bytes:
    """The messages that we read have the same fields in ROS 1, but for the header's `seq`. Empty if it is corrupt."""
    try:
        return bytes(typestore().ros1_to_cdr(data, topic.type))
    except Exception:  # which one depends on rosbags' version
        return b""


def _storage_files(path: Path) -> list[Path]:
    folder = path.parent if path.name == "metadata.yaml" else path
    candidates = [file for file in folder.iterdir() if not file.name.startswith(".")] if folder.is_dir() else [path]
    files = {file for file in candidates if file.name.lower().endswith(ENDINGS) and file.is_file()}
    if not files:
        files = {file for file in candidates if file.name.lower().endswith(ROS1_ENDINGS) and file.is_file()}
        if files and folder.is_dir() and find_images(folder):  # pictures, beside the bag that they came from
            return []
    # Playing a compressed bag leaves a plain copy beside each file.
    return sorted((file for file in files if file.with_name(file.name + ".zstd") not in files), key=natural_order)


def _missing_files(path: Path, present: list[Path]) -> list[str]:
    """The files say all else about themselves, so metadata that is absent or broken does no harm."""
    metadata = path if path.name == "metadata.yaml" else path / "metadata.yaml"
    try:
        listed = read_yaml(metadata)["rosbag2_bagfile_information"]["relative_file_paths"]
        names = {Path(name).name for name in listed}
    except (WeedError, LookupError, TypeError):
        return []
    return sorted(names - {file.name for file in present}) if len(names) > len(present) else []
