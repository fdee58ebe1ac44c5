"""Clicks from a JSON file, and the frames that they name."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from weed_core.errors import WeedError, prefixed
from weed_core.models import first_fault
from weed_core.small_files import read_at_most
from weed_tools.teach.footage import Footage, Shot, shot_of
from weed_training.teaching.lesson import MOST_CLICKS, Click, Label

MOST_BYTES = 1 << 20
MOST_FRAMES = 300
Pixel = Annotated[float, Field(strict=True)]


class Entry(BaseModel):
    """`x` and `y` are pixels of the upright picture, from its top left."""

    model_config = ConfigDict(allow_inf_nan=False)

    file_name: str | None = None
    frame: Annotated[int, Field(ge=0)] | None = None
    x: Pixel
    y: Pixel
    label: Annotated[Label, BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)]


def read_entries(path: Path) -> list[Entry]:
    with prefixed(f"{path}:"):
        content = read_at_most(path, MOST_BYTES, "the limit of 1 MB for clicks")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise WeedError(f"{path} is not JSON: {error}") from None
    if not isinstance(document, list):
        raise WeedError(f"{path} must be a list of clicks, each with file_name or frame, x, y and label")
    if len(document) > MOST_CLICKS:
        raise WeedError(f"{path} has {len(document)} clicks, and a model takes at most {MOST_CLICKS}")
    entries = []
    for number, fields in enumerate(document, 1):
        try:
            entries.append(Entry.model_validate(fields))
        except ValidationError as error:
            raise WeedError(f"{path}: click {number}: {first_fault(error)}") from None
    return entries


def place_entries(path: Path, entries: list[Entry], footage: Footage) -> tuple[list[Click], list[Shot]]:
    """The clicks, in the file's order, and the frames that they lie on."""
    by_frame = defaultdict(list)
    for index, entry in enumerate(entries):
        try:
            by_frame[_frame_number(entry, footage)].append(index)
        except WeedError as error:
            raise WeedError(f"{path}: click {index + 1} {error}") from None
    if len(by_frame) > MOST_FRAMES:
        raise WeedError(f"{path} has clicks on {len(by_frame)} frames, and the limit is {MOST_FRAMES}")
    clicks, shots = {}, []
    for frame in footage.source.at(sorted(by_frame)) if by_frame else ():
        shots.append(shot := shot_of(frame))
        height, width = frame.bgr.shape[:2]
        for index in by_frame.pop(frame.number):
            x, y, label = entries[index].x, entries[index].y, entries[index].label
            if not (0 <= x < width and 0 <= y < height):
                raise WeedError(
                    f"{path}: click {index + 1}, at ({x:g}, {y:g}), is outside {shot.still.title}, "
                    f"which is {width}×{height}"
                )
            across, down = min((x + 0.5) / width, 1), min((y + 0.5) / height, 1)
            clicks[index] = Click(frame=shot.still.id, x=across, y=down, label=label, file=ascii(str(path.resolve())))
    for number, (index, *_) in by_frame.items():
        frame_name = entries[index].file_name if footage.source.pictures else f"frame {number}"
        raise WeedError(f"{path}: click {index + 1} is on {frame_name}, which cannot be read from {footage.path}")
    if all(entry.x <= 1 and entry.y <= 1 for entry in entries) and entries:
        raise WeedError(f"{path}: no x or y is above 1; give them in pixels, not as shares of the picture")
    return [clicks[index] for index in sorted(clicks)], shots


def _frame_number(entry: Entry, footage: Footage) -> int:
    if not (names := list(footage.source.pictures)):
        if entry.frame is None:
            raise WeedError(f"has no frame, which a click on {footage.path} needs in place of file_name")
        return entry.frame
    if entry.file_name is None:
        raise WeedError(f"has no file_name, which a click on {footage.path} needs")
    given = PureWindowsPath(entry.file_name).as_posix()
    # A path from further up will do, or from further down if it is plain which is meant.
    above = sorted((name for name in names if f"/{given}".endswith(f"/{name}")), key=len)[-1:]
    if len(fitting := above or [name for name in names if name.endswith(f"/{given}")]) != 1:
        fault = f"may be {' or '.join(fitting[:2])}" if fitting else f"is no picture of {footage.path}"
        raise WeedError(f"is on {entry.file_name!r}, which {fault}")
    return names.index(fitting[0])
