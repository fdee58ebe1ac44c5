"""Plants on the ground, followed across frames, missed detections and cameras.

See "Association and cut boxes" in docs/geometry.md.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weed_core.detections import overlaps
from weed_sprayer.arrays import Flags, Floats, Indices, Points
from weed_sprayer.geometry.pose import Pose
from weed_sprayer.geometry.view import Footprints
from weed_sprayer.records import VALVES_CLOSED

WEED, CROP, OTHER = range(3)  # kinds of plant, and the columns of the evidence
MAX_PLANTS = 5000

_SAME_PLANT = 0.6  # IoU
_GATE = 0.03  # m between two sightings of one plant,
_GATE_SHARE = 0.3  # plus this share of its radius
_FADING = 0.2  # m of travel in which a sighting's weight falls to 1/e, since odometry drifts
_LONGEST = 1.0  # m along the travel; a strip of plants that outgrows this is continued as another plant


@dataclass
class Tracks:
    """One row a plant. Two columns are along the travel and across it."""

    id: Indices
    position: Points  # in the odometry's frame
    half: Floats
    weight: Floats  # of the sightings that showed both ends; 0 while every one was cut off
    seen_from: Points
    evidence: Floats  # summed scores, by kind
    sightings: Floats  # by kind
    spared: NDArray[np.object_]  # why its species rules it out, or ""
    obstacle: NDArray[np.object_]  # why the planner last found that it might not be hit
    sprayed: Flags
    outlined: Flags  # a frame that showed it came with a weed mask

    @classmethod
    def blank(cls, ids: Indices, position: Points, spared: str) -> Tracks:
        count = len(ids)
        return cls(
            id=ids,
            position=position,
            half=np.zeros((count, 2)),
            weight=np.zeros((count, 2)),
            seen_from=position.copy(),
            evidence=np.zeros((count, 3)),
            sightings=np.zeros((count, 3)),
            spared=np.full(count, spared, object),
            obstacle=np.full(count, VALVES_CLOSED, object),
            sprayed=np.zeros(count, bool),
            outlined=np.zeros(count, bool),
        )

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: Any) -> Tracks:
        return Tracks(*(getattr(self, name)[rows] for name in _COLUMNS))

    def __add__(self, other: Tracks) -> Tracks:
        return Tracks(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in _COLUMNS))


_COLUMNS = [column.name for column in fields(Tracks)]


def _pairs(points: Points) -> Floats:
    return np.ascontiguousarray(points).view(float).reshape(-1, 2)


def likeliest(evidence: Floats) -> Indices:
    """The kind with the most evidence; a tie is never a weed."""
    return OTHER - np.argmax(evidence[:, ::-1], axis=1)


def one_box_a_plant(xyxy: NDArray[np.float32], kinds: Indices, scores: NDArray[np.float32]) -> tuple[Flags, Floats]:
    """A detector in doubt puts a crop box and a weed box on one plant. Keep the likelier, with both scores.

    Returns which boxes are kept, and their evidence by kind.
    """
    scores = np.maximum(scores, 1e-3)  # a detector that gives no scores still counts
    evidence, kept = np.zeros((len(kinds), 3)), np.ones(len(kinds), bool)
    evidence[np.arange(len(kinds)), kinds] = scores
    weeds, crops = np.flatnonzero(kinds == WEED), np.flatnonzero(kinds == CROP)
    if len(weeds) and len(crops):
        weed, crop = np.nonzero(overlaps(xyxy[weeds], xyxy[crops]) >= _SAME_PLANT)
        weed, crop = weeds[weed], crops[crop]
        np.maximum.at(evidence[:, CROP], weed, scores[crop])
        np.maximum.at(evidence[:, WEED], crop, scores[weed])
        kept[weed], kept[crop] = (likeliest(evidence[rows]) == kinds[rows] for rows in (weed, crop))
    return kept, evidence[kept]


def associate(tracks: Tracks, pose: Pose, boxes: Footprints, kinds: Indices | None = None) -> tuple[Indices, Indices]:
    """Pair boxes with tracks, one to one and the closest first. Returns their indices."""
    centre, known = _pairs(boxes.centre), _pairs(pose.to_vehicle(tracks.position))
    low, high = (known - tracks.half - _GATE).T.astype("f4"), (known + tracks.half + _GATE).T.astype("f4")
    box_low, box_high = (centre - boxes.half).astype("f4"), (centre + boxes.half).astype("f4")
    touching = (box_low[:, :1] < high[0].copy()) & (box_high[:, :1] > low[0].copy())
    touching &= (box_low[:, 1:] < high[1].copy()) & (box_high[:, 1:] > low[1].copy())
    box, track = np.divmod(np.flatnonzero(touching), max(len(tracks), 1))

    box_half, half = boxes.half[box], tracks.half[track]
    shift, growth = np.abs(centre[box] - known[track]), np.abs(box_half - half)
    box_cut, track_cut = boxes.cut[box], tracks.weight[track] == 0
    # A piece of a plant need only lie inside the whole, and two pieces need only touch.
    any_cut = (box_cut | track_cut) @ np.ones((2, 1), bool)
    error = np.where(any_cut, np.maximum(shift - growth, 0) + 0.1 * growth, np.maximum(shift, 0.5 * growth))
    pieces = box_cut & track_cut
    if pieces.any():
        error[pieces] = np.where(shift + box_half + half < (_LONGEST, np.inf), 0.1 * shift, np.inf)[pieces]
    cost = np.hypot(error[:, 0], error[:, 1]) / (_GATE + _GATE_SHARE * (box_half + half) @ np.full(2, 0.25))
    if kinds is not None:
        cost += 0.5 * (kinds[box] != likeliest(tracks.evidence)[track])

    order = np.argsort(cost, kind="stable")[: np.count_nonzero(cost < 1)]
    paired: dict[int, int] = {}
    taken = set()
    for one_box, one_track in zip(box[order].tolist(), track[order].tolist(), strict=True):
        if one_box not in paired and one_track not in taken:
            paired[one_box] = one_track
            taken.add(one_track)
    return np.array(list(paired), np.intp), np.array(list(paired.values()), np.intp)


class Tracker:
    def __init__(self) -> None:
        self._next_id = 1
        self.tracks = Tracks.blank(np.empty(0, np.intp), np.empty(0, complex), "")

    def observe(self, pose: Pose, boxes: Footprints, evidence: Floats, spared: str, outlined: bool = False) -> None:
        """Take in one frame. Frames may come in any order. `spared` applies to the plants that are new."""
        kinds = likeliest(evidence)
        box, track = associate(self.tracks, pose, boxes, kinds)
        if len(box) < len(kinds):
            unpaired = np.ones(len(kinds), bool)
            unpaired[box] = False
            new = np.flatnonzero(unpaired)[: MAX_PLANTS - len(self.tracks)]
            ids = np.arange(self._next_id, self._next_id + len(new))
            self._next_id += len(new)
            box, track = np.concatenate([box, new]), np.concatenate([track, len(self.tracks) + np.arange(len(new))])
            self.tracks += Tracks.blank(ids, pose.to_world(boxes.centre[new]), spared)
        self.tracks.evidence[track] += evidence[box]
        self.tracks.sightings[track, kinds[box]] += 1
        self.tracks.outlined[track] |= outlined
        self._refine(track, pose, _pairs(boxes.centre[box]), boxes.half[box], boxes.cut[box])

    def remove(self, gone: Flags) -> Tracks:
        removed, self.tracks = self.tracks[gone], self.tracks[~gone]
        return removed

    def _refine(self, rows: Indices, pose: Pose, centre: Floats, half: Floats, cut: Flags) -> None:
        """On each axis, average the sightings that show both ends; until there is one, join the pieces."""
        tracks = self.tracks
        known, known_half = _pairs(pose.to_vehicle(tracks.position[rows])), tracks.half[rows]
        fading = np.exp(np.abs(tracks.seen_from[rows] - pose.position) / -_FADING)
        # A plant that is cut off on one axis may look narrower than it is on the other.
        added = np.where(cut, 0.0, np.where(cut[:, ::-1], 0.05, 1.0))
        weight = tracks.weight[rows] * fading[:, None] + added
        share = added / np.maximum(weight, 1e-300)
        low, high = known - known_half, known + known_half
        box_low, box_high = centre - half, centre + half
        low = np.where(weight > 0, low + share * (box_low - low), np.minimum(low, box_low))
        high = np.where(weight > 0, high + share * (box_high - high), np.maximum(high, box_high))
        tracks.position[rows] = pose.to_world(((low + high) / 2).view(complex)[:, 0])
        tracks.half[rows] = (high - low) / 2
        tracks.weight[rows] = weight
        tracks.seen_from[rows] = pose.position
