"""Choosing a detector's thresholds by where its spray lands."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from weed_core.manifest import DetectorManifest
from weed_detector import Detector
from weed_training.drive.spraying import look_along, spray_along
from weed_training.drive.strip import HIT_SHARE, Strip
from weed_training.drive.verdict import Score

log = logging.getLogger(__name__)

MASK_STEPS = (0.05, 0.1, 0.2, 0.35, 0.5, 0.7)
BOX_STEPS = (0.1, 0.15, 0.2, 0.275, 0.35, 0.45)
FIRST_STEP = 3
# On straw and soil unlike the validation split's, a faint mask is wrong far more often than there.
LEAST_WEED_STEP = 2
# What a share of the crop wet, and the ideal's amount of ground, cost in the share of weeds hit.
CROP_COST, GROUND_COST = 15.0, 0.1
LUCK = 0.5  # over the root of the number of weeds: the standard error of the share that is hit
SAFE_STEP = 2  # of the crop, which is not lowered past it for safety alone
GROUND_ALLOWANCE = 1.15  # times the ideal's; beyond it, ground costs as much as weeds gain


def merit(score: Score) -> float:
    """A weed that is nearly hit, or barely, counts in part, since a few weeds would otherwise decide by luck."""
    hits = np.mean((score.spray.weeds / (2 * HIT_SHARE)).clip(0, 1)) if len(score.spray.weeds) else 0
    # Less than the ideal's is no gain: it comes of weeds that are missed, often small ones that the labels lack too.
    ground = max(score.spray.ground_sprayed / max(score.ideal.ground_sprayed, 0.01), 1)
    return float(hits - CROP_COST * score.spray.crop_wet - GROUND_COST * ground - max(ground - GROUND_ALLOWANCE, 0))


def tune(detector: Detector, manifest: DetectorManifest, strips: Sequence[Strip]) -> tuple[DetectorManifest, Score]:
    """The manifest with the masks' thresholds, or failing masks the boxes', that spray best; and its score."""
    steps = MASK_STEPS if manifest.weed_mask else BOX_STEPS
    detector.crop_threshold, detector.threshold = manifest.crop_threshold, manifest.threshold
    if not manifest.weed_mask:
        detector.crop_threshold = detector.threshold = steps[0]
    looks = [list(look_along(strip, detector)) for strip in strips]

    def with_steps(crop: int, weed: int) -> DetectorManifest:
        if manifest.weed_mask:
            return manifest.model_copy(update={"crop_mask_threshold": steps[crop], "weed_mask_threshold": steps[weed]})
        return manifest.model_copy(update={"crop_threshold": steps[min(crop, weed)], "threshold": steps[weed]})

    @cache
    def scores(crop: int, weed: int) -> list[Score]:
        found = []
        for strip, seen in zip(strips, looks, strict=True):
            spray = spray_along(strip, seen, with_steps(crop, weed))
            found.append(Score(strip.tally(spray.wet), strip.ideal, spray.unfamiliar))
            log.debug(f"crop {steps[crop]}, weed {steps[weed]}: merit {merit(found[-1]):.3f}, {found[-1].figures()}")
        return found

    moves = [(0, 0), (0, -1), (0, 1), *([] if manifest.fallow_only else [(-1, 0), (1, 0)])]
    least_weed = LEAST_WEED_STEP if manifest.weed_mask else 0
    last, best = None, (FIRST_STEP, FIRST_STEP)
    while best != last:
        last, around = best, [(best[0] + crop, best[1] + weed) for crop, weed in moves]
        inside = [(crop, weed) for crop, weed in around if 0 <= crop < len(steps) and least_weed <= weed < len(steps)]
        best = max(inside, key=lambda place: sum(map(merit, scores(*place))))
    # A few weeds may favour a bold crop threshold by luck, and one split seldom shows all the crop that it would wet.
    weeds = sum(len(score.spray.weeds) for score in scores(*best))
    enough = sum(map(merit, scores(*best))) - len(strips) * LUCK / math.sqrt(max(weeds, 1))
    while not manifest.fallow_only and best[0] > SAFE_STEP and sum(map(merit, scores(best[0] - 1, best[1]))) >= enough:
        best = best[0] - 1, best[1]
    first, *others = scores(*best)
    return with_steps(*best), sum(others, first)
