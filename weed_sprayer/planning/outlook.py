"""Where spray would land on the ground that a camera shows. It is for people to look at, and opens no valve."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_sprayer.arrays import Flags
from weed_sprayer.geometry.pose import Pose
from weed_sprayer.geometry.rig import Boom
from weed_sprayer.geometry.view import CELL, View
from weed_sprayer.mapping.surroundings import Surroundings, Weeds
from weed_sprayer.planning.keep_out import KeepOut
from weed_sprayer.planning.spans import Paths, box_spans, leaf_spans

_SHARES = np.stack(np.meshgrid((np.arange(160) + 0.5) / 160, (np.arange(90) + 0.5) / 90), -1).astype(np.float32)
_FURTHEST = 1.5  # m of the view; more would hold up the next command


def outlook(
    boom: Boom, keep_out: KeepOut, view: View, pose: Pose, around: Surroundings, weeds: Weeds, allowed: Flags
) -> NDArray[np.uint8]:
    """A mask that spans the image, by the planner's own spans and keep-out, for a drive straight on."""
    nozzles = np.flatnonzero((boom.nozzle_y >= view.right) & (boom.nozzle_y <= view.left))
    lengths = np.arange(view.near, min(view.far, view.near + _FURTHEST), CELL / 2)
    if not allowed[nozzles].any():
        return np.zeros(_SHARES.shape[:2], np.uint8)
    part = boom.model_copy(update={"nozzles": len(nozzles), "y": float(boom.nozzle_y[nozzles].mean())})
    paths = Paths((1j * part.nozzle_y).astype(complex), np.ones(len(nozzles), complex), np.zeros(len(nozzles)))
    spans = box_spans(part, paths, weeds.centres[~weeds.outlined], weeds.half[~weeds.outlined])
    if is_weed := around.is_weed:
        spans = spans.joined(leaf_spans(part, paths, lengths[0], lengths[-1], lambda at: is_weed(pose.to_world(at))))

    centres = paths.places(slice(None), lengths)
    wet = np.zeros(centres.shape, bool)
    for nozzle, first, last in zip(spans.nozzle, *np.searchsorted(lengths, [spans.first, spans.last]), strict=True):
        wet[nozzle, first : last + 1] = allowed[nozzles[nozzle]] and last > 0 and first < len(lengths)
    for blocked in keep_out.blocked(around, pose, centres).values() if wet.any() else ():
        wet &= ~blocked

    origin, cell = complex(view.near, view.right), CELL / 2
    ground = np.zeros((math.ceil((view.left - view.right) / cell) + 1, len(lengths)), np.uint8)
    ground[np.rint((part.nozzle_y - view.right) / cell).astype(int)] = 255 * wet
    pattern = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, [2 * round(r / cell) + 1 for r in boom.pattern_radii])
    places = np.nan_to_num((view.on_ground(_SHARES) - origin) / cell, nan=-9).astype(np.complex64)
    cells = places.view(np.float32).reshape(_SHARES.shape)
    return np.asarray(cv2.remap(cv2.dilate(ground, pattern), cells, None, cv2.INTER_LINEAR), np.uint8)
