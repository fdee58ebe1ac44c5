"""What the sprayer reports. Places are metres in the odometry's frame."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from weed_sprayer.geometry.pose import Pose

# Why a weed is left alone.
NEAR_CROP = "near crop"
UNSEEN_GROUND = "unseen ground"
ALREADY_DOSED = "already dosed"
UNCONFIRMED = "unconfirmed"
SECOND_OPINION = "classifier says crop"
SPECIES_LEFT = "species not targeted"
UNCLASSIFIED = "unclassified"
OUTSIDE_BOOM = "outside the boom"
VALVES_CLOSED = "valves closed"
OUT_OF_TIME = "no time for a pulse"
NOT_REACHED = "not reached"
PARTLY_WET = "partly wet"
REPEAT = "repeat"  # a further track on a weed that is counted by another
NO_CHANCE = (OUTSIDE_BOOM, NOT_REACHED, VALVES_CLOSED)  # a weed left so may be seen again, and sprayed

# Why ground was skipped.
BLIND, UNFAMILIAR, PAUSED, NO_SPRAY_ZONE = "blind", "unfamiliar", "paused", "no-spray zone"


class Plant(NamedTuple):
    id: int
    x: float
    y: float
    radius: float
    label: str  # crop, weed or unknown
    score: float
    species: str  # empty until the classifier has looked
    species_score: float
    state: str  # while tracked: tentative, target, spared or sprayed; at the end: sprayed, left (a weed) or spared
    reason: str  # why a weed is left alone, or why a track counts as none

    def placed(self, frame: Pose) -> Plant:
        place = frame.to_world(complex(self.x, self.y))
        return self._replace(x=place.real, y=place.imag)


class Pulse(NamedTuple):
    """Spray that was commanded and fell due: the pattern's centre swept from (x0, y0) to (x1, y1).

    A long opening comes as several pulses, end to end, so that each is straight.
    """

    nozzle: int
    start: float
    end: float
    x0: float
    y0: float
    x1: float
    y1: float

    def placed(self, frame: Pose) -> Pulse:
        first, last = frame.to_world(complex(self.x0, self.y0)), frame.to_world(complex(self.x1, self.y1))
        return self._replace(x0=first.real, y0=first.imag, x1=last.real, y1=last.imag)


class Skipped(NamedTuple):
    """Ground that the boom passed over, and on which weeds may have been left unseen."""

    cause: str
    corners: tuple[complex, ...]  # four, in order round it


class StateChange(NamedTuple):
    """The state changed, or the set of faults did."""

    time: float
    state: str
    reasons: tuple[str, ...]


@dataclass
class Events:
    """What has happened since the events were last taken."""

    pulses: list[Pulse] = field(default_factory=list)
    plants: list[Plant] = field(default_factory=list)  # each once, as it is forgotten, with its fate
    changes: list[StateChange] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    by_hand: list[Pulse] = field(default_factory=list)


@dataclass
class Totals:
    weeds_sprayed: int = 0
    weeds_left: dict[str, int] = field(default_factory=dict)  # by reason
    area_covered: float = 0.0  # m² that the boom passed over going forward, armed and not inhibited
    area_sprayed: float = 0.0  # m²
    liquid_used: float = 0.0  # litres, without what was fired by hand
    area_tended: float = 0.0  # m² of the covered that was not skipped
    area_skipped: dict[str, float] = field(default_factory=dict)  # m² by cause, also under an inhibit or a latch
    blanket_liquid: float = 0.0  # litres that open nozzles would have put on the tended ground
    # Where spraying goes on over unfamiliar ground, as in a dry run: m² of it, and its part of `liquid_used`.
    area_unfamiliar: float = 0.0
    liquid_unfamiliar: float = 0.0

    @property
    def liquid_saved(self) -> float:
        return max(self.blanket_liquid - (self.liquid_used - self.liquid_unfamiliar), 0.0)


@dataclass(frozen=True)
class Status:
    state: str  # disarmed, spraying, paused (clears itself), latched (needs a new arm) or firing (by hand)
    armed: bool
    reasons: tuple[str, ...]  # why all or some valves are held closed
    notes: tuple[str, ...]  # what is degraded without closing anything
    speed: float  # m/s
    max_speed: float  # m/s that the rig allows at the present latency; 0 until a camera's view is known
    latency: float  # s from an image's stamp to its detections arriving
    dose: float  # litres a hectare on sprayed ground; 0 outside the speed range
    totals: Totals
    slip: float | None = None  # the share by which the odometry overstates the travel, while a camera measures it
    lag: float | None = None  # s by which the images' stamps are late, once a change of speed has shown it
    min_speed: float = 0.0  # m/s
    remedies: tuple[str, ...] = ()  # for each of the reasons
    fire_refusals: tuple[str, ...] = ()
