"""A set that is named by one file. Only what that file points to is looked at, since it may lie among anything."""

from __future__ import annotations

import os
from pathlib import Path, PureWindowsPath

from weed_core.errors import WeedError
from weed_core.images import visible_files
from weed_training.labels.files import Folder, read_lines, read_yaml
from weed_training.labels.splits import located, split_entries

NAME_THE_FOLDER = "name the folder that has both pictures and labels"
LABEL_FOLDERS = ("annotations", "annotation", "ann", "labels")
PICTURE_FOLDERS = (".", "images", "img", "JPEGImages", "data")


class AroundLabelFile(Folder):
    """Looks for each picture in the places where labelling tools put them."""

    def __init__(self, file: Path) -> None:
        root = file.parents[1] if file.parent.name.lower() in LABEL_FOLDERS else file.parent
        super().__init__(root, [file])
        # instances_val2017.json labels val2017/.
        places = [root / name / own for name in PICTURE_FOLDERS for own in (".", file.stem.rpartition("_")[2])]
        self._places, self._searched, self._listed = [file.parent, *places], set[tuple[str, ...]](), set[Path]()

    def picture(self, reference: str, label_file: Path) -> Path | None:
        if (parts := PureWindowsPath(reference.strip()).parent.parts) not in self._searched:
            self._searched.add(parts)
            paths = (base.joinpath(*parts[start:]) for base in self._places for start in range(len(parts) + 1))
            for place in sorted({Path(os.path.normpath(path)) for path in paths} - self._listed):
                self._listed.add(place)
                if place.is_relative_to(self.root) and os.path.isdir(place):
                    self.add_pictures(path for path in sorted(place.glob("[!.]*")) if path.is_file())
        return super().picture(reference, label_file)

    def require_picture(self, reference: str, label_file: Path) -> Path:
        try:
            return super().require_picture(reference, label_file)
        except WeedError as error:
            raise WeedError(f"{error}; to search further, {NAME_THE_FOLDER}") from error


def _labels_of(pictures: Path) -> Path:
    """Ultralytics' rule: the last `images` in the path becomes `labels`."""
    before, found, after = f"{pictures.as_posix()}/".rpartition("/images/")
    return Path(f"{before}/labels/{after}") if found else pictures


def _root_of(file: Path, stated: object, entries: list[str]) -> Path:
    if all(os.path.isabs(entry) and os.path.exists(entry) for entry in entries):
        return Path(os.path.commonpath([Path(entry).parent for entry in entries]))
    root = Path(os.path.normpath(file.parent / str(stated or "")))
    return root if os.path.isdir(root) else file.parent


def _named_by_data_file(file: Path) -> Folder:
    fields = read_yaml(file)
    if not (entries := split_entries(fields)):
        raise WeedError(f"it has no `train` or `val`; {NAME_THE_FOLDER}")
    root = _root_of(file, fields.get("path"), [entry for _, entry in entries])
    files = [file]
    for split, entry in entries:
        if (place := located(entry, root)) is None:
            # Exports name a test split whether or not they have one.
            if split != "test":
                raise WeedError(f"its {split} pictures, '{entry}', are not in {root}; {NAME_THE_FOLDER}")
        elif place.is_dir():
            files += visible_files(place) + visible_files(_labels_of(place))
        else:
            pictures = [picture for line in read_lines(place) if line and (picture := located(line, root))]
            labels = [_labels_of(picture.parent) / f"{picture.stem}.txt" for picture in pictures]
            files += [place, *pictures, *filter(Path.is_file, labels)]
    return Folder(root, list(dict.fromkeys(files)))


def folder_of(file: Path) -> Folder:
    file = Path(os.path.abspath(file))
    if file.suffix.lower() in (".json", ".xml"):
        return AroundLabelFile(file)
    if file.suffix.lower() not in (".yaml", ".yml"):
        raise WeedError(f"{file} is no JSON, XML or YAML file of labels; {NAME_THE_FOLDER}, unpacked")
    try:
        return _named_by_data_file(file)
    except WeedError as error:
        raise WeedError(f"{file}: {error}") from error
