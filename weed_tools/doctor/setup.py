"""Checks that need nothing to be running."""

from __future__ import annotations

import time
from collections.abc import Iterator

import numpy as np

from weed_bringup.parameter_file import node_settings
from weed_bringup.pipeline import Pipeline, resolve_parameters, ros_arguments
from weed_classifier import Classifier
from weed_classifier.node import ClassifierSettings
from weed_core.engines.choice import choose_device
from weed_core.errors import WeedError
from weed_core.models import has_part
from weed_detector import Detector
from weed_detector.node import DetectorSettings
from weed_ros.environment import TRANSPORT_ADVICE, why_no_fast_profile
from weed_sprayer.detector_profile import DetectorProfile
from weed_sprayer.geometry.rig import load_rig
from weed_sprayer.safety.arming import classifier_refusal, crop_refusal
from weed_sprayer.session import topic_prefixes
from weed_sprayer.sprayer_node import SprayerNodeSettings
from weed_sprayer.valves_node import ValvesNodeSettings
from weed_sprayer.zones.zone_map import ZoneMap
from weed_tools.doctor.finding import Finding, fail, ok, warn


class Setup:
    """Raises WeedError for a parameter or rig file that the nodes would refuse."""

    def __init__(self, pipeline: Pipeline) -> None:
        parameters = resolve_parameters(pipeline)
        self.detector: DetectorSettings = node_settings(parameters, "detector")
        self.classifier: ClassifierSettings = node_settings(parameters, "classifier")
        self.sprayer: SprayerNodeSettings = node_settings(parameters, "sprayer")
        self.valves: ValvesNodeSettings = node_settings(parameters, "valves")
        self.rig = load_rig(self.sprayer.rig)
        self.prefixes = topic_prefixes(self.rig, self.sprayer.cameras)
        self.use_sim_time = parameters["sprayer"].get("use_sim_time", False)
        self.ros_arguments = ros_arguments(pipeline, parameters)


def check_models(setup: Setup) -> Iterator[Finding]:
    model, device = setup.detector.model, setup.detector.device
    try:
        choose_device(device)
    except WeedError as error:
        yield fail("engine", error, "set device: auto, or install a driver and the 'cuda' extra")
        device = "cpu"

    frame = np.zeros((1080, 1920, 3), np.uint8)
    try:
        detector = Detector(model, device, threads=setup.detector.threads or None)
        detector(frame)
        crop, second = detector.manifest.crop, "no classifier"
        if setup.classifier.model not in ("", model) or has_part(model, "classifier"):
            classifier = Classifier(setup.classifier.model or model, device)
            classifier(frame)
            if refusal := classifier_refusal(crop, classifier.manifest.crop):
                raise WeedError(refusal)
            second = f"a classifier of {len(classifier.manifest.classes)} species"
    except WeedError as error:
        yield fail("model", error, "name a shipped model or a folder from `weedctl train`; copy a damaged one again")
        return
    yield ok("model", f"{model}, for {crop}, with {second}")

    if device == setup.detector.device:
        started = time.monotonic()
        detector(frame)
        yield ok(
            "engine", f"{detector.engine.description}; a 1080p frame took {1000 * (time.monotonic() - started):.0f} ms"
        )
    if detector.manifest.verdict == "unfit":
        yield fail("verdict", "the model was judged unfit to spray", "see `weedctl eval`, and train it further")
    if refusal := crop_refusal(setup.sprayer, crop, DetectorProfile.of(detector.manifest)):
        yield fail("crop", refusal, "set the sprayer's `crop` to what grows in this field, and use a model for it")
    else:
        yield ok("crop", f"{setup.sprayer.mode} spraying {setup.sprayer.crop and 'in ' + setup.sprayer.crop}".strip())


def check_class_map(setup: Setup) -> Finding:
    if weeds := setup.sprayer.weed_classes:
        return ok("classes", f"sprays {', '.join(weeds)}")
    return fail("classes", "another detector needs a class map", "set the sprayer's weed_classes and crop_classes")


def check_zones(setup: Setup) -> Iterator[Finding]:
    if setup.sprayer.zones:
        try:
            ZoneMap.load(setup.sprayer.zones)
            yield ok("zones", setup.sprayer.zones)
        except WeedError as error:
            yield fail("zones", error, "correct the file (docs/zones.md)")


def check_transport() -> Finding:
    reason = why_no_fast_profile()
    if not reason:
        return ok("transport", TRANSPORT_ADVICE)
    if "/dev/shm" in reason:
        return warn("transport", f"images take the slow way: {reason}", "enlarge it; in Docker, --shm-size=512m")
    return ok("transport", f"your own settings hold: {reason}")
