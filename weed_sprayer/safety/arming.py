"""What must be true of the set-up before the sprayer may be armed."""

from __future__ import annotations

from collections.abc import Collection

from weed_sprayer.detector_profile import DetectorProfile
from weed_sprayer.geometry.rig import Rig
from weed_sprayer.safety.camera_stream import CameraStream
from weed_sprayer.safety.faults import Alarm, Fault
from weed_sprayer.settings import Settings


def _same(first: str, second: str) -> bool:
    return first.strip().casefold() == second.strip().casefold()


def _named(crops: str) -> set[str]:
    """A model of several crops is called maize+bean, and spares them all."""
    return {crop.strip().casefold() for crop in crops.split("+")}


def crop_refusal(settings: Settings, detector_crop: str, detector: DetectorProfile) -> str:
    """A model takes every crop but its own for a weed."""
    if settings.mode == "fallow" or (settings.weed_classes and not detector_crop):
        return ""
    if not detector.tells_crop:
        return f"the model {detector_crop!r} takes every plant for a weed: set mode to fallow, or name the crop's model"
    if not settings.crop.strip():
        hint = f" (the detector knows {detector_crop!r})" if detector_crop else ""
        return f"name the crop in this field with the parameter `crop`{hint}"
    if not detector_crop:
        return "the detector has announced no crop; for another detector, set crop_classes and weed_classes"
    if not _named(settings.crop) <= _named(detector_crop):
        return f"the crop is {settings.crop!r}, but the detector was trained for {detector_crop!r}"
    return ""


def classifier_refusal(detector_crop: str, classifier_crop: str) -> str:
    if detector_crop and classifier_crop and not _same(detector_crop, classifier_crop):
        return f"the classifier was trained for {classifier_crop!r}, but the detector for {detector_crop!r}"
    return ""


def set_up_alarms(
    rig: Rig,
    settings: Settings,
    streams: Collection[CameraStream],
    detector_crop: str,
    detector: DetectorProfile,
    classifier_problem: str,
) -> list[Alarm]:
    crop_problem = crop_refusal(settings, detector_crop, detector)
    least_dose = rig.boom.dose(rig.speed.max)
    crop_height = settings.crop_height if settings.mode == "selective" else 0.0
    return [
        *([Fault.WRONG_CROP(crop_problem)] if crop_problem else []),
        *([Fault.WRONG_CLASSIFIER(classifier_problem)] if classifier_problem else []),
        *([Fault.UNFIT_MODEL()] if detector.verdict == "unfit" else []),
        *([Fault.UNJUDGED_MODEL()] if not detector.verdict else []),
        *([Fault.DOSE_UNREACHABLE(f"{least_dose:.0f}")] if least_dose > (settings.max_dose or least_dose) else []),
        *([Fault.EXAMPLE_RIG()] if rig.example else []),
        *([Fault.CROP_HEIGHT_UNSTATED()] if crop_height is None else []),
        *(
            Fault.CROP_TOO_TALL(each.name)
            for each in streams
            if each.view and 2 * (crop_height or 0) > each.view.height
        ),
        *(Fault.UNCALIBRATED(each.name) for each in streams if not (each.lens and each.lens.calibrated)),
    ]
