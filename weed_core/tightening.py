"""While the sprayer is armed, a setting may only change towards spraying less."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from weed_core.errors import WeedError

# By setting: whether a new value is at least as safe as the old. One that is not listed cannot change at all.
Safer = Mapping[str, Callable[[Any, Any], bool]]


def refuse_loosening(old: Mapping[str, Any], new: Mapping[str, Any], safer: Safer) -> None:
    for name, value in new.items():
        if value != old[name] and not (name in safer and safer[name](value, old[name])):
            raise WeedError(
                f"'{name}' cannot change from {old[name]} to {value} while the sprayer is armed: disarm first"
            )
