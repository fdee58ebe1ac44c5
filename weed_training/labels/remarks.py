"""What a label can say beyond a box and an outline, and what becomes of it. Each is told once for a set."""

KEYPOINTS = "keypoints are not used, only their objects' boxes and outlines"
ROTATED = "a rotated box gives its corners as the outline, and the upright box around them"
CROWD = "a crowd is learnt and scored as one plant"
DIFFICULT = "an object marked difficult or ignore is learnt and scored like any other"
OCCLUDED = "an object marked occluded is learnt and scored as it is drawn"
PARTS = "the parts of an object are not used"
ATTRIBUTES = "attributes, flags and tags are not used, only class names"
SCORES = "a label has a score, as a model's answers do; it is taken as true however low that is"
CUBOID = "a cuboid gives the box around its corners"
GROUPED = "shapes of one class and group are one plant"


def no_area(shape: str, name: str) -> str:
    return f"a '{name}' {shape} has no area and is left out; a plant with no other label is learnt as soil"
