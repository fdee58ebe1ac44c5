"""All that a model has been taught: its drives, their chosen frames and the clicks, in `MODEL/teaching`."""

from __future__ import annotations

import fcntl
import hashlib
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field, ValidationError

from weed_core.errors import WeedError
from weed_core.manifest import Record, Share
from weed_core.models import first_fault
from weed_core.outputs import Outputs

Label = Literal["crop", "weed", "soil"]
CLASSES: tuple[Label, ...] = get_args(Label)
FrameId = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]

FOLDER = "teaching"
FEWEST_CLICKS = 3  # of each class
MOST_CLICKS = 1500


class Click(Record):
    frame: FrameId
    x: Share  # of the frame's width
    y: Share
    label: Label
    confirmed: bool = False  # the user has looked again, so it is never doubted
    file: str = ""  # that it was read from

    @property
    def place(self) -> tuple[str, float, float]:
        return self.frame, self.x, self.y


class Still(Record):
    """A frame as it is stored. `name` and `number` are its place in the source."""

    id: FrameId
    name: str | None
    number: int
    width: int
    height: int

    @property
    def title(self) -> str:
        return self.name or f"frame {self.number}"


class Drive(Record):
    source: str
    stills: tuple[Still, ...] = ()
    complete: bool = False


class Contents(Record):
    format_version: Literal[1] = 1
    crop: str
    start: str = ""  # the model that fine-tuning starts from
    drives: dict[str, Drive] = Field(default_factory=dict)
    clicks: tuple[Click, ...] = ()


def still_id(jpeg: bytes) -> str:
    return hashlib.sha256(jpeg).hexdigest()[:16]


def shortfall(labels: Sequence[Label]) -> str:
    """Why these clicks make no model yet; empty if they do."""
    counts = Counter(labels)
    if labels and (missing := [label for label in CLASSES if not counts[label]]):
        return f"no click is on {' or '.join(missing)}; each of crop, weed and soil needs at least {FEWEST_CLICKS}"
    if min(counts[label] for label in CLASSES) < FEWEST_CLICKS:
        there = ", ".join(f"{counts[label]} {label}" for label in CLASSES)
        return f"too few clicks ({there}); each class needs at least {FEWEST_CLICKS}, and about 20 do well"
    return ""


def merged_clicks(contents: Contents, drive: str, clicks: Sequence[Click]) -> list[Click]:
    """A file that is given again for a drive takes the place of what it said before."""
    frames = {still.id for still in contents.drives[drive].stills} if drive in contents.drives else set()
    files = {click.file for click in clicks}
    return [*(old for old in contents.clicks if not (old.frame in frames and old.file in files)), *clicks]


def stored_contents(model: Path, crop: str) -> Contents:
    path = model / FOLDER / "lesson.json"
    try:
        contents = Contents.model_validate_json(path.read_bytes()) if path.is_file() else Contents(crop=crop)
    except ValidationError as error:
        raise WeedError(f"{path}: {first_fault(error)}") from None
    if contents.crop != crop:
        raise WeedError(f"{model} is being taught {contents.crop}, not {crop}; choose another --out")
    return contents


class Lesson:
    """Each change is on disk when it returns. `contents` is never altered, only replaced, so any thread may read it."""

    def __init__(self, model: Path, crop: str) -> None:
        self.model, self.folder = model, model / FOLDER
        self.folder.mkdir(parents=True, exist_ok=True)
        self._claim = (self.folder / ".lock").open("w")
        try:
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise WeedError(f"another weedctl teach is at work on {model}; end it first") from None
        self.contents = stored_contents(model, crop)
        self._changing = threading.RLock()

    def close(self) -> None:
        self._claim.close()

    def path(self, frame: str) -> Path:
        return self.folder / "frames" / f"{frame}.jpg"

    def set_start(self, start: str) -> None:
        self._change(start=start)

    def set_clicks(self, clicks: Sequence[Click]) -> None:
        """Of several on one place, the last holds."""
        if len(kept := {click.place: click for click in clicks}) > MOST_CLICKS:
            raise WeedError(f"a model takes at most {MOST_CLICKS} clicks")
        self._change(clicks=tuple(kept.values()))

    def add_still(self, key: str, source: str, still: Still, jpeg: bytes) -> None:
        with self._changing:
            drive = self.contents.drives.get(key) or Drive(source=source)
            with Outputs() as outputs:
                outputs.file(self.path(still.id)).write_bytes(jpeg)
            if all(other.id != still.id for other in drive.stills):
                self._change_drive(key, drive, stills=(*drive.stills, still))

    def complete_drive(self, key: str) -> None:
        with self._changing:
            self._change_drive(key, self.contents.drives[key], complete=True)

    def _change_drive(self, key: str, drive: Drive, **fields: object) -> None:
        self._change(drives=self.contents.drives | {key: drive.model_copy(update=fields)})

    def _change(self, **fields: object) -> None:
        with self._changing:
            contents = self.contents.model_copy(update=fields)
            with Outputs() as outputs:
                outputs.file(self.folder / "lesson.json").write_text(contents.model_dump_json(indent=1), "utf-8")
            self.contents = contents
