"""What a detector says of itself, beyond its crop."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from weed_core.detections import MASKS
from weed_core.manifest import CROP_MASK_THRESHOLD, WEED_MASK_THRESHOLD

_WORST_FIRST = ("unfit", "", "fit")


class DetectorProfile(NamedTuple):
    verdict: str = "fit"  # or unfit, or empty if its spray was never judged
    tells_crop: bool = True  # False if it knows only plant from soil
    crop_mask_threshold: float = CROP_MASK_THRESHOLD
    weed_mask_threshold: float = WEED_MASK_THRESHOLD
    masks: frozenset[str] = frozenset()  # that it promises with every frame
    name: str = ""  # empty for a detector that announces none
    checksum: str = ""

    @classmethod
    def of(cls, model: Any, name: str = "") -> DetectorProfile:
        """From a detector's manifest or its ModelInfo, in which a threshold of 0 means that it has none."""
        crop, weed = (value if 0 < value < 1 else 0 for value in (model.crop_mask_threshold, model.weed_mask_threshold))
        verdict = model.verdict if model.verdict in _WORST_FIRST else "unfit"
        masks = frozenset(mask for mask in MASKS if getattr(model, f"has_{mask}", False))
        thresholds = crop or CROP_MASK_THRESHOLD, weed or WEED_MASK_THRESHOLD
        return cls(verdict, not model.fallow_only, *thresholds, masks, name, model.checksum)


def most_cautious(profiles: Iterable[DetectorProfile]) -> DetectorProfile:
    verdicts, tells_crop, crop, weed, masks, *identity = zip(*list(profiles) or [DetectorProfile()], strict=True)
    promised = frozenset.intersection(*masks)  # nothing says which detector serves which camera
    name, checksum = (" and ".join(sorted(set(each))) for each in identity)
    verdict = min(verdicts, key=_WORST_FIRST.index)
    return DetectorProfile(verdict, all(tells_crop), min(crop), max(weed), promised, name, checksum)
