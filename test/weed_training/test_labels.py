import json
import re
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from label_sets import (
    HEIGHT,
    NAMES,
    WIDTH,
    draw_frames,
    voc_xml,
    weedctl,
    write_coco,
    write_cvat,
    write_labelme,
    write_voc,
    write_yolo,
)
from PIL import Image
from pycocotools import mask as run_lengths

from weed_core.errors import WeedError
from weed_core.images import read_image
from weed_training.labels.crops import crop_classes
from weed_training.labels.reader import read_labels, read_sound_labels, with_validation

FRAMES = draw_frames(3)
WRITERS = [write_coco, write_cvat, write_labelme, write_voc, write_yolo]
LABEL_FILES = ("labels.json", "annotations.xml", "f0.json", "f0.xml", "f0.txt")


def plants_in(folder):
    return [[(NAMES.index(p.name), *p.xyxy) for p in image.plants] for image in read_sound_labels(folder).images]


def names_by_split(labels):
    return {split: [image.path.stem for image in images] for split, images in labels.splits.items()}


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


@st.composite
def boxes(draw):
    x1, y1 = draw(st.integers(0, WIDTH - 1)), draw(st.integers(0, HEIGHT - 1))
    return draw(st.integers(0, 1)), x1, y1, draw(st.integers(x1 + 1, WIDTH)), draw(st.integers(y1 + 1, HEIGHT))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(boxes(), min_size=1, max_size=5), st.lists(boxes(), max_size=2))
def test_one_set_loads_identically_from_every_format(tmp_path_factory, first, second):
    frames = [(FRAMES[0][0], first), (FRAMES[1][0], second)]
    for write in WRITERS:
        assert plants_in(write(tmp_path_factory.mktemp("set"), frames)) == [first, second]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from(WRITERS), st.integers(0, 10**6), st.binary(max_size=4))
def test_a_damaged_label_file_gives_sound_boxes_or_a_message(tmp_path_factory, write, place, junk):
    folder = write(tmp_path_factory.mktemp("set"), FRAMES[:1])
    path = next(path for path in folder.rglob("*") if path.name in LABEL_FILES)
    content = path.read_bytes()
    place %= len(content)
    path.write_bytes(content[:place] + junk + content[place + 2 :])
    try:
        labels = read_sound_labels(folder)
    except WeedError as error:
        assert str(folder) in str(error)
    else:
        for x1, y1, x2, y2 in (plant.xyxy for plant in labels.images[0].plants):
            assert 0 <= x1 < x2 <= WIDTH and 0 <= y1 < y2 <= HEIGHT


def test_files_saved_on_windows_read_the_same(tmp_path):
    expected = [plants for _, plants in FRAMES]
    for write in WRITERS:
        folder = write(tmp_path / write.__name__, FRAMES)
        for path in [path for path in folder.rglob("*") if path.is_file()]:
            if path.suffix != ".png":
                text = path.read_text().replace('"f', '"C:\\\\field\\\\f').replace("C:\\\\field\\\\file_", "file_")
                path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
            path.rename(path.with_suffix(path.suffix.upper()))
        assert plants_in(folder) == expected


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_made_without_regard_to_exif_are_turned_with_the_picture(tmp_path, orientation):
    raw = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    raw[8:24, 16:48] = 255
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(raw).save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "a.xml").write_text(voc_xml([(0, 16, 8, 48, 24)]))
    x, y, width, height = cv2.boundingRect((read_image(tmp_path / "a.jpg")[..., 0] > 127).astype(np.uint8))
    upright = [(0, x, y, x + width, y + height)]
    assert plants_in(tmp_path) == [upright]
    (tmp_path / "a.xml").write_text(voc_xml(upright, size=(HEIGHT, WIDTH)))
    assert plants_in(tmp_path) == [upright]


