"""The files of a label set, and finding the picture that a label means."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

from weed_core import yaml_files
from weed_core.errors import WeedError
from weed_core.images import IMAGE_SUFFIXES, visible_files

MASK_FOLDERS = frozenset({"segmentationclass", "segmentationobject"})
# LabelMe's exports draw the labels on copies of the pictures, under the same names.
PREVIEW_FOLDER_ENDING = "visualization"
MAX_LABEL_BYTES = 1 << 30


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise WeedError(f"is larger than the limit of {MAX_LABEL_BYTES >> 20} MB for a label file")
    return path.read_bytes()


def read_lines(path: Path) -> list[str]:
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise WeedError("is not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise WeedError("is not UTF-8 text; save it as UTF-8")
    return [line.strip() for line in text.splitlines()]


def mentions(path: Path, text: str) -> bool:
    """Overlooks the zero bytes of UTF-16, which the JSON and XML parsers read as well."""
    try:
        return text.encode() in read_bytes(path).replace(b"\0", b"")
    except WeedError as error:
        raise WeedError(f"{path} {error}") from error


@contextmanager
def json_document(path: Path, label_format: str) -> Iterator[Any]:
    """Within it, a missing or mistyped field is reported as the file's fault."""
    try:
        yield json.loads(read_bytes(path))
    except KeyError as error:
        raise WeedError(f"lacks the {label_format} field {error}") from error
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise WeedError(f"is not {label_format} JSON: {error}") from error


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_bytes(path))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise WeedError(f"is not well-formed XML: {error}") from error


def read_yaml(path: Path) -> dict[str, Any]:
    """An Ultralytics data file, with every value left as text, so that a class called `no` stays one."""
    fields = yaml_files.read_yaml(path, as_text=True)
    return fields if isinstance(fields, dict) else {}


def _common_run(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    pairs = list(zip(first, second, strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a.lower() != b.lower()), len(pairs))


def _stem(path: PurePath) -> str:
    return (path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name).lower()


class Folder:
    """All that lies below `root`, or just `files`."""

    def __init__(self, root: Path, files: list[Path] | None = None) -> None:
        self.root = root
        self.files = visible_files(root) if files is None else files
        self.pictures: list[Path] = []
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self.add_pictures(self.files)

    def add_pictures(self, files: Iterable[Path]) -> None:
        for path in files:
            place = path.parent.name.lower()
            drawn = place in MASK_FOLDERS or (place.endswith(PREVIEW_FOLDER_ENDING) and path.parent != self.root)
            if path.suffix.lower() in IMAGE_SUFFIXES and not drawn:
                self.pictures.append(path)
                self._by_stem[_stem(path)].append(path)

    def masks(self, folder_name: str) -> list[Path]:
        return [path for path in self.with_suffix(*IMAGE_SUFFIXES) if path.parent.name.lower() == folder_name.lower()]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def picture(self, reference: str, label_file: Path) -> Path | None:
        """The picture that a label file names, by a path from any machine, with or without an extension.

        Of several with that name, the one nearest the label file is meant, and then the one whose path ends alike.
        """
        named = PureWindowsPath(reference.strip())
        candidates = self._by_stem.get(_stem(named)) or self._by_stem.get(unquote(_stem(named)), [])

        def likeness(path: Path) -> tuple[int, ...]:
            near = _common_run(path.parent.parts, label_file.parent.parts)
            words = set(path.relative_to(self.root).parts[:-1]) & set(label_file.stem.split("_"))
            alike = _common_run(path.parent.parts[::-1], (named.parent.parts or label_file.parent.parts)[::-1])
            return near, alike, len(words), path.name == named.name

        ranked = sorted(candidates, key=likeness, reverse=True)
        if len(ranked) > 1 and likeness(ranked[0]) == likeness(ranked[1]):
            raise WeedError(f"'{reference}' could mean {ranked[0]} or {ranked[1]}; rename one")
        return ranked[0] if ranked else None

    def require_picture(self, reference: str, label_file: Path) -> Path:
        if (path := self.picture(reference, label_file)) is None:
            raise WeedError(f"its image '{reference}' is missing")
        return path
