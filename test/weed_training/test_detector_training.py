from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from label_sets import draw_frames, write_coco

from weed_core.detections import Detections
from weed_detector.boxes import anchor_grid, class_scores, decode_corners
from weed_training import light, photometry
from weed_training.detector.anchors import choose_anchors
from weed_training.detector.evaluation import Results
from weed_training.detector.fields import Field
from weed_training.detector.loss import DetectorLoss, mask_loss
from weed_training.detector.scenes import SceneMaker
from weed_training.image_cache import ImageCache
from weed_training.labels.reader import read_labels
from weed_training.recipe import DetectorRecipe

SIZES = [(6.0 * 1.5**k, 5.0 * 1.5**k) for k in range(9)]


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return read_labels(write_coco(tmp_path_factory.mktemp("discs"), draw_frames(6), polygons=True)).images


def scene_maker(images, lenders=(), **settings):
    return SceneMaker([Field(images, {"beet"}, (192, 128))], (192, 128), DetectorRecipe(**settings), lenders)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_boxes_and_masks_follow_their_plants_through_augmentation(images, seed):
    scene = scene_maker(images, noise=0, enhancement=0, harsh_light=0, straw=0.5, pasted_plants=2)(
        np.random.default_rng(seed)
    )
    blue, green, red = scene.pixels.astype(int).transpose(2, 0, 1)
    for label, leaves in enumerate([green > red + 60, blue > green + 60]):
        boxed = np.zeros_like(leaves)
        for x1, y1, x2, y2 in (np.round(box[1:]).astype(int) for box in scene.boxes if box[0] == label):
            boxed[y1:y2, x1:x2] = True
        # Slivers at a tile's edge have no box.
        assert (leaves & ~boxed).sum() <= 0.1 * leaves.sum() + 300
        assert (leaves & (scene.masks[label] == 0)).sum() <= 0.05 * leaves.sum() + 30


def test_plants_are_pasted_only_where_weeds_are_rare(images):
    def boxes(pictures, **settings):
        make = scene_maker(pictures, **settings)
        return [make(np.random.default_rng(seed)).boxes for seed in range(10)]

    weedless = [replace(image, plants=[plant for plant in image.plants if plant.name == "beet"]) for image in images]
    few_weeds = [images[0], *weedless]
    assert boxes(images) == boxes(images, pasted_plants=0)
    assert boxes(few_weeds) == boxes(few_weeds, pasted_plants=4) != boxes(few_weeds, pasted_plants=0)


def test_a_lender_gives_its_weeds_and_never_its_crop(images):
    bare = [replace(image, plants=()) for image in images]
    make = scene_maker(bare, [Field(images, {"beet"}, (192, 128))], pasted_plants=6)
    assert {box[0] for seed in range(10) for box in make(np.random.default_rng(seed)).boxes} == {1}


def test_a_small_weed_weighs_more_in_the_mask_loss_than_as_much_of_a_large_one():
    masks = torch.zeros(1, 2, 32, 64)
    masks[0, 1, 4:28, 4:28] = masks[0, 1, 15:17, 50:52] = 1
    small_missed, part_missed = 12 * masks - 6, 12 * masks - 6
    small_missed[0, 1, 15:17, 50:52] = part_missed[0, 1, 15:17, 15:17] = -6
    assert mask_loss(small_missed, masks) - mask_loss(12 * masks - 6, masks) > 1.5 * (
        mask_loss(part_missed, masks) - mask_loss(12 * masks - 6, masks)
    )


def test_doubtful_ground_follows_augmentation(images):
    doubted = [replace(image, doubtful=image.plants[1].polygons) for image in images]
    for seed in range(5):
        _, weeds, doubtful = scene_maker(doubted, pasted_plants=0)(np.random.default_rng(seed)).masks
        assert (weeds == doubtful).all() and doubtful.any()


@pytest.mark.parametrize("assignment", ["aligned", "best-anchor"])
def test_nothing_is_learnt_from_doubtful_ground(assignment):
    grid = torch.from_numpy(anchor_grid(SIZES, 96, 64))
    rows, cells = torch.zeros(1, len(grid), 7, requires_grad=True), torch.zeros(1, 2, 16, 24, requires_grad=True)
    sure = torch.ones(1, 1, 16, 24)
    sure[..., :8] = 0
    DetectorLoss(SIZES, (96, 64), assignment)(
        rows, cells, torch.zeros(0, 6), torch.zeros(1, 2, 16, 24), sure
    ).backward()
    left = torch.cat(decode_corners(rows[0].sigmoid(), grid), -1)[:, ::2].mean(1) < 32
    assert ((rows.grad[0, :, 4] == 0) == left).all() and ((cells.grad == 0) == (sure == 0)).all()


