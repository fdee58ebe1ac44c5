import pytest

from weed_sprayer.detector_profile import DetectorProfile
from weed_sprayer.safety.arming import crop_refusal
from weed_sprayer.settings import Settings


@pytest.mark.parametrize(
    ("crop", "arms"), [("Maize", True), ("maize + bean", True), ("soy", False), ("bean+soy", False), ("+", False)]
)
def test_a_model_of_two_crops_sprays_in_a_field_of_either(crop, arms):
    assert (not crop_refusal(Settings(crop=crop), "bean+maize", DetectorProfile())) == arms
