"""The one reader of YAML files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from weed_core.errors import WeedError


def read_yaml(path: Path, max_bytes: int = 1 << 20, as_text: bool = False) -> Any:
    """`as_text` leaves every value a string, and ignores tags. The caller adds the file's name to a WeedError."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise WeedError(f"cannot read it: {error.strerror}") from None
    if len(content) > max_bytes:
        raise WeedError(f"it is larger than {max_bytes >> 10} KiB")
    try:
        return YAML(typ="base" if as_text else "safe", pure=True).load(content)
    except RecursionError:
        raise WeedError("not valid YAML: it is nested too deeply") from None
    except Exception as error:  # a bad date, key or tag raises whatever its conversion does
        mark = getattr(error, "problem_mark", None)
        problem = " ".join(str(getattr(error, "problem", None) or error).split())[:200]
        raise WeedError(f"{f'line {mark.line + 1}: ' if mark else ''}not valid YAML: {problem}") from None
