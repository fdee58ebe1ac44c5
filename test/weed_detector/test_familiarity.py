"""What the shipped models take for their own ground, on real frames."""

import cv2
import numpy as np
import pytest

from weed_detector import Detector
from weed_sprayer.safety.familiarity import FamiliarityWatch

CROPS = ("soy", "bean", "maize")
FRAMES = 10


def share_unfamiliar(detector, folder, change=lambda bgr: bgr):
    """Of the frames, which are taken to lie 20 cm apart."""
    paths, watch, verdicts = sorted(folder.glob("*.jpg")), FamiliarityWatch(), []
    for number, path in enumerate(paths[:: len(paths) // FRAMES]):
        detector(np.ascontiguousarray(change(cv2.imread(str(path)))))
        watch.hear(0.2 * number + 0j, detector.familiarity())
        verdicts.append(watch.unfamiliar)
    return np.mean(verdicts)


@pytest.mark.parametrize("crop", CROPS)
def test_a_model_knows_its_own_crop_and_bare_ground_but_no_other_crop(shared_data, crop):
    detector = Detector(crop, "cpu")
    assert share_unfamiliar(detector, shared_data / crop / "val") == 0
    assert share_unfamiliar(detector, shared_data / "stubble/test") == 0
    assert all(share_unfamiliar(detector, shared_data / other / "val") > 0.5 for other in CROPS if other != crop)


@pytest.mark.parametrize(
    ("change", "strange"),
    [
        (lambda bgr: bgr // 2, False),
        (lambda bgr: cv2.multiply(bgr, (0.85, 1, 1.15, 0)), False),
        (lambda bgr: cv2.multiply(bgr, (0.5, 1, 1.7, 0)), True),
        (lambda bgr: bgr[..., ::-1], True),
        (lambda bgr: cv2.GaussianBlur(bgr, (0, 0), 5), True),
    ],
    ids=["dim", "warm", "orange", "swapped", "defocused"],
)
def test_ordinary_light_is_familiar_and_a_wrong_camera_is_not(shared_data, change, strange):
    share = share_unfamiliar(Detector("soy", "cpu"), shared_data / "soy/val", change)
    assert share > 0.5 if strange else share == 0


@pytest.mark.parametrize("model", ["plants", "soy-paper"])
def test_a_model_that_knows_no_ground_does_not_judge(model):
    detector = Detector(model, "cpu")
    detector(np.zeros((360, 640, 3), np.uint8))
    assert detector.familiarity() is None
