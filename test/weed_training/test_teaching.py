from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from label_sets import draw_frames, write_coco
from teaching import needs_teacher

from weed_core.disk_cache import DiskCache
from weed_core.errors import WeedError
from weed_training.detector.canvas import fill
from weed_training.labels.reader import read_labels, with_validation
from weed_training.labels.types import LabelledImage, Plant
from weed_training.teaching import teacher
from weed_training.teaching.box_outlines import outline_boxes, trace_boxes
from weed_training.teaching.head import Head, Seen
from weed_training.teaching.labelling import Painting
from weed_training.teaching.lesson import CLASSES, Click, Lesson, stored_contents
from weed_training.teaching.pupil import confusion, split

CPU = torch.device("cpu")
PATCH = 8


def scene(seed=0):
    """Stripes of crop, weed and soil, ten patches wide, whose features are their class's and noise."""
    kinds = np.tile(np.arange(3).repeat(10), (20, 1))
    features = np.random.default_rng(0).normal(size=(3, 48))[kinds]
    features += np.random.default_rng(seed).normal(0, 0.6, features.shape)
    return Seen(features.astype(np.float16), np.kron(kinds < 2, np.ones((PATCH, PATCH))).astype(np.float32))


def clicks_on(seen, seed=0, each=20):
    rng = np.random.default_rng(seed)
    samples = [seen.sample((n + rng.uniform(0.1, 0.9)) / 3, rng.random()) for n in range(3) for _ in range(each)]
    return samples, [label for label in CLASSES for _ in range(each)]


def filled(polygons, shape):
    fill(mask := np.zeros(shape, np.uint8), polygons)
    return mask > 0


@pytest.mark.parametrize("seed", range(5))
def test_wrong_clicks_are_suspected_unless_confirmed_and_change_little(seed):
    samples, labels = clicks_on(seen := scene(seed), seed)
    assert not (right := Head(samples, labels)).suspect.any() and right.accuracy == 1
    wrong = sorted(np.random.default_rng(seed).choice(60, 6, replace=False).tolist())
    spoilt = [CLASSES[(CLASSES.index(label) + (n in wrong)) % 3] for n, label in enumerate(labels)]
    head = Head(samples, spoilt)
    assert np.flatnonzero(head.suspect).tolist() == wrong
    assert head.doubt_about(wrong[0]) == f"looks like {labels[wrong[0]]}"
    assert (Painting(head, seen).crop == Painting(right, seen).crop).mean() > 0.99
    assert not Head(samples, spoilt, [n == wrong[0] for n in range(60)]).suspect[wrong[0]]


def test_a_held_out_click_gets_the_answer_of_a_head_that_never_saw_it():
    samples, labels = clicks_on(scene())
    without = Head(samples[1:], labels[1:])(samples[0].features[None, None])
    np.testing.assert_allclose(Head(samples, labels).held_out[0], without[0, 0], atol=1e-4)


def test_clicks_that_do_not_tell_crop_from_weed_make_an_unfit_model():
    samples, labels = clicks_on(scene())
    assert not confusion(Head(samples, labels))
    assert "tells crop from weed on only" in confusion(Head(samples, ["crop", "weed"] * 20 + labels[40:]))


def test_edges_come_from_the_leaves_and_the_seam_of_crop_and_weed_is_left_out():
    head, other = Head(*clicks_on(scene())), scene(1)
    other.leaf[:, -83:] = 0
    image = Painting(head, other).labelled(Path("a.jpg"), 480, 320, "beet")
    crop, weed = image.plants
    assert (crop.name, weed.name, crop.xyxy[0], weed.xyxy[2]) == ("beet", "weed", 0, 480 - 2 * 83)
    doubtful = filled(image.doubtful, (320, 480))
    assert doubtful[:, 150:170].any() and not doubtful[:, :140].any() and not doubtful[:, 180:].any()
    assert not Painting(head, other).labelled(Path("a.jpg"), 480, 320, "beet", with_doubt=False).doubtful


def test_the_clicks_overrule_a_base_model_that_sees_no_leaves():
    blind = replace(scene(), leaf=np.zeros_like(scene().leaf))
    painting = Painting(Head(*clicks_on(blind)), blind)
    assert painting.crop[:, :70].all() and painting.weed[:, 90:150].all() and not painting.plant[:, 170:].any()


