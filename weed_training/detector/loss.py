"""MC-YOLOv4's loss: CIoU on boxes, focal loss on objectness, cross-entropy on classes; and ours on masks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d, one_hot
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torchvision.ops import complete_box_iou_loss, sigmoid_focal_loss

from weed_core.detections import LABELS
from weed_detector.boxes import (
    ANCHORS_PER_CELL,
    FIRST_CLASS,
    MAX_GROWTH,
    OBJECTNESS,
    STRIDES,
    anchor_grid,
    class_scores,
    decode_corners,
)

MATCHES_PER_PLANT = 8
BOX_WEIGHT = 2.5
CLASS_WEIGHT = 0.7
MASK_WEIGHT = 8.0
DICE_WEIGHT = 1.5
WEED_EMPHASIS = 1.5
FOCAL_ALPHA = 0.25
TEACHER_THRESHOLD = 0.1


class Matches(NamedTuple):
    """Which of the batch's rows answers for which plant, and how well it should score."""

    rows: Tensor
    plants: Tensor
    quality: Tensor


def paired_iou(first: Tensor, second: Tensor) -> Tensor:
    shared = (first[..., 2:].minimum(second[..., 2:]) - first[..., :2].maximum(second[..., :2])).clamp(0).prod(-1)
    areas = (first[..., 2:] - first[..., :2]).prod(-1) + (second[..., 2:] - second[..., :2]).prod(-1)
    return shared / (areas - shared + 1e-7)


def mask_loss(logits: Tensor, masks: Tensor, sure: Tensor | float = 1.0) -> Tensor:
    """Cross-entropy and Dice. A weed's cells count for more the smaller it is, since each weed is one to be hit."""
    weeds = masks[:, 1:]
    emphasis = sure * (1 + WEED_EMPHASIS * weeds * (avg_pool2d(weeds, 9, 1, 4) + 0.05).rsqrt())
    found = logits.sigmoid()
    shared, both = ((cells * emphasis).sum((0, 2, 3)) for cells in (found * masks, found + masks))
    dice = 1 - (2 * shared + 1) / (both + 1)
    return MASK_WEIGHT * cross_entropy(logits, masks, emphasis) + DICE_WEIGHT * dice.sum()


