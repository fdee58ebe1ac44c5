"""Holds the detector's boxes and the valves' switches against what the generated field really holds."""

from __future__ import annotations

from collections import Counter

import numpy as np

from weed_core.detections import WEED
from weed_sprayer.geometry.rig import Rig
from weed_tools.demo.drive import Observed, Route
from weed_tools.demo.field import GeneratedField, TruePlant
from weed_tools.reports.page import percent


class DemoScore:
    """A weed is found when a weed box of about its size is centred on it, and sprayed when spray covers its centre.
    A soy plant is hit when spray reaches into the disc that its leaves span."""

    def __init__(self, field: GeneratedField, route: Route, rig: Rig, observed: Observed) -> None:
        self._strokes = _strokes(route, rig, observed)
        self._spray_radius = rig.boom.pattern_width / 2
        self._boxes = _weed_boxes(route, observed)
        self.weeds, self.crop = len(field.weeds), len(field.crop)
        self.clear = [weed for weed in field.weeds if field.is_clear_of_crop(weed)]
        self.found = [weed for weed in self.clear if self._is_found(weed)]
        self.sprayed = [weed for weed in self.found if self._distance_to_spray(weed) <= 0]
        self.missed = [weed for weed in self.clear if weed not in self.sprayed]
        self.crop_hit = sum(self._distance_to_spray(soy) < soy.radius for soy in field.crop)

    def lines(self) -> list[str]:
        clear = len(self.clear)
        return [
            f"Field     {self.crop} soy plants and {self.weeds} weeds, {clear} of them clear of the crop",
            f"Found     {len(self.found)} of {clear} clear weeds ({percent(len(self.found) / clear, 0)})",
            f"Sprayed   {len(self.sprayed)} of {clear} clear weeds ({percent(len(self.sprayed) / clear, 0)})",
            f"Crop hit  {self.crop_hit} of {self.crop} soy plants",
        ]

    def by_species(self) -> list[tuple[str, int, int, int]]:
        clear, found, sprayed = (
            Counter(weed.species for weed in weeds) for weeds in (self.clear, self.found, self.sprayed)
        )
        return [(species, count, found[species], sprayed[species]) for species, count in clear.most_common()]

    def _is_found(self, weed: TruePlant) -> bool:
        return any(
            abs(place - weed.place) < weed.radius / 2 and radius < 2 * weed.radius for place, radius in self._boxes
        )

    def _distance_to_spray(self, plant: TruePlant) -> float:
        start, end, y = self._strokes.T
        nearest = np.clip(plant.place.real, start, end) + 1j * y
        return float(np.abs(nearest - plant.place).min(initial=np.inf)) - self._spray_radius


def _strokes(route: Route, rig: Rig, observed: Observed) -> np.ndarray:
    """For each time that a valve was open, where its pattern's centre began and ended along x, and its y."""
    strokes, opened_at = [], {}
    for nozzle, opened, time in observed.switches:
        if opened:
            opened_at[nozzle] = time
        elif nozzle in opened_at:
            times = opened_at.pop(nozzle) + rig.timing.open_lead, time + rig.timing.close_lead
            strokes.append([*sorted(route.vehicle_at(at) + rig.boom.x for at in times), rig.boom.nozzle_y[nozzle]])
    return np.array(strokes).reshape(-1, 3)


def _weed_boxes(route: Route, observed: Observed) -> list[tuple[complex, float]]:
    """On the ground: the centre and half the longer side."""
    boxes = []
    for frame, found in observed.detections.items():
        for left, top, right, bottom in found.xyxy[found.labels == WEED].tolist():
            near, far = (
                route.strip.place_of(route.camera_at(frame), *corner) for corner in ((right, bottom), (left, top))
            )
            boxes.append(((near + far) / 2, max((far - near).real, (far - near).imag) / 2))
    return boxes
