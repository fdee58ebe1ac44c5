"""The classifier's second opinion. It can only take a plant off the list of targets, never put one on it."""

from __future__ import annotations

import math
from collections.abc import Sequence

from weed_sprayer import records
from weed_sprayer.settings import Settings

UNKNOWN = "unknown"
_LATE = 0.5  # s
_MAX_SPECIES = 64  # remembered for one plant


class SecondOpinion:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.crop = ""
        self._classes: Sequence[str] = ()
        self._crop_classes: Sequence[str] = ()
        self._scores: dict[int, dict[str, float]] = {}  # by plant and species, summed over the looks
        self._looks: dict[int, int] = {}
        self._heard = False
        self._waiting_since = math.inf

    def announce(self, crop: str, classes: Sequence[str], crop_classes: Sequence[str]) -> None:
        self.crop, self._classes, self._crop_classes = crop, tuple(classes), tuple(crop_classes)
        self._heard &= bool(classes)

    @property
    def listed(self) -> list[str]:
        return self.settings.leave_species + self.settings.target_species

    def refusal(self) -> str:
        """A misspelt name on the list to leave would get that species sprayed."""
        strangers = [name for name in self.listed if self._classes and name not in self._classes]
        return f"the classifier knows no species {strangers[0]!r}, only {', '.join(self._classes)}" if strangers else ""

    def expect(self, now: float) -> None:
        """The detector has found plants, so the classifier should answer."""
        self._waiting_since = min(self._waiting_since, now)

    def hear(self, stamp: float, now: float) -> None:
        self._heard = True
        self._waiting_since = stamp if now - stamp > _LATE else math.inf

    def note(self, now: float) -> str:
        if self.settings.leave_species and not self._classes:
            return "no classifier has announced its species: with leave_species set, nothing is sprayed"
        if self._heard and now - self._waiting_since <= _LATE:
            return ""
        effect = "unclassified plants are not sprayed" if self.listed else "spraying from the detector alone"
        return f"the classifier is {'late' if self._heard else 'absent'}: {effect}"

    def add(self, plant: int, species: str, score: float) -> None:
        scores = self._scores.setdefault(plant, {})
        if species in scores or len(scores) < _MAX_SPECIES:
            scores[species] = scores.get(species, 0.0) + score
        self._looks[plant] = self._looks.get(plant, 0) + 1

    def forget(self, plant: int) -> None:
        self._scores.pop(plant, None)
        self._looks.pop(plant, None)

    def species(self, plant: int) -> tuple[str, float]:
        """The species with the most evidence, and its mean score over all looks."""
        scores = self._scores.get(plant)
        if not scores:
            return "", 0.0
        best = max(scores, key=scores.__getitem__)
        return best, scores[best] / self._looks[plant]

    def spares(self, plant: int | None) -> str:
        """Why this plant must not be sprayed, or "". None stands for a plant that has had no look."""
        settings = self.settings
        species = "" if plant is None else self.species(plant)[0]
        if plant is not None and species and settings.second_opinion and settings.mode == "selective":
            as_crop = sum(self._scores[plant].get(name, 0.0) for name in self._crop_classes or [settings.crop])
            if as_crop > 0 and as_crop >= settings.spare_score * self._looks[plant]:
                return records.SECOND_OPINION
        if not self.listed:
            return ""
        if species in ("", UNKNOWN) or (settings.leave_species and not self._classes):
            return records.UNCLASSIFIED
        if species in settings.leave_species or (settings.target_species and species not in settings.target_species):
            return records.SPECIES_LEFT
        return ""