class DetectorLoss(nn.Module):
    """`plants` has a row (picture, class, x1, y1, x2, y2) for each labelled plant in the batch.

    `sure` is a mask like the classes', which is 0 where the labels are doubtful: there nothing is held to be soil.
    """

    grid: Tensor

    def __init__(self, anchors: Sequence[Sequence[float]], size: tuple[int, int], assignment: str) -> None:
        super().__init__()
        self.size, self.aligned = size, assignment == "aligned"
        self.register_buffer("grid", torch.from_numpy(anchor_grid(anchors, *size)))

    def forward(
        self, logits: Tensor, mask_logits: Tensor | None, plants: Tensor, masks: Tensor, sure: Tensor | None = None
    ) -> Tensor:
        logits = logits.float().flatten(0, 1)
        with torch.no_grad():
            match = self._match_aligned(logits, plants) if self.aligned else self._match_best_anchor(plants)
        truth = plants[match.plants]
        classes = one_hot(truth[:, 1].long(), len(LABELS))
        weights = 1.0 if sure is None else self._by_row(sure).index_fill_(0, match.rows, 1)
        loss = self._row_loss(logits, match.rows, match.quality, truth[:, 2:], classes, weights)
        if mask_logits is not None:
            loss += mask_loss(mask_logits.float(), masks, 1.0 if sure is None else sure)
        return loss

    def imitation(self, logits: Tensor, teacher: Tensor) -> Tensor:
        """The same loss, with a teacher's rows of logits as the labels. Both must have the same anchors."""
        teacher = teacher.flatten(0, 1).sigmoid()
        rows = (teacher[:, OBJECTNESS] > TEACHER_THRESHOLD).nonzero()[:, 0]
        taught = teacher[rows]
        boxes, classes = self._boxes(taught, rows), taught[:, FIRST_CLASS:]
        return self._row_loss(logits.float().flatten(0, 1), rows, taught[:, OBJECTNESS], boxes, classes)

    def _by_row(self, cells: Tensor) -> Tensor:
        levels = [adaptive_avg_pool2d(cells, (self.size[1] // stride, self.size[0] // stride)) for stride in STRIDES]
        return torch.cat([level.flatten(1) for level in levels], 1).flatten().repeat_interleave(ANCHORS_PER_CELL)

    def _row_loss(
        self,
        logits: Tensor,
        rows: Tensor,
        quality: Tensor,
        boxes: Tensor,
        classes: Tensor,
        weights: Tensor | float = 1.0,
    ) -> Tensor:
        """`rows` are to give these boxes and classes, and all other rows nothing."""
        matched = logits[rows]
        misfit = complete_box_iou_loss(self._boxes(matched.sigmoid(), rows), boxes)
        confusion = cross_entropy(matched[:, FIRST_CLASS:], classes.float(), reduction="none").sum(1)
        loss: Tensor = ((BOX_WEIGHT * misfit + CLASS_WEIGHT * confusion) * quality).sum()
        objectness = logits[:, OBJECTNESS]
        target = torch.zeros_like(objectness).index_put_((rows,), quality)
        if self.aligned:
            # Focal loss for soft targets (Li et al., 2020), so that a score also ranks a box by its fit.
            focus = (objectness.sigmoid() - target) ** 2
            loss += 2 * (weights * focus * cross_entropy(objectness, target, reduction="none")).sum()
        else:
            loss += (weights * sigmoid_focal_loss(objectness, target, FOCAL_ALPHA)).sum()
        return loss / quality.sum().clamp(min=1)

    def _boxes(self, probabilities: Tensor, rows: Tensor) -> Tensor:
        return torch.cat(decode_corners(probabilities, self.grid[rows % len(self.grid)]), -1)

    def _rows_near(self, plants: Tensor, reach: int) -> tuple[Tensor, Tensor]:
        """For each plant, the rows within `reach` cells of its centre on every level, and which are in the picture."""
        centres = (plants[:, 2:4] + plants[:, 4:]) / 2
        steps = torch.arange(-reach, reach + 1, device=plants.device)
        offsets = torch.cartesian_prod(steps, steps)
        anchors = torch.arange(ANCHORS_PER_CELL, device=plants.device)
        rows, inside, start = [], [], 0
        for stride in STRIDES:
            columns, lines = self.size[0] // stride, self.size[1] // stride
            x, y = ((centres / stride).long()[:, None] + offsets).unbind(-1)
            cell = y.clamp(0, lines - 1) * columns + x.clamp(0, columns - 1)
            rows.append((start + cell[..., None] * ANCHORS_PER_CELL + anchors).flatten(1))
            inside.append(((x >= 0) & (x < columns) & (y >= 0) & (y < lines)).repeat_interleave(ANCHORS_PER_CELL, 1))
            start += columns * lines * ANCHORS_PER_CELL
        return torch.cat(rows, 1) + plants[:, :1].long() * len(self.grid), torch.cat(inside, 1)

    def _misfit(self, plants: Tensor, rows: Tensor) -> Tensor:
        """The largest factor between a plant's sides and each anchor's."""
        ratio = (plants[:, None, 4:] - plants[:, None, 2:4]) / self.grid[rows % len(self.grid), 2:4]
        return ratio.maximum(1 / ratio).amax(-1)

    def _match_best_anchor(self, plants: Tensor) -> Matches:
        """YOLO's own rule: the anchor of the nearest shape, in the cell that holds the centre."""
        rows, _ = self._rows_near(plants, 0)
        best = rows.gather(1, self._misfit(plants, rows).argmin(1, keepdim=True))[:, 0]
        return Matches(best, torch.arange(len(plants), device=plants.device), torch.ones_like(plants[:, 0]))

    def _match_aligned(self, logits: Tensor, plants: Tensor) -> Matches:
        """The nearby rows that already score and fit best (task-aligned assignment; Feng et al., 2021)."""
        rows, inside = self._rows_near(plants, 1)
        misfit = self._misfit(plants, rows)
        able = inside & ((misfit < 0.8 * MAX_GROWTH) | (misfit == misfit.amin(1, keepdim=True)))
        probabilities = logits[rows].sigmoid()
        iou = paired_iou(self._boxes(probabilities, rows), plants[:, None, 2:]) * able
        scores = class_scores(probabilities)[torch.arange(len(plants), device=plants.device), :, plants[:, 1].long()]
        alignment, picks = (scores.sqrt() * iou**4).topk(MATCHES_PER_PLANT)
        rows, iou = rows.gather(1, picks), iou.gather(1, picks)
        # A row that two plants want goes to the one that it fits better.
        best_claim = logits.new_zeros(len(logits)).scatter_reduce_(0, rows.flatten(), iou.flatten(), "amax")
        kept = (iou > 0) & (iou == best_claim[rows])
        alignment = alignment * kept
        quality = alignment / alignment.amax(1, keepdim=True).clamp(min=1e-12) * (iou * kept).amax(1, keepdim=True)
        return Matches(rows[kept], kept.nonzero()[:, 0], quality[kept])
