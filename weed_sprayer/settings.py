"""The job's settings, as against the machine's. The sprayer node declares each as a parameter."""

from __future__ import annotations

from operator import ge, le
from typing import Literal

from pydantic import Field, model_validator

from weed_core.tightening import Safer
from weed_sprayer.description import Description
from weed_sprayer.safety.stops import StopSettings


class Settings(StopSettings, Description):
    mode: Literal["selective", "fallow"] = Field(
        default="selective", description="selective spares the crop; fallow sprays every plant"
    )
    crop: str = Field(default="", description="The crop in this field. It must be the one that the detector announces")
    crop_classes: list[str] = Field(
        default=[], description="Class map for a detector that announces no crop: its class ids that are crop"
    )
    weed_classes: list[str] = Field(
        default=[], description="Class map: its class ids that are weeds. A class in neither list is never sprayed"
    )

    motion: Literal["odometry", "twist", "camera"] = Field(
        default="odometry",
        description="What tells the motion, beside the cameras: odometry's poses, a velocity alone, or nothing",
    )
    crop_height: float | None = Field(
        default=None, ge=0, le=2, description="Of the tallest crop (m). Real valves need it in selective mode"
    )
    crop_margin: float = Field(default=0.02, ge=0, le=0.3, description="No spray is planned this near to crop (m)")
    crop_mask_threshold: float | None = Field(
        default=None,
        ge=0.02,
        le=0.9,
        description="The faintest crop in the mask that is kept clear. Unset: the model's",
    )
    weed_mask_threshold: float | None = Field(
        default=None, ge=0.02, le=0.9, description="The faintest weed in the mask that is sprayed. Unset: the model's"
    )
    crop_box_threshold: float = Field(default=0.1, ge=0, le=1, description="A crop box is kept clear from this score")
    confirmations: int = Field(default=2, ge=1, le=10, description="Frames that must show a weed before it is sprayed")

    max_dose: float | None = Field(
        default=None, gt=0, description="The label's highest dose. A nozzle too slow to stay below it closes (L/ha)"
    )

    zones: str = Field(default="", description="A GeoJSON file of the field's boundary and no-spray zones")
    antenna_x: float = Field(default=0.0, ge=-20, le=20, description="The GNSS antenna's place, forward (m)")
    antenna_y: float = Field(default=0.0, ge=-20, le=20, description="The GNSS antenna's place, to the left (m)")
    fix_sigma: float | None = Field(
        default=None, gt=0, le=10, description="The standard deviation of a receiver that states none, for zones (m)"
    )
    fix_timeout: float = Field(
        default=1.5, gt=0, le=5, description="With zones, all close when the fix is this old (s)"
    )

    second_opinion: bool = Field(default=False, description="Spare a weed that the classifier takes for crop")
    spare_score: float = Field(
        default=0.5, ge=0, le=1, description="The classifier's mean score for crop that spares it"
    )
    leave_species: list[str] = Field(default=[], description="Species to leave. Unclassified plants are left too")
    target_species: list[str] = Field(default=[], description="The only species to spray")

    image_timeout: float = Field(
        default=0.2,
        gt=0,
        le=5,
        description="A camera's nozzles close when it is silent, or its images old, this long (s)",
    )
    odometry_timeout: float = Field(default=0.15, gt=0, le=2, description="All close when odometry is this old (s)")
    valves_timeout: float = Field(
        default=0.2, gt=0, le=5, description="All close when the valves are silent so long (s)"
    )
    require_heartbeat: bool = Field(default=False, description="Spray only while a heartbeat is heard")
    heartbeat_timeout: float = Field(default=0.2, gt=0, le=5, description="The longest silence of the heartbeat (s)")
    odometry_jump: float = Field(
        default=0.05, gt=0, le=1, description="A pose this far from where its twist leads latches a stop (m)"
    )

    @property
    def antenna(self) -> complex:
        return complex(self.antenna_x, self.antenna_y)

    @model_validator(mode="after")
    def _zones_know_the_antenna(self) -> Settings:
        if self.zones and not {"antenna_x", "antenna_y"} <= self.model_fields_set:
            raise ValueError("zones need antenna_x and antenna_y: the GNSS antenna's place in the rig's frame")
        return self

    @model_validator(mode="after")
    def _lists_agree(self) -> Settings:
        for first, second in (("crop_classes", "weed_classes"), ("leave_species", "target_species")):
            if both := set(getattr(self, first)) & set(getattr(self, second)):
                raise ValueError(f"{min(both)!r} is in both {first} and {second}")
        if self.crop_classes and not self.weed_classes:
            raise ValueError("crop_classes is set without weed_classes, so nothing would be sprayed")
        if self.weed_classes and not self.crop_classes and self.mode == "selective":
            raise ValueError("weed_classes is set without crop_classes, so no crop would be spared")
        return self


FIXED = (*StopSettings.model_fields, "motion")  # while the sprayer runs
# Changing one of these latches an armed sprayer.
MEANING = ("mode", "crop_classes", "weed_classes")
SAFER: Safer = {
    **dict.fromkeys(["crop_margin", "confirmations", "second_opinion", "require_heartbeat"], ge),
    **dict.fromkeys(["crop_box_threshold", "spare_score", "odometry_jump"], le),
    # Unset means the model's, which may be either higher or lower.
    "crop_mask_threshold": lambda new, old: None not in (new, old) and new <= old,
    "weed_mask_threshold": lambda new, old: None not in (new, old) and new >= old,
    **dict.fromkeys(["image_timeout", "odometry_timeout", "valves_timeout", "heartbeat_timeout", "fix_timeout"], le),
    "max_dose": lambda new, old: new is not None and (old is None or new < old),
    "crop_height": lambda new, old: new is not None and new >= (old or 0),
    "leave_species": lambda new, old: set(new) >= set(old),
    "target_species": lambda new, old: bool(new) and (not old or set(new) <= set(old)),
    "crop": lambda new, old: True,  # any but the detector's latches
}
