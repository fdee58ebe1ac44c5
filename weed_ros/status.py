"""weed_msgs/SprayerStatus as plain values, for JSON."""

from __future__ import annotations

import math
from array import array
from typing import Any

from weed_ros.messages import to_seconds


def status_fields(status: Any) -> dict[str, Any]:
    """By the message's own names, with `time` for its header and None for NaN."""
    names = [name for name in status.get_fields_and_field_types() if name != "header"]
    return {"time": to_seconds(status.header.stamp), **{name: _plain(getattr(status, name)) for name in names}}


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    return list(value) if isinstance(value, array) else value
