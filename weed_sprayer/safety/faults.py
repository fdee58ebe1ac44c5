"""Every reason to keep the valves closed, and what each does. The table in docs/safety.md is written from this one."""

from __future__ import annotations

from enum import Enum, Flag, auto
from typing import NamedTuple

from weed_sprayer.arrays import Flags


class Effect(Flag):
    REFUSES = auto()  # arming
    PAUSES = auto()  # closes the valves while it lasts
    LATCHES = auto()  # disarms
    REAL_ONLY = auto()  # a dry run goes on
    NOTED = auto()  # the status has it as a note
    BY_HAND = auto()  # only forbids firing by hand


REFUSES, PAUSES, LATCHES, REAL_ONLY, NOTED, BY_HAND = Effect.__members__.values()
UNFIT = REFUSES | LATCHES
UNFAMILIAR = "unfamiliar"
_UNFAMILIAR = (
    f"{UNFAMILIAR} plants or light on camera {{}}: check the crop, and the camera's white balance, focus and height; "
    "if they are right, click on a drive over this ground with `weedctl teach`"
)


class Fault(Enum):
    """Its effect, its text in the status, and its cause. A text holds no measured value, or it would keep changing."""

    WRONG_CROP = UNFIT, "{}", "`crop` is unset, or not the detector's: a soy model takes maize for a weed"
    WRONG_CLASSIFIER = UNFIT, "{}", "The classifier is for another crop, or does not know a listed species"
    UNFIT_MODEL = (
        UNFIT | REAL_ONLY | NOTED,
        "the model was judged unfit to spray: see `weedctl eval`, and train it further",
        "Its drive over the validation split failed",
    )
    UNJUDGED_MODEL = (
        NOTED,
        "the model's spray was never judged, and it cannot tell when it is out of its depth: see `weedctl eval`",
        "It has no verdict",
    )
    EXAMPLE_RIG = UNFIT | REAL_ONLY, "real valves need your own rig file, not the example", "The rig is the example"
    UNCALIBRATED = UNFIT | REAL_ONLY, "real valves need a calibrated camera_info for camera {}", "Its `k` is all zero"
    CROP_HEIGHT_UNSTATED = UNFIT | REAL_ONLY, "real valves need crop_height, in metres", "Unset, in selective mode"
    CROP_TOO_TALL = UNFIT, "crop_height is above half the height of camera {}", "Leaves so near cannot be placed"
    DOSE_UNREACHABLE = UNFIT, "max_dose is below the {} L/ha of the rig's top speed", "No speed meets `max_dose`"
    JOB_CHANGED = LATCHES, "the mode or the class map changed", "`mode`, `crop_classes` or `weed_classes` changed"
    MODEL_RESTARTED = (
        LATCHES | REAL_ONLY,
        "the {} restarted",
        "The detector or the classifier announced itself anew, perhaps with looser parameters",
    )
    CLOCK = LATCHES, "{}", "The clock, or the odometry's stamps, stepped back"

    ESTOP = LATCHES, "emergency stop", "An emergency stop said true, however briefly"
    ESTOP_HELD = REFUSES, "the emergency stop is pressed{}", "An emergency stop still says true"
    INHIBITED = PAUSES, "inhibited{}", "An inhibit says true"
    ESTOP_SILENT = UNFIT, "the emergency stop {} is silent", "A declared topic said nothing for `stop_timeout`"
    INHIBIT_SILENT = REFUSES | PAUSES, "the inhibit {} is silent", "A declared topic said nothing for `stop_timeout`"
    STOP_SHARED = (
        REFUSES | PAUSES,
        "{} has several publishers: give each its own topic",
        "One source could release another",
    )
    STOPS_UNDECLARED = (
        UNFIT | REAL_ONLY,
        "real valves need {}: list the topics, or write [none]",
        "A `_topics` key is unset",
    )
    NO_HEARTBEAT = PAUSES, "no heartbeat", "With `require_heartbeat`, none came for `heartbeat_timeout`"

    ODOMETRY_SILENT = PAUSES, "{}", "No odometry is newer than `odometry_timeout`"
    ODOMETRY_INVALID = PAUSES, "odometry: {}", "A bad stamp or quaternion; a frozen pose; a twist that goes empty"
    ODOMETRY_JUMPED = (
        LATCHES,
        "the odometry jumped, or its velocity does not match its poses",
        "Pose and twist disagree",
    )
    HEADING_OFF = PAUSES, "odometry: its heading is off its direction of travel", "Sideways travel, and no camera helps"
    NO_MOTION = PAUSES, "{}", "No camera tells the motion, and the odometry is absent, noisy or a speed alone"
    SLIPPING = PAUSES, "the odometry and the cameras disagree by more than can be corrected", "Slip above 25%"
    LAGGING = PAUSES, "a camera's stamps are too far off to be corrected: set stamp_offset", "By more than 0.15 s"
    NOT_STILL = BY_HAND, "the vehicle is not known to stand still", "A nozzle moves at more than 0.05 m/s"
    SPEED = PAUSES, "speed is outside {} m/s", "The speed is outside the rig's range"
    TURN = PAUSES, "in this turn some nozzles are outside the speed range", "A tight turn. Only those nozzles close"
    OVERDOSE = PAUSES, "the dose is above max_dose below {} m/s", "Too slow for `max_dose`. Only such nozzles close"

    CAMERA_SILENT = PAUSES, "{}", "No detections came for `image_timeout`. Only that camera's nozzles close"
    CAMERA_INVALID = PAUSES, "{}", "A bad frame, stamp, `camera_info` or mount. Only that camera's nozzles close"
    UNFAMILIAR_CROP = PAUSES | REAL_ONLY | NOTED, _UNFAMILIAR, "In selective mode. Only that camera's nozzles close"
    UNFAMILIAR_FALLOW = NOTED, _UNFAMILIAR, "In fallow mode"
    CAMERA_DISAGREES = (
        PAUSES,
        "camera {}: the ground's motion in its view disagrees with the vehicle's",
        "Spinning wheels, a covered lens or a wrong mount. Only that camera's nozzles close",
    )
    UNWATCHED = PAUSES, "no camera sees the ground ahead of {} nozzles", "No view spans them. Only those nozzles close"

    NO_FIX = PAUSES, "zones need a good fix: {}", "With `zones` set, the fix is absent, stale, poor or has jumped"
    IN_ZONE = (
        PAUSES,
        "nozzles are at a no-spray zone or the field's boundary",
        "Within the fix's margin of one. Only those nozzles close",
    )

    VALVES_SILENT = REFUSES | PAUSES, "the valves node is silent", "No status came for `valves_timeout`"
    VALVES_NOT_READY = REFUSES | PAUSES, "valves: {}", "No link, no watchdog, or not as many valves as nozzles"
    VALVES_FAILED = LATCHES, "the valves: {}", "The valves node reports a fault, restarted, or runs twice"
    VALVES_BECAME_REAL = LATCHES, "real valves were connected during a dry run", "It was armed for a dry run"

    def __init__(self, effect: Effect, text: str, cause: str) -> None:
        self.effect, self.text, self.cause = effect, text, cause

    def __call__(self, detail: object = "", nozzles: Flags | None = None) -> Alarm:
        return Alarm(self, self.text.format(detail), nozzles)


# These say only that spray cannot be aimed or dosed. Any other fault also forbids firing by hand.
AIM_ONLY = frozenset(
    {Fault.WRONG_CROP, Fault.WRONG_CLASSIFIER, Fault.UNFIT_MODEL, Fault.UNFAMILIAR_CROP}
    | {Fault.CROP_HEIGHT_UNSTATED, Fault.CROP_TOO_TALL, Fault.DOSE_UNREACHABLE, Fault.OVERDOSE}
    | {Fault.UNCALIBRATED, Fault.CAMERA_SILENT, Fault.CAMERA_INVALID, Fault.UNWATCHED, Fault.LAGGING}
    | {Fault.SPEED, Fault.TURN, Fault.HEADING_OFF}
)


class Alarm(NamedTuple):
    """A fault that is present. It closes `nozzles`, or all."""

    fault: Fault
    text: str
    nozzles: Flags | None

    def applies(self, hardware: bool) -> bool:
        return hardware or REAL_ONLY not in self.fault.effect
