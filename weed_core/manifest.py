"""The manifest of a model folder: all that is needed to run its weights, and where they came from."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

FORMAT_VERSION = 1
COARSEST_STRIDE = 32
# For a detector that has chosen none.
CROP_MASK_THRESHOLD, WEED_MASK_THRESHOLD = 0.15, 0.5

Share = Annotated[float, Field(ge=0, le=1)]
Channels = Annotated[int, Field(ge=8, le=2048)]
Side = Annotated[int, Field(ge=COARSEST_STRIDE, le=4096, multiple_of=COARSEST_STRIDE)]
Length = Annotated[float, Field(gt=0)]
Backbone = Literal["large", "small", "minimal", "cspdarknet53"]
# A Literal does not read digits as an int does, and `--set` gives text.
FromDigits = BeforeValidator(lambda given: int(given) if isinstance(given, str) and given.isdecimal() else given)
Verdict = Literal["fit", "unfit", ""]
MaskThreshold = Annotated[float, Field(ge=0.02, le=0.9)]
Attention = Literal["cbam", "se", "eca", "none"]
# No slash or colon: with those, timm would fetch the network from wherever a manifest says.
NetworkName = Annotated[str, Field(pattern=r"^\w+(\.\w+)?$")]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class DetectorArchitecture(Record):
    """The settings of MC-YOLOv4. The defaults are the paper's."""

    backbone: Backbone = "large"
    widths: tuple[Channels, Channels, Channels] = (128, 256, 512)
    block_convs: Annotated[Literal[3, 5], FromDigits] = 5
    attention: Attention = "cbam"
    finest_attention: Annotated[Literal[8, 16, 32], FromDigits] = 8
    crop_mask: bool = True
    mask_stride: Annotated[Literal[4, 8], FromDigits] = 8


class ClassifierArchitecture(Record):
    """`skipresnet18`, `skipnet18`, `resnet18` or a timm name, and the one path through it that is deployed."""

    network: NetworkName = "skipresnet18"
    path: int = Field(default=0, ge=0, le=17)


class Provenance(Record):
    """The training data, which of its classes were the crop, its usual picture size, its credit and its licence."""

    data: str
    crop_classes: tuple[str, ...] = ()
    picture_size: tuple[Annotated[int, Field(gt=0)], Annotated[int, Field(gt=0)]] | None = None
    ground_width: Length | None = None  # m across such a picture
    colour: bool = True
    credit: str = ""
    licence: str = ""


class Manifest(Record):
    format_version: Literal[1] = 1
    crop: str = Field(min_length=1)
    classes: tuple[str, ...] = Field(min_length=2)
    crop_classes: tuple[str, ...]
    input_size: tuple[Side, Side]
    trained_on: Provenance
    accuracy: dict[str, float] = {}
    sha256: dict[str, str] = {}

    @property
    def checksum(self) -> str:
        return self.sha256.get("weights.safetensors", "")

    @model_validator(mode="after")
    def _crop_classes_are_classes(self) -> Manifest:
        if strangers := set(self.crop_classes) - set(self.classes):
            raise ValueError(f"crop classes {sorted(strangers)} are not among the classes")
        return self


class DetectorManifest(Manifest):
    """`keep-area` stretches a frame to the multiples of 32 nearest its own shape, with `input_size`'s pixel count."""

    kind: Literal["detector"] = "detector"
    classes: tuple[Literal["crop"], Literal["weed"]] = ("crop", "weed")
    crop_classes: tuple[Literal["crop"]] = ("crop",)
    architecture: DetectorArchitecture
    anchors: tuple[tuple[Length, Length], ...] = Field(min_length=9, max_length=9)
    resize: Literal["keep-area"] = "keep-area"
    threshold: Share = 0.3
    crop_threshold: Share = 0.15
    nms_iou: Share = 0.4
    weed_mask: bool = False
    crop_mask_threshold: MaskThreshold = CROP_MASK_THRESHOLD
    weed_mask_threshold: MaskThreshold = WEED_MASK_THRESHOLD
    fallow_only: bool = False  # it tells plant from soil, and calls every plant a weed
    verdict: Verdict = ""  # on its spray over the validation split; empty if that was never judged


class ClassifierManifest(Manifest):
    """`stretch` resizes each box, grown on every side by `context` times its size, to `input_size`."""

    kind: Literal["classifier"] = "classifier"
    architecture: ClassifierArchitecture
    resize: Literal["stretch"] = "stretch"
    context: Share = 0.0
    temperature: float = Field(default=1.0, gt=0)
    threshold: Share = 0.5
