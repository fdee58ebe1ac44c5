"""MC-YOLOv4 (Electronics 2022, 11(22), 3709): MobileNetV3, SPP, a depthwise-separable PANet with CBAMs, YOLO heads.

The paper's figures are not public in text form; this structure is the one that gives its parameter counts.
The mask head is ours.
"""

from __future__ import annotations

import math
from typing import Any, cast

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_core.detections import LABELS
from weed_core.manifest import DetectorArchitecture
from weed_detector.attention import attention_layer
from weed_detector.boxes import ANCHORS_PER_CELL, FIRST_CLASS, OBJECTNESS, STRIDES

# timm's name, and the stages that end at strides 4, 8, 16 and 32.
BACKBONES = {
    "large": ("mobilenetv3_large_100.ra_in1k", (1, 2, 4, 5)),
    "small": ("mobilenetv3_small_100.lamb_in1k", (0, 1, 3, 4)),
    "minimal": ("tf_mobilenetv3_large_minimal_100.in1k", (1, 2, 4, 5)),
    "cspdarknet53": ("cspdarknet53.ra_in1k", (1, 2, 3, 4)),
}
MOBILENET_PARTS = ("conv_stem", "bn1", "blocks")
DARKNET_PARTS = ("stem.conv1.conv", "stem.conv1.bn", "stages")
ROW = FIRST_CLASS + len(LABELS)
MASK_WIDTH = 32
FINE_MASK_WIDTH = 16
OBJECT_PRIOR = 0.01
PLANT_PRIOR = 0.05


def conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU6(inplace=True),
    )


