"""How a network is trained."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

from pydantic import Field, ValidationError

from weed_core.errors import WeedError
from weed_core.manifest import DetectorArchitecture, NetworkName, Record, Share, Side
from weed_core.models import FALLOW_MODEL, first_fault, load_manifest

IMAGENET = "imagenet"


class Recipe(Record):
    """What the one training loop needs. A run ends at `epochs`, or at `minutes` where that is set."""

    epochs: float = Field(gt=0)
    minutes: float | None = Field(default=None, gt=0)
    batch: int = Field(ge=2, le=4096)
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    rate: float = Field(gt=0)
    backbone_rate_share: float = Field(default=1.0, ge=0)
    momentum: Share = 0.9
    weight_decay: float = Field(default=0.05, ge=0)
    cosine_cycles: int = Field(default=1, ge=0, description="0 keeps the rate constant")
    average_weights: bool = True
    pretrained: bool = True
    start: str = Field(default="", description="a model to fine-tune, instead of ImageNet weights")
    patience: int | None = Field(default=None, ge=1, description="validations without a better score that end the run")
    seed: int = Field(default=0, ge=0)


class DetectorRecipe(Recipe):
    epochs: float = Field(default=100, gt=0)
    batch: int = Field(default=8, ge=2, le=4096)
    rate: float = Field(default=0.003, gt=0)
    backbone_rate_share: float = Field(default=0.3, ge=0)
    architecture: DetectorArchitecture = DetectorArchitecture(
        backbone="minimal", widths=(48, 64, 96), block_convs=3, finest_attention=16, mask_stride=4
    )
    input_size: tuple[Side, Side] | None = None
    anchors: Literal["kmeans++", "kmeans", "coco"] = "kmeans++"
    assignment: Literal["aligned", "best-anchor"] = "aligned"
    outlines: Literal["plants", "teacher", "none"] = Field(default="plants", description="what outlines bare boxes")
    freeze_early_layers: bool = True
    mosaic: Share = 0.5
    pasted_plants: float | None = Field(default=None, ge=0, le=20, description="a picture; unset: if weeds are rare")
    harsh_light: Share = 0.6
    close_ups: Share = 0.05
    straw: Share = 0.0
    noise: Share = 0.05
    enhancement: Share = 0.03
    teacher: str = Field(default="", description="a model of this crop, whose answers are learnt too")
    jitter: bool = Field(default=True, description="turn, scale and recolour every picture, not only mosaics")


class ClassifierRecipe(Recipe):
    epochs: float = Field(default=20, gt=0)
    batch: int = Field(default=32, ge=2, le=4096)
    rate: float = Field(default=0.0006, gt=0)
    network: NetworkName = "skipresnet18"
    input_size: tuple[Side, Side] = (96, 96)
    path_rules: tuple[Literal["batch", "own", "vote"], ...] = Field(default=("batch", "own", "vote"), min_length=1)
    path_warm_up: Share = Field(default=0.5, description="the share of the search in which all paths learn alike")
    search_share: float = Field(default=0.15, gt=0, le=1, description="the share of the run before one path is fixed")
    label_smoothing: Share = 0.1
    balance_classes: bool = True
    jitter_colour: bool = True


# As the papers state them.
PAPER_RECIPES: dict[str, dict[str, object]] = {
    "detector": {
        "architecture": DetectorArchitecture().model_dump(),
        "epochs": 1000,
        "batch": 32,
        "optimiser": "adam",
        "rate": 0.001,
        "backbone_rate_share": 1,
        "momentum": 0.937,
        "weight_decay": 0,
        "cosine_cycles": 4,
        "average_weights": False,
        "assignment": "best-anchor",
        "outlines": "none",
        "freeze_early_layers": False,
        "pasted_plants": 0,
        "harsh_light": 0,
        "close_ups": 0,
        "noise": 0.6,
        "enhancement": 0.5,
        "jitter": False,
    },
    "classifier": {
        "epochs": 100,
        "batch": 64,
        "optimiser": "sgd",
        "rate": 0.001,
        "weight_decay": 0.0005,
        "cosine_cycles": 0,
        "average_weights": False,
        "pretrained": False,
        "input_size": (128, 128),
        "path_warm_up": 0,
        "search_share": 1,
        "label_smoothing": 0,
        "balance_classes": False,
        "jitter_colour": False,
    },
}

AnyRecipe = TypeVar("AnyRecipe", bound=Recipe)


def setting_names(kind: type[Recipe]) -> str:
    """As `--set` takes them, less those that this kind of recipe only inherits."""
    own = [name for name in kind.model_fields if kind is Recipe or name not in Recipe.model_fields]
    parts = [f"architecture.{part}" for part in DetectorArchitecture.model_fields]
    return ", ".join(name for group in own for name in (parts if group == "architecture" else [group]))


def make_recipe(kind: type[AnyRecipe], base: Mapping[str, object], changes: Iterable[str]) -> AnyRecipe:
    """The default recipe, overlaid with `base` and then with changes like `architecture.attention=se`."""
    fields: dict[str, Any] = kind.model_validate({}).model_dump() | copy.deepcopy(dict(base))
    for change in changes:
        name, equals, text = change.partition("=")
        group, _, key = name.strip().rpartition(".")
        target = fields.get(group) if group else fields
        if not equals or not isinstance(target, dict) or key not in target:
            raise WeedError(f"--set {change}: expected NAME=VALUE, with a name from {', '.join(fields)}")
        values = [value.strip() for value in text.strip("[]() ").split(",")]
        target[key] = values if key == "path_rules" or len(values) > 1 else values[0]
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise WeedError(f"recipe: {first_fault(error)}") from error


def starting_fields(
    part: str, as_in_paper: bool, start: str, changes: Iterable[str] = (), resumed: Mapping[str, Any] | None = None
) -> dict[str, object]:
    """The paper's settings if asked for, and the network of the model to start from.

    Unasked, a detector starts from the shipped base if it is to have that network, and a `resumed` run keeps its own.
    """
    fields = dict(PAPER_RECIPES[part]) if as_in_paper else {}
    if part == "detector" and resumed:
        fields["outlines"] = resumed.get("outlines", "none")  # version 1 of a checkpoint learnt from bare boxes
    if part == "detector" and not start:
        if resumed:
            network = DetectorArchitecture.model_validate(resumed["architecture"]).model_dump()
            return fields | {"start": resumed["start"], "architecture": network}
        own_network = any(re.match(r"\s*(architecture\.(?!crop_mask)|pretrained|start)", change) for change in changes)
        start = IMAGENET if as_in_paper or own_network else FALLOW_MODEL
    start = "" if start == IMAGENET else start
    if start and part == "detector":
        fields["architecture"] = load_manifest(start, "detector").architecture.model_dump() | {"crop_mask": True}
    elif start:
        fields["network"] = load_manifest(start, "classifier").architecture.network
    return fields | {"start": start}
