"""Model folders: `NAME/detector` and `NAME/classifier`, named by path or by shipped name."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Literal, overload

from pydantic import ValidationError

from weed_core.errors import WeedError
from weed_core.manifest import FORMAT_VERSION, ClassifierManifest, DetectorManifest, Manifest
from weed_core.resources import shipped_models

Part = Literal["detector", "classifier"]
FALLOW_MODEL = "plants"  # and the base of training
MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
GRAPH = "int8.onnx"
ANSWER = "answer.npz"
MAX_MANIFEST_BYTES = 1 << 20


def shipped_names() -> list[str]:
    return sorted({path.parents[1].name for path in shipped_models().glob(f"*/*/{MANIFEST}")})


def model_folder(model: str | Path) -> Path:
    """A shipped name always means the shipped model; write `./soy` for a folder of your own with that name."""
    if isinstance(model, str) and model in shipped_names():
        return shipped_models() / model
    folder = Path(model).expanduser()
    if not model or not folder.is_dir():
        raise WeedError(f"model '{model}' is neither a folder nor a shipped model ({', '.join(shipped_names())})")
    return folder.absolute().parent if (folder / MANIFEST).exists() else folder


def has_part(model: str | Path, part: Part) -> bool:
    return (model_folder(model) / part).exists()


@overload
def load_manifest(model: str | Path, part: Literal["detector"]) -> DetectorManifest: ...
@overload
def load_manifest(model: str | Path, part: Literal["classifier"]) -> ClassifierManifest: ...
def load_manifest(model: str | Path, part: Part) -> Manifest:
    path = model_folder(model) / part / MANIFEST
    if not path.is_file():
        raise WeedError(f"model '{model}' has no {part}: {path} is missing")
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise WeedError(f"{path} is larger than the limit of 1 MB for a manifest")
    try:
        fields = json.loads(path.read_bytes())
        if (version := fields.get("format_version")) != FORMAT_VERSION:
            raise WeedError(f"{path} has format version {version}; this release reads version {FORMAT_VERSION}")
        return (DetectorManifest if part == "detector" else ClassifierManifest).model_validate(fields)
    except ValidationError as error:
        raise WeedError(f"{path}: {first_fault(error)}") from error
    except (ValueError, AttributeError, RecursionError) as error:
        raise WeedError(f"{path} is not a JSON object: {error}") from error


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))


def read_model_file(model: str | Path, manifest: DetectorManifest | ClassifierManifest, name: str) -> bytes:
    """The bytes of one of a part's files, checked against the manifest."""
    path = model_folder(model) / manifest.kind / name
    try:
        content = path.read_bytes()
    except OSError as error:
        raise WeedError(f"cannot read {path}: {error.strerror}") from error
    if hashlib.sha256(content).hexdigest() != manifest.sha256.get(name):
        raise WeedError(f"{path} is corrupt or belongs to another model: its checksum is not the manifest's")
    return content