def separable(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(conv(inputs, inputs, 3, stride, groups=inputs), conv(inputs, outputs))


def conv_block(inputs: int, width: int, convs: int) -> nn.Sequential:
    """YOLOv4's run of alternating 1×1 and 3×3 convolutions."""
    layers = [conv(inputs, width)]
    for _ in range(convs // 2):
        layers += [separable(width, 2 * width), conv(2 * width, width)]
    return nn.Sequential(*layers)


class Backbone(nn.Module):
    """MobileNetV3 without its last convolution, or YOLOv4's own backbone, on BGR pixels from 0 to 255."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        timm_name, self.taps = BACKBONES[name]
        # TensorFlow's uneven padding would put an operation of its own before each strided convolution.
        padding: dict[str, Any] = {"pad_type": ""} if name == "minimal" else {}
        source = timm.create_model(timm_name, pretrained=pretrained, **padding)
        *stem, stages = map(source.get_submodule, DARKNET_PARTS if name == "cspdarknet53" else MOBILENET_PARTS)
        self.stem = nn.Sequential(*stem)
        self.stages = nn.Sequential(*list(stages.children())[: self.taps[-1] + 1])
        if name == "minimal":
            # The last two blocks hold half of the weights, and serve ImageNet's thousand classes more than our two.
            self.stages[-1] = cast(nn.Sequential, self.stages[-1])[:1]
        norms = [[m for m in self.stages[tap].modules() if isinstance(m, nn.BatchNorm2d)] for tap in self.taps]
        self.channels = [stage[-1].num_features for stage in norms]
        self._absorb_normalisation(timm.data.resolve_model_data_config(source))

    @torch.no_grad()
    def _absorb_normalisation(self, imagenet: dict[str, tuple[float, ...]]) -> None:
        """Move colour order, mean and scale into the first layer, so that no engine spends a pass on them."""
        weight, epsilon = self.stem.get_parameter("0.weight"), cast(nn.BatchNorm2d, self.stem[1]).eps
        mean, std = (torch.tensor(imagenet[key]).view(1, 3, 1, 1) for key in ("mean", "std"))
        self.stem.get_buffer("1.running_mean").add_((weight * mean / std).sum((1, 2, 3))).mul_(255)
        self.stem.get_buffer("1.running_var").add_(epsilon).mul_(255**2)
        weight.copy_((weight / std).flip(1))

    def freeze_early_layers(self) -> None:
        """Keep the layers before stride 8 as they are: they cost most to train and have least to learn."""
        for layer in (self.stem, *list(self.stages)[: self.taps[1]]):
            layer.requires_grad_(False)

    def train(self, mode: bool = True) -> Backbone:
        super().train(mode)
        for layer in (self.stem, *self.stages):
            if not next(layer.parameters()).requires_grad:
                layer.eval()
        return self

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.stem(x)
        features = []
        for index, stage in enumerate(self.stages):
            x = stage(x)
            if index in self.taps:
                features.append(x)
        return features


class Spp(nn.Module):
    """Max pools of 5, 9 and 13, computed as three of 5 in a row."""

    def forward(self, x: Tensor) -> Tensor:
        pools = [x]
        for _ in range(3):
            pools.append(functional.max_pool2d(pools[-1], 5, 1, 2))
        return torch.cat(pools, 1)


class Merge(nn.Module):
    """One step of PANet: resample a neighbouring level, join it to this one, attend, and mix."""

    def __init__(self, resample: nn.Module, stride: int, architecture: DetectorArchitecture) -> None:
        super().__init__()
        width = architecture.widths[STRIDES.index(stride)]
        self.resample = resample
        attends = stride >= architecture.finest_attention
        self.attention = attention_layer(architecture.attention if attends else "none", 2 * width)
        self.mix = conv_block(2 * width, width, architecture.block_convs)

    def forward(self, level: Tensor, neighbour: Tensor) -> Tensor:
        mixed: Tensor = self.mix(self.attention(torch.cat([level, self.resample(neighbour)], 1)))
        return mixed


def box_head(width: int) -> nn.Sequential:
    predict = nn.Conv2d(2 * width, ANCHORS_PER_CELL * ROW, 1)
    assert predict.bias is not None
    nn.init.normal_(predict.weight, std=0.01)
    nn.init.zeros_(predict.bias)
    nn.init.constant_(predict.bias[OBJECTNESS::ROW], math.log(OBJECT_PRIOR / (1 - OBJECT_PRIOR)))
    return nn.Sequential(separable(width, 2 * width), predict)


class CoarseMaskHead(nn.Sequential):
    def __init__(self, width8: int) -> None:
        super().__init__(separable(width8, MASK_WIDTH), nn.Conv2d(MASK_WIDTH, len(LABELS), 1))

    def forward(self, level8: Tensor, tap4: Tensor) -> Tensor:  # type: ignore[override]
        masks: Tensor = super().forward(level8)
        return masks


class FineMaskHead(nn.Module):
    """The neck says what grows there, and the backbone's early features where its edge is."""

    def __init__(self, width8: int, tap4: int) -> None:
        super().__init__()
        self.meaning = nn.Sequential(conv(width8, FINE_MASK_WIDTH, 3), nn.Upsample(scale_factor=2))
        self.edges = conv(tap4, FINE_MASK_WIDTH)
        self.predict = nn.Sequential(
            conv(FINE_MASK_WIDTH, FINE_MASK_WIDTH, 3), nn.Conv2d(FINE_MASK_WIDTH, len(LABELS), 1)
        )
        nn.init.constant_(self.predict.get_parameter("1.bias"), math.log(PLANT_PRIOR / (1 - PLANT_PRIOR)))

    def forward(self, level8: Tensor, tap4: Tensor) -> Tensor:
        masks: Tensor = self.predict(self.meaning(level8) + self.edges(tap4))
        return masks


class McYoloV4(nn.Module):
    def __init__(self, architecture: DetectorArchitecture, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(architecture.backbone, pretrained)
        tap4, tap8, tap16, tap32 = self.backbone.channels
        width8, width16, width32 = architecture.widths
        self.lateral8 = conv(tap8, width8)
        self.lateral16 = conv(tap16, width16)
        self.spp = nn.Sequential(conv_block(tap32, width32, 3), Spp(), conv_block(4 * width32, width32, 3))
        self.up16 = Merge(nn.Sequential(conv(width32, width16), nn.Upsample(scale_factor=2)), 16, architecture)
        self.up8 = Merge(nn.Sequential(conv(width16, width8), nn.Upsample(scale_factor=2)), 8, architecture)
        self.down16 = Merge(separable(width8, width16, stride=2), 16, architecture)
        self.down32 = Merge(separable(width16, width32, stride=2), 32, architecture)
        self.heads = nn.ModuleList(box_head(width) for width in architecture.widths)
        self.mask_head: nn.Module | None = None
        if architecture.crop_mask:
            self.mask_head = FineMaskHead(width8, tap4) if architecture.mask_stride == 4 else CoarseMaskHead(width8)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor | None, Tensor]:
        """From (N, 3, H, W) BGR pixels to a row of logits for each anchor box, a mask of logits for each class, and
        the backbone's features at stride 16."""
        tap4, tap8, tap16, tap32 = self.backbone(images)
        top = self.spp(tap32)
        middle = self.up16(self.lateral16(tap16), top)
        level8 = self.up8(self.lateral8(tap8), middle)
        level16 = self.down16(middle, level8)
        level32 = self.down32(top, level16)
        maps = [head(level) for head, level in zip(self.heads, (level8, level16, level32), strict=True)]
        rows = torch.cat([level.permute(0, 2, 3, 1).reshape(images.shape[0], -1, ROW) for level in maps], 1)
        return rows, None if self.mask_head is None else self.mask_head(level8, tap4), tap16


class DeployedDetector(nn.Module):
    """What the engines run: (N, H, W, 3) BGR pixels to rows of logits, masks where there are any, and features."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        rows, masks, features = self.network(pixels.permute(0, 3, 1, 2))
        # A copy, for OpenVINO runs in float whatever reads a tensor that is also an output.
        features = functional.avg_pool2d(features, 1)
        return rows, *([] if masks is None else [masks.float().sigmoid()]), features.permute(0, 2, 3, 1)
