"""Keeps our own processes on one computer off each other's outputs."""

from __future__ import annotations

import socket
import zlib

from weed_core.errors import WeedError


def claim(output: str) -> socket.socket:
    """Ours until the socket is closed. The kernel frees an abstract socket's name however its owner ends."""
    holder = socket.socket(socket.AF_UNIX)
    try:
        holder.bind(f"\0weed_valves_{zlib.crc32(output.encode()):08x}")
    except OSError as error:
        holder.close()
        raise WeedError(f"another valves node or `weedctl nozzles` is driving {output}") from error
    return holder
