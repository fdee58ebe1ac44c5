"""What the sprayer knows of the ground around it: plants, crop, seen and dosed ground, and each plant's fate."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core import detections as labels
from weed_core.detections import Detections
from weed_sprayer import records
from weed_sprayer.arrays import Flags, Image, Indices, Points
from weed_sprayer.detector_profile import DetectorProfile
from weed_sprayer.geometry.pose import Pose
from weed_sprayer.geometry.rig import Rig
from weed_sprayer.geometry.view import Footprints, View
from weed_sprayer.mapping.census import Census, leaf_spots
from weed_sprayer.mapping.dosed import DosedGround, covered
from weed_sprayer.mapping.grid import GroundGrid
from weed_sprayer.mapping.species import UNKNOWN, SecondOpinion
from weed_sprayer.mapping.surroundings import Surroundings, Weeds
from weed_sprayer.mapping.tracking import CROP, OTHER, WEED, Tracker, Tracks, associate, likeliest, one_box_a_plant
from weed_sprayer.mapping.votes import crop_votes, leaves, votes_for
from weed_sprayer.records import Plant
from weed_sprayer.settings import Settings

_BEHIND = 0.2  # m behind the pattern at which a plant is forgotten
# A plant counts as sprayed when its centre is wet, or two of the places round it. In shares of its radii.
_SPOTS = np.array([0, 0.6, 0.6j, -0.6, -0.6j])
_HIT = 1 / 3  # of its leaves, where the mask shows them
_UNREACHED = (records.OUTSIDE_BOOM, records.NOT_REACHED)
_LABELS = {WEED: labels.WEED, CROP: labels.CROP, OTHER: UNKNOWN}


class Field:
    def __init__(self, rig: Rig, settings: Settings) -> None:
        self._boom = boom = rig.boom
        self._settings = settings
        looking_ahead = rig.speed.max * (rig.timing.open_lead + 0.1) + 0.5
        self._reach = abs(complex(abs(boom.x) + looking_ahead, abs(boom.y) + boom.width / 2)) + max(boom.pattern_radii)
        self.detector = DetectorProfile()
        self.dosed = DosedGround(self._reach, boom.x)
        self.opinion = SecondOpinion(settings)
        self._grid = GroundGrid(self._reach)
        self._tracker = Tracker()
        self._census = Census(self.tracks[:0])

    @property
    def tracks(self) -> Tracks:
        return self._tracker.tracks

    def configure(self, settings: Settings) -> None:
        self._settings = self.opinion.settings = settings
        self.review_species()

    def review_species(self) -> None:
        self.tracks.spared[:] = [self.opinion.spares(plant) for plant in self.tracks.id.tolist()]

    def make_room(self, view: View) -> bool:
        """Whether the window has to grow to hold this view, which the next `forget` sees to."""
        grows = view.reach > self._reach
        self._reach = max(self._reach, view.reach)
        return grows

    def see(self, view: View, pose: Pose, found: Detections) -> None:
        settings = self._settings
        kept, evidence = one_box_a_plant(found.xyxy, self._kinds(found.labels), found.scores)
        shares, kinds = view.shares(found.xyxy[kept]), likeliest(evidence)
        crop = shares[(kinds == CROP) & (evidence[:, CROP] >= settings.crop_box_threshold)]
        crop_leaves, weed_leaves = self._leaves(view, found)
        weeds = None if weed_leaves is None else votes_for(view, weed_leaves)
        votes = crop_votes(view, crop_leaves, weed_leaves, crop, shares[kinds == OTHER], settings.crop_height or 0.0)
        self._grid.follow(pose.position)
        self._grid.add(Pose(pose.to_world(view.origin), pose.heading), votes, weeds, view.visible)
        if len(found):
            boxes, placed = _on_ground(view, shares)
            self._tracker.observe(pose, boxes, evidence[placed], self.opinion.spares(None), weeds is not None)

    def identify(self, view: View, pose: Pose, xyxy: Image, species: Sequence[str], scores: Sequence[float]) -> None:
        boxes, kept = _on_ground(view, view.shares(xyxy))
        box, rows = associate(self.tracks, pose, boxes)
        for look, row in zip(kept[box].tolist(), rows.tolist(), strict=True):
            plant = int(self.tracks.id[row])
            self.opinion.add(plant, str(species[look]), float(np.nan_to_num(scores[look])))
            self.tracks.spared[row] = self.opinion.spares(plant)

    def targets(self, rows: Indices) -> Indices:
        """Those of these plants that are to be sprayed."""
        tracks = self.tracks
        return rows[self._confirmed_weeds(tracks.evidence[rows], tracks.sightings[rows]) & (tracks.spared[rows] == "")]

    def weeds(self, rows: Indices, centres: Points) -> Weeds:
        return Weeds(centres, self.tracks.half[rows], self.tracks.outlined[rows] & self.sprays_leaves)

    @property
    def sprays_leaves(self) -> bool:
        """A species belongs to a box, so a job that lists species is planned from boxes."""
        return self._grid.has_leaves and not self.opinion.listed

    def surroundings(self) -> Surroundings:
        """A plant that the classifier takes for crop is kept clear wherever its boxes or its leaves say weed."""
        tracks, is_weed = self.tracks, None
        rows = np.flatnonzero(tracks.spared == records.SECOND_OPINION)
        threatened = tracks.evidence[rows, WEED] > tracks.evidence[rows, CROP]
        if self.sprays_leaves:
            is_weed = partial(self._grid.is_weed, confirmations=self._settings.confirmations)
            if len(rows):
                threatened |= is_weed(tracks.position[rows])
        rows = rows[threatened]
        return Surroundings(self._grid, is_weed, self.dosed.nearby, tracks.position[rows], tracks.half[rows])

    def is_seen(self, points: Points) -> Flags:
        return self._grid.is_seen(points, self._settings.confirmations)

    def mark_sprayed(self, pose: Pose) -> None:
        tracks = self.tracks
        ahead = pose.to_vehicle(tracks.position).real - self._boom.x
        rows = np.flatnonzero(~tracks.sprayed & (ahead < _BEHIND + self._boom.pattern_radii[0]))
        along, across = tracks.half[rows].T[..., None]
        spots = tracks.position[rows, None] + pose.heading * (along * _SPOTS.real + 1j * across * _SPOTS.imag)
        wet = covered(spots.ravel(), self.dosed.this_pass, pose.heading, self._boom.pattern_radii).reshape(spots.shape)
        tracks.sprayed[rows] = wet[:, 0] | (wet.sum(axis=1) >= 2)

    def retire_passed(self, pose: Pose) -> list[Plant]:
        self.mark_sprayed(pose)
        places = pose.to_vehicle(self.tracks.position)
        behind = places.real + self.tracks.half[:, 0] < self._boom.x - self._boom.pattern_radii[0] - _BEHIND
        self.tracks.obstacle[behind & (np.abs(places.imag - self._boom.y) > self._boom.width / 2)] = (
            records.OUTSIDE_BOOM
        )
        out_of_reach = ~behind & (np.abs(places) > self._reach + 0.5)
        self.tracks.obstacle[out_of_reach] = records.NOT_REACHED
        return self._retire(behind | out_of_reach, pose.heading)

    def forget(self, pose: Pose | None) -> list[Plant]:
        """Drop everything that the cameras have shown."""
        if pose:
            self.mark_sprayed(pose)
            self.tracks.obstacle[pose.to_vehicle(self.tracks.position).real > self._boom.x] = records.NOT_REACHED
        plants = self._retire(np.ones(len(self.tracks), bool), pose.heading if pose else 1)
        self._grid = GroundGrid(self._reach)
        return plants

    def plants(self) -> list[Plant]:
        return self._describe(self.tracks, final=False)

    def _retire(self, gone: Flags, heading: complex) -> list[Plant]:
        if not gone.any():
            return []
        leaving, staying = self._tracker.remove(gone), self.tracks
        real = self._confirmed_weeds(leaving.evidence, leaving.sightings)
        if self.sprays_leaves and (outlined := np.flatnonzero(real & leaving.outlined)).size:
            real[outlined] = self._judge_by_leaves(leaving, outlined, heading)
        repeats = np.zeros_like(real)
        rivals = staying[self._confirmed_weeds(staying.evidence, staying.sightings)] if real.any() else staying
        repeats[real] = self._census.repeats(leaving[real], rivals, heading)
        plants = self._describe(leaving, final=True)
        for row in np.flatnonzero(repeats | ~real).tolist():
            if repeats[row] or (plants[row].label == labels.WEED and plants[row].reason not in _UNREACHED):
                plants[row] = plants[row]._replace(reason=records.REPEAT if repeats[row] else records.UNCONFIRMED)
        for plant in plants:
            self.opinion.forget(plant.id)
        return plants

    def _judge_by_leaves(self, tracks: Tracks, rows: Indices, heading: complex) -> Flags:
        """A box is only an estimate of a weed. Settles which were hit, and returns which hold any leaf."""
        spots = leaf_spots(tracks[rows], heading)
        leaf = self._grid.is_weed(spots, self._settings.confirmations)
        wet = np.zeros_like(leaf)
        wet[leaf] = covered(spots[leaf], self.dosed.this_pass, heading, self._boom.pattern_radii)
        tracks.sprayed[rows] = wet.any(axis=1) & (wet.sum(axis=1) >= _HIT * leaf.sum(axis=1))
        tracks.obstacle[rows[wet.any(axis=1) & (tracks.obstacle[rows] == records.UNCONFIRMED)]] = records.PARTLY_WET
        return np.asarray(leaf.any(axis=1))

    def _leaves(self, view: View, found: Detections) -> tuple[Image | None, Image | None]:
        """The crop's and the weeds'. On fallow ground every plant is a weed."""
        settings, crop, weed = self._settings, found.crop_mask, found.weed_mask
        if settings.mode == "fallow":
            if crop is not None and weed is not None:
                weed = np.asarray(cv2.add(weed, cv2.resize(crop, weed.shape[::-1])), np.uint8)
            crop = None
        crop_threshold = settings.crop_mask_threshold or self.detector.crop_mask_threshold
        weed_threshold = settings.weed_mask_threshold or self.detector.weed_mask_threshold
        return (
            None if crop is None else leaves(view, crop, crop_threshold),
            None if weed is None else leaves(view, weed, weed_threshold),
        )

    def _kinds(self, names: NDArray[np.str_]) -> Indices:
        settings = self._settings
        kinds = dict.fromkeys(settings.weed_classes or [labels.WEED], WEED)
        crop_classes = settings.crop_classes if settings.weed_classes else [labels.CROP]
        kinds |= dict.fromkeys(crop_classes, CROP if settings.mode == "selective" else WEED)
        return np.array([kinds.get(name, OTHER) for name in names.tolist()], np.intp)

    def _confirmed_weeds(self, evidence: NDArray, sightings: NDArray) -> Flags:
        return (likeliest(evidence) == WEED) & (sightings[:, WEED] >= self._settings.confirmations)

    def _describe(self, tracks: Tracks, final: bool) -> list[Plant]:
        kinds = likeliest(tracks.evidence)
        scores = tracks.evidence.max(axis=1) / np.maximum(tracks.sightings.sum(axis=1), 1)
        confirmed = self._confirmed_weeds(tracks.evidence, tracks.sightings)
        columns = [tracks.id, tracks.position, tracks.half.mean(axis=1), kinds, scores, confirmed]
        columns += [tracks.spared, tracks.obstacle, tracks.sprayed]
        plants = []
        for row in zip(*(column.tolist() for column in columns), strict=True):
            plant, position, radius, kind, score, is_confirmed, spared, obstacle, sprayed = row
            if sprayed:
                state, reason = "sprayed", ""
            elif kind != WEED:
                state, reason = "spared", ""
            elif final:
                unreached = obstacle in _UNREACHED
                state, reason = (
                    "left",
                    obstacle if unreached else spared or (obstacle if is_confirmed else records.UNCONFIRMED),
                )
            else:
                state, reason = ("spared" if spared else "target" if is_confirmed else "tentative"), spared
            species, species_score = self.opinion.species(plant)
            plants.append(
                Plant(
                    plant,
                    position.real,
                    position.imag,
                    radius,
                    _LABELS[kind],
                    score,
                    species,
                    species_score,
                    state,
                    reason,
                )
            )
        return plants


def _on_ground(view: View, shares: Image) -> tuple[Footprints, Indices]:
    boxes = view.project(shares)
    kept = np.flatnonzero(np.isfinite(boxes.centre))
    return (
        boxes if len(kept) == len(shares) else Footprints(boxes.centre[kept], boxes.half[kept], boxes.cut[kept])
    ), kept
