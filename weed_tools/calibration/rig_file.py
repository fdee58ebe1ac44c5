"""Changing values in a user's rig file and nothing else: not its comments, order or permissions."""

from __future__ import annotations

import io
import itertools
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from weed_core.errors import WeedError
from weed_sprayer.description import describe
from weed_sprayer.geometry.rig import Rig, example_rig_path, load_rig

Changes = Mapping[tuple[str, ...], float]


def open_rig(path: Path) -> Rig:
    """A rig that may be written back."""
    if not path.exists():
        raise WeedError(f"there is no rig file {path}: copy {example_rig_path()} there and describe your machine in it")
    if path.samefile(example_rig_path()):
        raise WeedError(f"{path} is the shipped example: calibrate a copy of it")
    return load_rig(path)


def value_in(rig: Rig, key: tuple[str, ...]) -> float | None:
    value: Any = rig.model_dump()
    for part in key:
        value = value and value[part]
    return value


def update_rig(path: Path, changes: Changes) -> Path:
    """Write the changes, all or none, and return where the previous file is kept."""
    path = path.resolve()
    intended = describe(_changed(open_rig(path).model_dump(), changes), Rig, "the result")
    original = path.read_bytes()
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    text = io.StringIO()
    yaml.dump(_changed(yaml.load(original), changes), text)

    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        with draft.open("w", encoding="utf-8", newline="\r\n" if b"\r\n" in original else "\n") as file:
            file.write(text.getvalue().replace("\r\n", "\n"))  # comments keep their own line ends
            file.flush()
            os.fsync(file.fileno())
        if load_rig(draft) != intended:
            raise WeedError(f"{path} shares these values with other entries through a YAML anchor: enter them by hand")
        shutil.copymode(path, draft)
        backups = (path.with_name(f"{path.name}.~{number}~") for number in itertools.count(1))
        backup = next(name for name in backups if not name.exists())
        shutil.copy2(path, backup)
        draft.replace(path)
    return backup


def _changed(content: Any, changes: Changes) -> Any:
    for (*sections, name), value in changes.items():
        section = content
        for part in sections:
            if section.get(part) is None:
                section[part] = {}
            section = section[part]
        section[name] = value
    return content