def test_a_click_is_asked_for_on_a_plant_that_is_like_both_classes():
    head, other = Head(*clicks_on(scene())), scene(1)
    other.features[4:9, 23:28] = (other.features[:, :10].mean((0, 1)) + other.features[:, 10:20].mean((0, 1))) / 2
    other.leaf[4 * PATCH : 9 * PATCH, 23 * PATCH : 28 * PATCH] = 1
    _, x, y = Painting(head, other).unsure_places[0]
    assert 23 < 30 * x < 28 and 4 < 20 * y < 9


@pytest.mark.parametrize("count", [2, 3, 7, 23, 60])
def test_the_held_out_frames_have_weeds_if_any_frame_has(count):
    for weedy in range(count):
        plants = (Plant("weed", (0, 0, 1, 1)),)
        parts = split([[LabelledImage(Path(), 9, 9, plants * (n == weedy)) for n in range(count)]])
        assert any(image.plants for image in parts["val"]) and len(parts["train"]) + len(parts["val"]) == count
        assert len(parts["train"]) >= len(parts["val"])


def test_a_lesson_is_on_disk_at_once_and_has_one_writer_and_one_crop(tmp_path):
    lesson, click = Lesson(tmp_path, "beet"), Click(frame="0" * 16, x=0.5, y=0.5, label="crop")
    lesson.set_clicks([click, again := click.model_copy(update={"label": "weed"})])
    assert stored_contents(tmp_path, "beet").clicks == (again,)
    with pytest.raises(WeedError, match="another weedctl teach"):
        Lesson(tmp_path, "beet")
    lesson.close()
    with pytest.raises(WeedError, match="taught beet, not leek"):
        stored_contents(tmp_path, "leek")


def test_a_teacher_that_is_absent_or_broken_is_named_with_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(WeedError, match=r"download model\.safetensors from .*timm/vit_small.*--teacher FOLDER"):
        teacher.Teacher(str(tmp_path / "absent"), CPU)
    (tmp_path / teacher.WEIGHTS).write_bytes(b"<html>")
    with pytest.raises(WeedError, match="is cut short"):
        teacher.Teacher(str(tmp_path), CPU)


def test_a_small_box_takes_the_leaves_near_its_middle_from_a_large_one():
    plants = (Plant("weed", (40, 20, 60, 40)), Plant("beet", (10, 10, 90, 50)), Plant("weed", (0, 52, 8, 60)))
    leaf = np.zeros((60, 100), bool)
    leaf[15:45, 20:80] = True
    weed, crop, bare = trace_boxes(LabelledImage(Path(), 100, 60, plants), ["beet"], leaf, None)
    in_weed, in_crop = (filled(plant.polygons, leaf.shape) for plant in (weed, crop))
    assert in_weed[30, 50] and not in_crop[30, 50] and in_crop[21, 41] and not in_crop[12, 12]
    assert crop.xyxy == plants[1].xyxy and not bare.polygons


@needs_teacher
def test_the_teacher_outlines_boxes_and_keeps_its_features_within_a_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(teacher, "FEATURES", DiskCache("small", 1 << 20))
    frames = draw_frames(8)
    labels = with_validation(read_labels(write_coco(tmp_path / "set", frames)))
    from_folder = teacher.Teacher(str(teacher.find_weights(teacher.DEFAULT_TEACHER).parent), CPU)
    image = outline_boxes(labels, ["beet"], from_folder).splits["val"][0]
    for plant, colour in zip(image.plants, [(40, 200, 40), (200, 40, 160)], strict=True):
        disc, traced = cv2.inRange(frames[-1][0], colour, colour) > 0, filled(plant.polygons, (64, 96))
        assert (disc & traced).sum() > 0.75 * (disc | traced).sum()
    assert 0 < sum(file.stat().st_size for file in teacher.FEATURES.folder.iterdir()) <= 1 << 20


def test_plants_outlines_the_boxes_of_a_painted_field(tmp_path):
    from weed_tools.demo.painter import Painter

    painter = Painter(432, 256, np.random.default_rng(0))
    painter.soy(120 + 128j, 60)
    cv2.imwrite(str(tmp_path / "a.png"), painter.finish())
    image = LabelledImage(tmp_path / "a.png", 432, 256, (Plant("soy", (30, 38, 210, 218)),))
    labels = replace(read_labels(write_coco(tmp_path / "set", draw_frames(1))), splits={"train": [image], "val": []})
    traced = filled(outline_boxes(labels, ["soy"]).splits["train"][0].plants[0].polygons, (256, 432))
    assert traced[128, 120] and 0.1 < traced.sum() / 180**2 < 0.5
