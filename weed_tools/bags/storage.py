"""One file of a bag: read by rosbags where it is whole, and salvaged from the front where it is not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from weed_core.errors import WeedError
from weed_tools.bags import salvage
from weed_tools.bags.salvage import is_ros1

_RENAMED = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"}  # since early ROS 1


class Topic(NamedTuple):
    name: str
    type: str


class Storage:
    """`broken` may turn true only as the messages are read. `stack` closes what is opened."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path, self._stack, self.broken = path, stack, False
        self.is_ros1 = is_ros1(path)
        self._idle: list[Any] = []  # a reader serves one stream at a time
        self.counts = Counter[Topic]()
        # On a damaged file, rosbags raises whatever its parsing runs into.
        with suppress(Exception):
            if path.suffix != ".db3" or salvage.sqlite_is_whole(path):
                self._idle.append(self._open())
                for connection in self._idle[0].connections:
                    self.counts += Counter({_topic(connection): connection.msgcount})
        self._has_index = bool(self.counts) and (path.suffix != ".mcap" or _is_indexed(self._idle[0].storage))
        if not self.counts:
            self.counts = Counter(topic for topic, _, _ in self.messages(None))

    def messages(self, topics: Collection[Topic] | None) -> Iterator[tuple[Topic, int, bytes]]:
        """Each with its time of recording in nanoseconds, up to any break. Several may run at once."""
        try:
            if self._has_index and topics:
                yield from self._indexed(topics)
                return
            for name, kind, recorded, data in salvage.messages(self._path):
                if topics is None or _named(name, kind) in topics:
                    yield _named(name, kind), recorded, data
        except (WeedError, PermissionError):
            raise
        except Exception:
            self.broken = True

    def _indexed(self, topics: Collection[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
        reader = self._idle.pop() if self._idle else self._open()
        try:
            wanted = [connection for connection in reader.connections if _topic(connection) in topics]
            yield from ((_topic(connection), recorded, data) for connection, recorded, data in reader.messages(wanted))
        finally:
            self._idle.append(reader)

    def _open(self) -> Any:
        from rosbags import rosbag1, rosbag2
        from rosbags.rosbag2 import storage_mcap, storage_sqlite3

        # Each topic's QoS is YAML, which rosbags would load without limits, and which we never use.
        for module in (storage_mcap, storage_sqlite3):
            vars(module)["parse_qos"] = lambda _: []
        return self._stack.enter_context((rosbag1 if self.is_ros1 else rosbag2).Reader(self._path))


def _is_indexed(mcap: Any) -> bool:
    """Without an index, as rosbag2's fastwrite preset records, rosbags gives nothing or stops at a late message."""
    return bool(mcap.chunks) and all(chunk.message_index_offsets for chunk in mcap.chunks)


def _topic(connection: Any) -> Topic:
    is_ros = getattr(connection.ext, "serialization_format", "cdr") == "cdr"
    return _named(connection.topic, connection.msgtype if is_ros else "not CDR")


def _named(name: str, kind: str) -> Topic:
    return Topic(name, _RENAMED.get(kind, kind))