@pytest.mark.parametrize(
    "change", [*photometry.NOISES, *photometry.ENHANCEMENTS, light.shadow, light.motion_blur, light.soft_focus]
)
def test_each_change_alters_the_picture_but_not_its_form(change):
    picture = draw_frames(1)[0][0]
    changed = change(picture.copy(), np.random.default_rng(0))
    assert (changed.shape, changed.dtype) == (picture.shape, np.uint8) and (changed != picture).any()


def test_anchors_find_the_clusters_of_box_sizes():
    sizes = np.repeat(SIZES, 20, 0) * np.random.default_rng(0).uniform(0.99, 1.01, (180, 2))
    np.testing.assert_allclose(choose_anchors(sizes, "kmeans++", 0), SIZES, rtol=0.02)


@pytest.mark.parametrize("assignment", ["aligned", "best-anchor"])
def test_descending_the_loss_puts_the_best_row_on_the_plant(assignment):
    grid = torch.from_numpy(anchor_grid(SIZES, 96, 64))
    logits = torch.zeros(1, len(grid), 7, requires_grad=True)
    loss, optimiser = DetectorLoss(SIZES, (96, 64), assignment), torch.optim.Adam([logits], 0.05)
    for _ in range(150):
        optimiser.zero_grad()
        loss(logits, None, torch.tensor([[0.0, 1, 20, 10, 50, 44]]), None).backward()
        optimiser.step()
    rows = logits.detach()[0].sigmoid()
    best = class_scores(rows)[:, 1].argmax()
    assert torch.cat(decode_corners(rows[best], grid[best])).tolist() == pytest.approx([20, 10, 50, 44], abs=1.5)
    assert loss(logits, None, torch.zeros(0, 6), None).isfinite()


def test_imitating_a_teacher_gives_its_box_class_and_score():
    teacher = torch.full((1, len(anchor_grid(SIZES, 96, 64)), 7), -9.0)
    teacher[0, 40] = torch.tensor([0.3, -0.2, 0.5, 0.1, 0.4, -1.0, 2.0])
    logits = torch.zeros_like(teacher, requires_grad=True)
    loss, optimiser = DetectorLoss(SIZES, (96, 64), "aligned"), torch.optim.Adam([logits], 0.03)
    for _ in range(300):
        optimiser.zero_grad()
        loss.imitation(logits, teacher).backward()
        optimiser.step()
    rows = logits.detach()[0].sigmoid()
    assert rows[40].tolist() == pytest.approx(teacher[0, 40].sigmoid().tolist(), abs=0.03)
    assert (rows[:, 4] > 0.3).sum() == 1


def test_the_image_cache_stays_within_its_budget(images):
    cache = ImageCache([image.path for image in images], budget_bytes=2 * 96 * 64 * 3)
    first, *_, last = [cache[image.path] for image in images]
    assert cache[images[-1].path] is not last and cache[images[0].path] is first


def test_field_figures_count_weeds_found_and_crop_under_a_weed_box(images):
    def plants(*rows):
        boxes = np.array([(x, 0, x + 10, 10) for x, _, _ in rows], np.float32)
        return Detections(boxes, np.array([row[2] for row in rows], np.float32), np.array([row[1] for row in rows]))

    truth = plants((0, "crop", 1), (20, "crop", 1), (40, "weed", 1), (60, "weed", 1))
    found = plants((0, "crop", 0.9), (20, "crop", 0.8), (40, "weed", 0.7), (20, "weed", 0.6), (60, "weed", 0.1))
    figures = Results(images[:1], [truth], [found]).figures((0.2, 0.3))
    assert (figures["weeds found"], figures["crop mistaken for weed"], figures["weed precision"]) == (0.5, 0.5, 0.5)
    assert figures["crop AP50"] == pytest.approx(1) and figures["weed AP50"] == pytest.approx((51 + 50 * 2 / 3) / 101)
