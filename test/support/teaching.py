"""Clicks on the discs of `label_sets`, and the real teacher where it has been fetched."""

import pytest
from huggingface_hub import try_to_load_from_cache

from weed_training.teaching.teacher import DEFAULT_TEACHER, WEIGHTS

needs_teacher = pytest.mark.skipif(
    not try_to_load_from_cache(DEFAULT_TEACHER, WEIGHTS), reason="the teacher has not been fetched (see .ci/run)"
)


def true_clicks(plants):
    """(label, x, y): two on each disc, and two on soil."""
    discs = [
        (("crop", "weed")[n], (x1 + x2) // 2 + dx, (y1 + y2) // 2) for n, x1, y1, x2, y2 in plants for dx in (-4, 4)
    ]
    return [*discs, ("soil", 48, 2), ("soil", 2, 61)]


def click_entries(frames, key="file_name"):
    return [
        {key: f"f{number}.png" if key == "file_name" else number, "x": x, "y": y, "label": label}
        for number, (_, plants) in enumerate(frames)
        for label, x, y in true_clicks(plants)
    ]