def test_boxes_are_clipped_to_the_frame_and_empty_ones_are_named(tmp_path):
    write_coco(tmp_path, [(FRAMES[0][0], [(0, -3.5, 10.25, 20.5, 70), (1, 5, 5, 5, 9)])])
    assert plants_in(tmp_path) == [[(0, 0, 10.25, 20.5, HEIGHT)]]
    assert "empty" in read_labels(tmp_path).problems[0].text


def test_yolo_polygons_give_boxes_and_outlines(tmp_path):
    write_yolo(tmp_path, FRAMES[:1])
    (tmp_path / "f0.txt").write_text("1 0.25 0.25 0.75 0.25 0.5 0.75\n")
    assert plants_in(tmp_path) == [[(1, 24, 16, 72, 48)]]
    assert len(read_labels(tmp_path).images[0].plants[0].polygons[0]) == 3


def test_run_length_masks_become_outlines(tmp_path):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8, order="F")
    mask[10:30, 20:60] = 1
    encoded = {"size": [HEIGHT, WIDTH], "counts": run_lengths.encode(mask)["counts"].decode()}
    edit_json(
        write_coco(tmp_path, FRAMES[:1]) / "labels.json", lambda d: d["annotations"][0].update(segmentation=encoded)
    )
    (outline,) = read_labels(tmp_path).images[0].plants[0].polygons
    assert cv2.contourArea(outline) == pytest.approx(800, rel=0.05)


def test_class_masks_outline_their_boxes_whatever_their_values(tmp_path):
    write_voc(tmp_path, FRAMES)
    (tmp_path / "SegmentationClass").mkdir()
    for number, (picture, _) in enumerate(FRAMES):
        mask = 7 * (picture[..., 1] == 200) + 3 * (picture[..., 0] == 200)
        cv2.imwrite(str(tmp_path / "SegmentationClass" / f"f{number}.png"), mask.astype(np.uint8))
    for plant in (plant for image in read_labels(tmp_path).images for plant in image.plants):
        radius = (plant.xyxy[2] - plant.xyxy[0]) / 2
        assert sum(map(cv2.contourArea, plant.polygons)) == pytest.approx(np.pi * radius**2, rel=0.12)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("5 0.5 0.5 0.1 0.1", "unknown class 5"),
        ("0 48 32 10 10", "shares from 0 to 1"),
        ("0 0,5 0,5 0,1 0,1", "'0,5', which is not a number"),
        ("0 0.5 0.5 0.1", "not a class and a box"),
        ("0 nan 0.5 0.1 0.1", "not a number"),
    ],
)
def test_a_bad_yolo_line_is_named_with_its_file(tmp_path, line, cause):
    write_yolo(tmp_path, FRAMES)
    (tmp_path / "f1.txt").write_text(f"\n{line}\n")
    with pytest.raises(WeedError, match=rf"f1\.txt: .*line 2.*{re.escape(cause)}"):
        read_sound_labels(tmp_path)


@pytest.mark.parametrize("write", WRITERS)
def test_a_missing_image_is_named(tmp_path, write):
    next(write(tmp_path, FRAMES).rglob("f1.png")).unlink()
    with pytest.raises(WeedError, match=r"image 'f1.*' is missing"):
        read_sound_labels(tmp_path)


def test_labels_made_at_another_size_are_refused(tmp_path):
    (write_voc(tmp_path, FRAMES) / "Annotations" / "f0.xml").write_text(voc_xml(FRAMES[0][1], size=(640, 480)))
    with pytest.raises(WeedError, match="labelled at 640×480"):
        read_sound_labels(tmp_path)


def test_a_folder_with_two_formats_asks_which(tmp_path):
    write_yolo(write_coco(tmp_path, FRAMES), FRAMES)
    with pytest.raises(WeedError, match="--format"):
        read_labels(tmp_path)
    assert read_labels(tmp_path, "yolo").format == "yolo"


