"""Reads a bag's file from the front, since one whose recorder died has no index and rosbags refuses it."""

from __future__ import annotations

import bz2
import contextlib
import io
import itertools
import sqlite3
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import zstandard

from weed_core.errors import WeedError

MAX_RECORD_BYTES = 1 << 30  # also of a chunk, once decompressed
ROS1_ENDINGS = (".bag", ".bag.active")  # the latter until the recorder closes it
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 3, 4, 5, 6, 15  # MCAP's opcodes
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\2", b"\5", b"\7"

Row = tuple[str, str, int, bytes]  # topic, type, time of recording in ns, data


def messages(path: Path) -> Iterator[Row]:
    """Raises WeedError for another kind of file, and any other exception at the break."""
    with path.open("rb") as file:
        if is_ros1(path):
            kind, magic, rows = "a ROS 1 bag", b"#ROSBAG V2.0\n", _ros1(file, {})
        elif path.suffix.lower() == ".mcap":
            kind, magic, rows = "an MCAP", b"\x89MCAP0\r\n", _mcap(file)
        else:
            kind, magic, rows = "an sqlite3", b"SQLite format 3\0", _sqlite(path)
        if not magic.startswith(file.read(len(magic))):
            raise WeedError(f"{path} is not {kind} file")
        yield from rows


def is_ros1(path: Path) -> bool:
    return path.name.lower().endswith(ROS1_ENDINGS)


def sqlite_is_whole(path: Path) -> bool:
    """rosbags overlooks a last page that is cut short, and what a crash left in the -wal file."""
    return not _is_cut(path) and not Path(f"{path}-wal").exists()


def unzstd(data: bytes) -> bytes:
    """As much as is there, up to the limit."""
    pieces = zstandard.ZstdDecompressor().read_to_iter(data, write_size=1 << 20)
    return b"".join(itertools.islice(pieces, MAX_RECORD_BYTES >> 20))


def _is_cut(path: Path) -> bool:
    with path.open("rb") as file:
        page_size, pages = struct.unpack(">16xH10xI", file.read(32))
    return path.stat().st_size < pages * (65536 if page_size == 1 else page_size)


def _sqlite(path: Path) -> Iterator[Row]:
    uri = f"{path.resolve().as_uri()}?{'mode=ro' if Path(f'{path}-wal').exists() else 'immutable=1'}"
    with contextlib.closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as database:
        database.execute("PRAGMA writable_schema=ON")  # it writes nothing, but accepts a short file
        rows = database.execute(
            "SELECT name, CASE serialization_format WHEN 'cdr' THEN type ELSE 'not CDR' END, timestamp, data "
            "FROM messages NOT INDEXED CROSS JOIN topics ON topics.id = topic_id"
        )
        if _is_cut(path):
            # SQLite fills the rest of a page with zeros, so the last message may only seem whole.
            yield from (row for row, _ in itertools.pairwise(rows))
            raise EOFError
        yield from rows


def _mcap(file: BinaryIO) -> Iterator[Row]:
    types, topics = {0: ""}, dict[int, tuple[str, str]]()
    for opcode, length, stream in _mcap_records(file):
        if opcode == _MESSAGE:
            channel, recorded = struct.unpack("<H4xQ8x", stream.read(22))
            yield *topics[channel], recorded, _read(stream, length - 22)
        elif opcode == _SCHEMA:
            schema = _number(stream, 2)
            types[schema] = _sized(stream).decode()
        elif opcode == _CHANNEL:
            channel, schema, name = _number(stream, 2), _number(stream, 2), _sized(stream).decode()
            topics[channel] = name, types[schema] if _sized(stream) == b"cdr" else "not CDR"


def _mcap_records(stream: BinaryIO, in_chunk: bool = False) -> Iterator[tuple[int, int, BinaryIO]]:
    """The opcode, the length, and a stream that stands at the content; for those inside chunks too."""
    while (head := stream.read(9)) or not in_chunk:
        opcode, length = struct.unpack("<BQ", head)
        following = stream.tell() + length
        if opcode == _DATA_END:
            return
        if not opcode:  # the zeros that a power cut leaves
            raise EOFError
        if opcode == _CHUNK and not in_chunk:
            stream.seek(28, io.SEEK_CUR)
            compression, size = _sized(stream), _number(stream, 8)
            if not compression:
                continue  # its records follow in place
            yield from _mcap_records(_unpacked(compression, stream.read(min(size, MAX_RECORD_BYTES))), in_chunk=True)
        else:
            yield opcode, length, stream
        stream.seek(following)


def _ros1(stream: BinaryIO, topics: dict[bytes, tuple[str, str]], in_chunk: bool = False) -> Iterator[Row]:
    """A file that needs this has no whole index, so its end is a break too."""
    while not in_chunk or stream.tell() < len(stream.getbuffer()):  # type: ignore[attr-defined]
        header = _ros1_fields(_sized(stream))
        if header[b"op"] == _ROS1_CHUNK and not in_chunk:
            size = _number(stream, 4)  # 0 in the chunk that was being written
            if header[b"compression"] != b"none":  # else its records follow in place
                packed = stream.read(min(size or MAX_RECORD_BYTES, MAX_RECORD_BYTES))
                yield from _ros1(_unpacked(header[b"compression"], packed), topics, in_chunk=True)
            continue
        data = _sized(stream)
        if header[b"op"] == _ROS1_CONNECTION:
            topics[header[b"conn"]] = (
                header[b"topic"].decode(),
                _ros1_fields(data)[b"type"].decode().replace("/", "/msg/"),
            )
        elif header[b"op"] == _ROS1_MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            yield *topics[header[b"conn"]], seconds * 10**9 + nanoseconds, data


def _ros1_fields(header: bytes) -> dict[bytes, bytes]:
    stream, fields = io.BytesIO(header), {}
    while stream.tell() < len(header):
        name, _, value = _sized(stream).partition(b"=")
        fields[name] = value
    return fields


def _unpacked(compression: bytes, data: bytes) -> BinaryIO:
    """As much as is there."""
    if compression == b"bz2":
        return io.BytesIO(bz2.BZ2Decompressor().decompress(data, MAX_RECORD_BYTES))
    if compression == b"lz4":
        return io.BytesIO(lz4.frame.LZ4FrameDecompressor().decompress(data, MAX_RECORD_BYTES))
    return io.BytesIO(unzstd(data))


def _read(stream: BinaryIO, length: int) -> bytes:
    if not 0 <= length <= MAX_RECORD_BYTES or len(data := stream.read(length)) < length:
        raise EOFError
    return data


def _number(stream: BinaryIO, size: int) -> int:
    return int.from_bytes(_read(stream, size), "little")


def _sized(stream: BinaryIO) -> bytes:
    return _read(stream, _number(stream, 4))
