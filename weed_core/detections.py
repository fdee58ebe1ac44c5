"""The plants found in one frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

CROP = "crop"
WEED = "weed"
LABELS = (CROP, WEED)
MAX_BOXES = 2000  # in a frame, from any detector
MASKS = ("crop_mask", "weed_mask")  # fields of Detections, and topics


@dataclass(frozen=True, eq=False)
class Detections:
    """Boxes in source pixels, best first.

    The masks span exactly the source image; each cell says from 0 to 255 how likely it is to be crop, or weed.
    """

    xyxy: NDArray[np.float32]
    scores: NDArray[np.float32]
    labels: NDArray[np.str_]
    crop_mask: NDArray[np.uint8] | None = None
    weed_mask: NDArray[np.uint8] | None = None

    def __post_init__(self) -> None:
        count = len(self.scores)
        if self.xyxy.shape != (count, 4) or len(self.labels) != count:
            raise ValueError(
                f"boxes of shape {self.xyxy.shape} do not fit {count} scores and {len(self.labels)} labels"
            )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> Detections:
        rows = np.atleast_1d(np.arange(len(self))[index])
        return replace(self, xyxy=self.xyxy[rows], scores=self.scores[rows], labels=self.labels[rows])

    @property
    def masks(self) -> dict[str, NDArray[np.uint8]]:
        """Those that there are, by name."""
        return {name: mask for name in MASKS if (mask := getattr(self, name)) is not None}

    def scaled(self, x_factor: float, y_factor: float) -> Detections:
        """The same plants in a stretched copy of the image."""
        return replace(self, xyxy=self.xyxy * np.array([x_factor, y_factor] * 2, np.float32))


def overlaps(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    """The IoU of every box in `first` with every box in `second`."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = sides.clip(0).prod(2)
    first_areas, second_areas = ((boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (first, second))
    return np.asarray(shared / np.maximum(first_areas[:, None] + second_areas - shared, 1e-9), np.float64)