def test_ultralytics_splits_keep_their_own_labels_though_names_repeat(tmp_path):
    write_yolo(tmp_path, FRAMES[:2], "images/monday", "labels/monday")
    write_yolo(tmp_path, FRAMES[2:], "images/friday", "labels/friday")
    (tmp_path / "classes.txt").unlink()
    settings = "path: D:\\sets\ntrain: ../images/monday\nval: images\\friday\nnames:\n  0: beet\n  1: thistle\n"
    (tmp_path / "data.yaml").write_text(settings)
    assert names_by_split(read_labels(tmp_path / "data.yaml")) == {"train": ["f0", "f1"], "val": ["f0"]}
    assert plants_in(tmp_path) == [plants for _, plants in FRAMES]


def test_splits_come_from_folders_and_from_lists(tmp_path):
    write_coco(tmp_path / "roboflow" / "train", FRAMES[:2])
    write_coco(tmp_path / "roboflow" / "valid", FRAMES[2:])
    assert names_by_split(read_labels(tmp_path / "roboflow")) == {"train": ["f0", "f1"], "val": ["f0"]}
    lists = write_voc(tmp_path / "voc", FRAMES) / "ImageSets" / "Main"
    lists.mkdir(parents=True)
    (lists / "val.txt").write_text("f1\n")
    (lists / "trainval.txt").write_text("f0\nf1\nf2\n")
    assert names_by_split(read_labels(tmp_path / "voc")) == {"train": ["f0", "f2"], "val": ["f1"]}


def test_a_made_split_keeps_neighbouring_frames_together(tmp_path):
    bursts = [frame for frame in draw_frames(25) for _ in range(4)]
    splits = with_validation(read_labels(write_coco(tmp_path, bursts))).splits
    training, validation = ({int(image.path.stem[1:]) // 4 for image in splits[name]} for name in ("train", "val"))
    assert 4 <= len(validation) <= 6 and not training & validation


def test_dataset_check_counts_and_names_a_frame_on_both_sides_of_a_split(tmp_path):
    names = ["<script>beet", "thistle"]
    write_coco(tmp_path / "set" / "train", FRAMES, names)
    write_coco(tmp_path / "set" / "val", [(FRAMES[1][0] + 9, FRAMES[1][1]), *draw_frames(1, seed=5)], names)
    weedctl("dataset", "check", tmp_path / "set", "--json", tmp_path / "out.json", "--out", tmp_path / "out.html")
    found = json.loads((tmp_path / "out.json").read_text())
    assert (found["images"], found["boxes"]) == (5, dict.fromkeys(names, 5))
    (problem,) = found["problems"]
    assert problem["file"].endswith("val/f0.png") and "train/f1.png" in problem["text"]
    assert "<script>" not in (tmp_path / "out.html").read_text()


def test_class_folders_are_split_class_by_class(tmp_path):
    for name in NAMES:
        shutil.copytree(write_voc(tmp_path / "voc" / name, FRAMES) / "JPEGImages", tmp_path / "set" / name)
    labels = with_validation(read_labels(tmp_path / "set"))
    assert [image.plants[0].name for image in labels.splits["val"]] == NAMES


@pytest.mark.parametrize(
    ("names", "asked", "crops"),
    [
        (["crop", "weed"], [], ("crop",)),
        (["caruru_weed", "grassy_weed", "soy_plant"], [], ("soy_plant",)),
        (["Potato", "dock", "potato"], ["potato"], ("Potato", "potato")),
        (["dock", "other_weed", "potato"], [], None),
        (["chickweed", "maize"], [], None),
        (["dock", "potato"], ["maize"], None),
    ],
)
def test_the_crop_is_never_guessed(names, asked, crops):
    if crops:
        assert crop_classes(names, asked) == crops
    else:
        with pytest.raises(WeedError, match="--crop"):
            crop_classes(names, asked)


def test_the_sesame_sample_loads_as_it_is(shared_data):
    labels = read_labels(shared_data / "sesame_sample")
    assert (len(labels.images), labels.names, labels.problems) == (29, ["crop", "weed"], [])
