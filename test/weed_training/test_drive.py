"""The drive over labelled pictures, with detectors whose answers are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from weed_core.detections import Detections
from weed_core.errors import WeedError
from weed_core.models import load_manifest
from weed_sprayer.geometry.rig import example_rig_path
from weed_sprayer.records import Pulse
from weed_training.drive.machine import make_machine
from weed_training.drive.spraying import look_along, spray_along
from weed_training.drive.strip import Strip, Tally
from weed_training.drive.tuning import tune
from weed_training.drive.verdict import Score
from weed_training.labels.types import LabelledImage, Plant

SIZE = (400, 240)
COLOURS = {"beet": (0, 255, 0), "thistle": (0, 0, 255)}
MANIFEST = load_manifest("soy", "detector").model_copy(
    update={"weed_mask": True, "crop_mask_threshold": 0.35, "weed_mask_threshold": 0.35}
)


@pytest.fixture(scope="module")
def strip(tmp_path_factory):
    """1 m wide, with a row of beet, a thistle in the open on each side, and one that the beet shields."""
    folder, images, circle = tmp_path_factory.mktemp("strip"), [], np.exp(np.linspace(0, 2j * np.pi, 24))
    for number in range(3):
        picture, plants = np.zeros((SIZE[1], SIZE[0], 3), np.uint8), []
        for name, x, y, r in [
            ("beet", 200, 120, 30),
            ("thistle", 60 + 20 * number, 60, 12),
            ("thistle", 320, 170, 8),
            ("thistle", 236, 120, 3),
        ]:
            outline = np.column_stack([x + r * circle.real, y + r * circle.imag]).astype(np.float32)
            cv2.fillPoly(picture, [outline.round().astype(np.int32)], COLOURS[name])
            plants.append(Plant(name, (x - r, y - r, x + r, y + r), (outline,)))
        cv2.imwrite(str(folder / f"{number}.png"), picture)
        images.append(LabelledImage(folder / f"{number}.png", *SIZE, tuple(plants)))
    return Strip(images, {"beet"}, SIZE, make_machine(width=1.0))


class ByColour:
    """Gives masks alone: the crop's from one channel, and the weeds' from another at some strength."""

    def __init__(self, crop=1, weed=2, strength=1.0):
        self.crop, self.weed, self.strength = crop, weed, strength

    def __call__(self, bgr):
        cells = cv2.resize(bgr, (100, 60), interpolation=cv2.INTER_AREA)
        masks = cells[..., self.crop].copy(), (cells[..., self.weed] * self.strength).astype(np.uint8)
        return Detections(np.empty((0, 4), np.float32), np.empty(0, np.float32), np.empty(0, str), *masks)

    def familiarity(self):
        return None


def score_of(strip, detector):
    spray = spray_along(strip, list(look_along(strip, detector)), MANIFEST)
    return Score(strip.tally(spray.wet), strip.ideal, spray.unfamiliar)


def test_a_perfect_detector_sprays_as_the_ideal_does(strip):
    score = score_of(strip, ByColour())
    assert score.spray.weeds_hit == score.ideal.weeds_hit == pytest.approx(2 / 3)
    assert score.spray.crop_wet == score.ideal.crop_wet == 0
    assert 0.5 < score.spray.ground_sprayed / score.ideal.ground_sprayed < 1 and score.verdict == "fit"


@pytest.mark.parametrize(("detector", "cause"), [(ByColour(strength=0), "hits 0%"), (ByColour(2, 1), "of the crop")])
def test_a_blind_or_confused_detector_is_unfit_and_told_why(strip, detector, cause):
    score = score_of(strip, detector)
    assert score.verdict == "unfit" and cause in score.in_words()


def test_tuning_lowers_the_threshold_of_a_faint_mask(strip):
    tuned, score = tune(ByColour(strength=0.2), MANIFEST, [strip])
    assert tuned.weed_mask_threshold < 0.3 and score.spray.weeds_hit == score.ideal.weeds_hit


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 23), st.floats(0.6, 2.0), st.floats(0, 0.2))
def test_a_pulse_wets_its_patterns_sweep_where_the_camera_saw_that_ground(strip, nozzle, x, length):
    rows, columns = np.nonzero(strip.wet([Pulse(nozzle, 0, 0, x, 0, x + length, 0)]))
    assert len(rows) / strip.scale**2 == pytest.approx(np.pi * 0.025**2 + 0.05 * length, rel=0.1)
    assert columns.mean() / strip.scale == pytest.approx(0.04 * (nozzle + 1), abs=0.003)
    assert rows.mean() / strip.scale == pytest.approx(1.5 + 0.8 - x - length / 2, abs=0.003)


def test_a_plant_with_only_a_box_counts_as_its_ellipse(strip):
    boxed = [replace(image, plants=tuple(replace(p, polygons=()) for p in image.plants)) for image in strip.images]
    assert (Strip(boxed, {"beet"}, SIZE, strip.machine).crop ^ strip.crop).sum() < 0.05 * strip.crop.sum()


@pytest.mark.parametrize(
    ("wet", "verdict"), [([30, 0, 0, 0], "fit"), ([5, 5, 5, 5], "unfit"), ([50, 0, 0, 0], "unfit")]
)
def test_wet_crop_is_forgiven_only_in_a_few_pictures_and_in_measure(wet, verdict):
    tally = Tally(np.ones(5), np.column_stack([wet, [100] * 4]), np.array([1, 10]))
    assert Score(tally, tally, 0).verdict == verdict and "wets" in Score(tally, tally, 0).in_words()


def test_the_scale_is_the_width_or_the_rigs_and_otherwise_said_to_be_assumed(tmp_path):
    rig = tmp_path / "rig.yaml"
    rig.write_text(
        "cameras: {a: {mount: {x: 1, y: 0, z: 0.5}, field_of_view_deg: 90}}\n"
        "boom:" + example_rig_path().read_text().partition("\nboom:")[2]
    )
    assert make_machine(str(rig)).width == pytest.approx(1) and "assumed" not in make_machine(str(rig)).describe()
    assert make_machine(str(rig), 0.3).rig.boom.nozzles == 6
    assert "assumed" in make_machine().describe()
    with pytest.raises(WeedError, match="must span"):
        make_machine(width=110)
