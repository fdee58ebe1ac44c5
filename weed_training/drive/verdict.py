"""A drive's figures, and whether a model that sprays so may open real valves."""

from __future__ import annotations

from dataclasses import dataclass

from weed_core.manifest import Verdict
from weed_training.drive.strip import Tally

LEAST_HITS = 0.5  # of the ideal's
MOST_CROP_WET = 0.1
MOST_USUAL_CROP_WET = 0.02
NOTABLE_CROP_WET = 0.01
MOST_GROUND = (2.0, 0.05)  # times the ideal's, plus this share of the ground


@dataclass(frozen=True)
class Score:
    spray: Tally
    ideal: Tally
    unfamiliar: float  # share of the drive

    def __add__(self, other: Score) -> Score:
        mine, theirs = self.spray.ground[1], other.spray.ground[1]
        unfamiliar = (self.unfamiliar * mine + other.unfamiliar * theirs) / (mine + theirs)
        return Score(self.spray + other.spray, self.ideal + other.ideal, float(unfamiliar))

    def figures(self) -> dict[str, float]:
        return {
            "weeds hit": self.spray.weeds_hit,
            "ideal weeds hit": self.ideal.weeds_hit,
            "crop wet": self.spray.crop_wet,
            "ideal crop wet": self.ideal.crop_wet,
            "ground sprayed": self.spray.ground_sprayed,
            "ideal ground sprayed": self.ideal.ground_sprayed,
            "unfamiliar": self.unfamiliar,
        }

    def failings(self) -> list[str]:
        spray, ideal = self.spray, self.ideal
        failings = {
            "no labelled weed is within the boom's reach, so its hits cannot be judged": not ideal.weeds_hit,
            f"it hits {spray.weeds_hit:.0%} of the weeds, under half of the ideal's {ideal.weeds_hit:.0%}": (
                spray.weeds_hit < LEAST_HITS * ideal.weeds_hit
            ),
            f"it wets {spray.crop_wet:.1%} of the crop": (
                spray.crop_wet > MOST_CROP_WET or spray.usual_crop_wet > MOST_USUAL_CROP_WET
            ),
            f"it sprays {spray.ground_sprayed:.0%} of the ground, where {ideal.ground_sprayed:.0%} would do": (
                spray.ground_sprayed > MOST_GROUND[0] * ideal.ground_sprayed + MOST_GROUND[1]
            ),
        }
        return [text for text, fails in failings.items() if fails]

    @property
    def verdict(self) -> Verdict:
        return "unfit" if self.failings() else "fit"

    def in_words(self) -> str:
        if failings := self.failings():
            return f"Unfit to spray: {'; '.join(failings)}."
        wet, usual = self.spray.crop_wet, self.spray.usual_crop_wet
        if wet <= NOTABLE_CROP_WET:
            return "Fit to spray ground like this."
        return (
            f"Fit to spray ground like this, but it wets {wet:.1%} of the labelled crop, and {usual:.1%} outside the "
            "worst quarter of the pictures. Look at those: either their labels or the model are wrong."
        )
