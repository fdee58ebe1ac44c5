import base64
import json

import cv2
import numpy as np
import pytest
from label_sets import (
    HEIGHT,
    WIDTH,
    draw_frames,
    weedctl,
    write_coco,
    write_cvat,
    write_labelme,
    write_pictures,
    write_voc,
    write_yolo,
)
from PIL import Image

from weed_core.errors import WeedError
from weed_training.labels.reader import read_labels, read_sound_labels
from weed_training.labels.shapes import masked_plant

FRAMES = draw_frames(3)
BARE = [(FRAMES[0][0], [])]
BOX = "<bndbox><xmin>31</xmin><ymin>26</ymin><xmax>70</xmax><ymax>35</ymax></bndbox>"


def cvat(folder, shapes):
    return write_cvat(folder, BARE, shapes)


def labelme(folder, shapes):
    return write_labelme(folder, BARE, [{"label": "beet"} | shape for shape in shapes])


def coco(folder, fields):
    document = json.loads((write_coco(folder, [(FRAMES[0][0], [(0, 30, 25, 70, 35)])]) / "labels.json").read_text())
    document["annotations"][0] |= fields
    (folder / "labels.json").write_text(json.dumps(document))
    return folder


def voc(folder, inside):
    path = write_voc(folder, BARE) / "Annotations" / "f0.xml"
    path.write_text(f"<annotation><object><name>beet</name>{inside}</object></annotation>")
    return folder


def yolo(folder, row):
    (write_yolo(folder, BARE) / "f0.txt").write_text(row)
    return folder


CVAT_BOX = '<box label="beet" xtl="30" ytl="25" xbr="70" ybr="35" {}/>'
LYING, STANDING = (30, 25, 70, 35), (45, 10, 55, 50)
TURN = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
ROBNDBOX = "<robndbox><cx>50</cx><cy>30</cy><w>40</w><h>10</h><angle>1.5708</angle></robndbox>"
FULL = base64.b64encode(cv2.imencode(".png", np.ones((10, 10), np.uint8))[1]).decode()
CORNERS = [[45, 10], [55, 10], [55, 50], [45, 50]]
HALVES = [[[30, 25], [40, 25], [40, 35]], [[60, 25], [70, 25], [70, 35]]]
SHAPES = [
    (cvat, CVAT_BOX.format('rotation="90"'), STANDING, 400, "rotated"),
    (cvat, CVAT_BOX.format('occluded="1"'), LYING, 0, "occluded"),
    (cvat, '<ellipse label="beet" cx="50" cy="30" rx="20" ry="5" rotation="90"/>', STANDING, 314, None),
    (cvat, '<polygon label="beet" points="30,25;70,25;70,35"/>', LYING, 200, None),
    (cvat, '<mask label="beet" rle="20, 60, 20" left="5" top="7" width="10" height="10"/>', (5, 9, 15, 15), 57, None),
    (cvat, CVAT_BOX.format("") + '<points label="stem" points="50,30"/>', LYING, 0, "'stem' points has no area"),
    (cvat, CVAT_BOX.format("") + '<tag label="sunny"/>', LYING, 0, "tags"),
    (cvat, CVAT_BOX.format('group_id="3"') * 2, LYING, 0, "one plant"),
    (labelme, [{"shape_type": "circle", "points": [[50, 30], [56, 38]]}], (40, 20, 60, 40), 314, None),
    (labelme, [{"shape_type": "oriented_rectangle", "points": CORNERS}], STANDING, 400, "rotated"),
    (labelme, [{"shape_type": "rectangle", "points": CORNERS}], STANDING, 0, None),
    (labelme, [{"points": half, "group_id": 0} for half in HALVES], LYING, 100, "one plant"),
    (labelme, [{"points": CORNERS}, {"shape_type": "line", "points": CORNERS[:2]}], STANDING, 400, "no area"),
    (labelme, [{"points": CORNERS}, {"label": "__ignore__", "points": CORNERS}], STANDING, 400, "__ignore__"),
    (labelme, [{"shape_type": "mask", "points": [[5, 7], [14, 16]], "mask": FULL}], (5, 7, 15, 17), 95, None),
    (coco, {"attributes": {"occluded": False, "rotation": 90.0}}, STANDING, 400, "rotated"),
    (coco, {"iscrowd": 1}, LYING, 0, "crowd"),
    (coco, {"keypoints": [50, 30, 2]}, LYING, 0, "keypoints"),
    (coco, {"score": 0.1}, LYING, 0, "score"),
    (coco, {"bbox": [0, 0, 0, 0], "segmentation": [np.ravel(CORNERS).tolist()]}, STANDING, 400, None),
    (voc, BOX + TURN, STANDING, 400, "rotated"),
    (voc, ROBNDBOX, STANDING, 400, "rotated"),
    (voc, BOX + "<difficult>1</difficult>", LYING, 0, "difficult"),
    (voc, f"<part><name>leaf</name>{BOX.replace('70', '40')}</part>{BOX}", LYING, 0, "parts"),
    (yolo, "0 " + " ".join(map(str, np.divide(CORNERS, (WIDTH, HEIGHT)).ravel())), STANDING, 400, "rotated"),
]


@pytest.mark.parametrize(("write", "content", "box", "area", "note"), SHAPES)
def test_what_a_format_says_of_a_shape_is_used_or_named(tmp_path, write, content, box, area, note):
    labels = read_sound_labels(write(tmp_path, content))
    (plant,) = labels.images[0].plants
    assert plant.xyxy == pytest.approx(box, abs=0.01)
    assert sum(map(cv2.contourArea, plant.polygons)) == pytest.approx(area, rel=0.02)
    assert [note in problem.text for problem in labels.problems] == [True] * bool(note)


def test_a_box_is_turned_clockwise(tmp_path):
    (outline,) = read_labels(cvat(tmp_path, CVAT_BOX.format('rotation="30"'))).images[0].plants[0].polygons
    assert outline[outline[:, 0].argmax(), 1] > 30


@pytest.mark.parametrize(
    ("write", "content", "cause"),
    [
        (cvat, '<blob label="beet"/>', "unknown type <blob>"),
        (cvat, '<mask label="beet" rle="1, 900000000" left="0" top="0" width="4" height="4"/>', "do not fill"),
        (labelme, [{"shape_type": "star", "points": CORNERS}], "unknown type 'star'"),
        (labelme, [{"shape_type": "mask", "points": CORNERS[:2], "mask": "AAAA"}], "no PNG"),
        (coco, {"bbox": [50, 30, 40, 10, 90]}, "has 5 numbers"),
        (yolo, "0 0.5 0.5 0.2 0.2 0.9", "a score, a track or an angle"),
    ],
)
def test_a_shape_that_cannot_be_read_is_refused(tmp_path, write, content, cause):
    with pytest.raises(WeedError, match=cause):
        read_sound_labels(write(tmp_path, content))


@pytest.mark.parametrize("seed", range(10))
def test_outlines_fill_to_their_mask_with_its_holes_and_islands(seed):
    mask = cv2.resize(np.random.default_rng(seed).random((10, 10)), (60, 60)) > 0.35
    filled = np.zeros((480, 480), np.uint8)
    for outline in masked_plant("beet", mask).polygons:
        cv2.fillPoly(filled, [(outline * 8).astype(np.int32)], 1)
    assert (filled[4::8, 4::8] != mask).mean() < 0.005


@pytest.mark.parametrize(("count", "depth"), [(1, 2), (1, 3), (2, 2), (2, 3)])
def test_pose_rows_give_their_boxes_and_are_never_taken_for_polygons(tmp_path, count, depth):
    for path in write_yolo(tmp_path, FRAMES).glob("f*.txt"):
        rows = [line.split() for line in path.read_text().splitlines()]
        path.write_text("\n".join(" ".join(row + [*row[1:3], "1"][:depth] * count) for row in rows))
    with pytest.raises(WeedError, match=rf"kpt_shape: \[{count}, {depth}\]"):
        read_labels(tmp_path)
    (tmp_path / "data.yaml").write_text(f"kpt_shape: [{count}, {depth}]")
    labels = read_sound_labels(tmp_path)
    assert [(plant.xyxy, plant.polygons) for plant in labels.images[0].plants] == [(p[1:], ()) for p in FRAMES[0][1]]
    assert [problem.text.endswith("(6 times in the set)") for problem in labels.problems] == [True]


def test_a_cvat_video_gives_each_frame_the_tracks_that_are_in_it(tmp_path):
    for number in range(2):
        cv2.imwrite(str(tmp_path / f"frame_{number:06}.PNG"), FRAMES[0][0])
    boxes = "".join(CVAT_BOX.format(f'frame="{n}" outside="{n}"').replace('label="beet"', "") for n in range(2))
    (tmp_path / "a.xml").write_text(f'<annotations><track id="0" label="beet">{boxes}</track></annotations>')
    assert [[plant.xyxy for plant in image.plants] for image in read_labels(tmp_path).images] == [[LYING], []]


def test_a_cvat_project_keeps_its_subsets_though_names_repeat(tmp_path):
    for subset in ("Train", "Validation"):
        write_pictures(tmp_path / "images" / subset, BARE)
    images = "".join(f'<image name="f0.png" subset="{subset}"/>' for subset in ("Train", "Validation"))
    (tmp_path / "annotations.xml").write_text(f"<annotations>{images}</annotations>")
    for data in (tmp_path, tmp_path / "annotations.xml"):
        folders = {
            split: [image.path.parent.name for image in some] for split, some in read_labels(data).splits.items()
        }
        assert folders == {"train": ["Train"], "val": ["Validation"]}


def test_labelmes_voc_export_counts_from_0_and_its_previews_are_no_pictures(tmp_path):
    path = voc(tmp_path, BOX) / "Annotations" / "f0.xml"
    path.write_text(path.read_text().replace("<object>", "<annotation/><object>"))
    write_pictures(tmp_path / "AnnotationsVisualization", BARE)
    labels = read_labels(tmp_path)
    (image,) = labels.images
    assert (image.path.parent.name, image.plants[0].xyxy, labels.problems) == ("JPEGImages", (31, 26, 70, 35), [])


@pytest.mark.parametrize(
    ("file", "names"),
    [("class_names.txt", "_background_\nbeet"), ("labelmap.txt", "# label:color\nbackground:0,0,0::\nbeet:9,8,7::")],
)
def test_masks_alone_give_plants(tmp_path, file, names):
    def write_mask(folder, values):
        (tmp_path / folder).mkdir()
        picture = Image.fromarray(values)
        picture.putpalette([0, 0, 0, 9, 8, 7, *[1] * 762])
        picture.save(tmp_path / folder / "f0.png")

    write_pictures(tmp_path / "JPEGImages", BARE)
    (tmp_path / file).write_text(names)
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[25:35, 30:70] = 1
    write_mask("SegmentationClass", mask)
    assert [(plant.name, plant.xyxy) for plant in read_labels(tmp_path).images[0].plants] == [("beet", LYING)]
    mask[25:35, 50:70] = 2
    write_mask("SegmentationObject", mask)
    assert [plant.xyxy for plant in read_labels(tmp_path).images[0].plants] == [(30, 25, 50, 35), (50, 25, 70, 35)]


def test_a_file_as_the_set_reads_nothing_else_in_its_folder(tmp_path):
    write_yolo(write_cvat(write_coco(tmp_path, FRAMES[:2]), FRAMES[:1]), FRAMES, "set/images/a", "set/labels/a")
    write_labelme(tmp_path / "holiday", FRAMES)
    (tmp_path / "data.yaml").write_text("path: set\ntrain: images/a\ntest: gone\nnames: [beet, thistle]")
    (tmp_path / "holiday" / "far.yaml").write_text(f"train: {tmp_path}/set/images/a\nnames: [beet, thistle]")
    for name, count in (("labels.json", 2), ("data.yaml", 3), ("holiday/far.yaml", 3), ("holiday/f1.json", 1)):
        labels = read_labels(tmp_path / name)
        assert (len(labels.images), labels.problems) == (count, [])
    with pytest.raises(WeedError, match="is no JSON, XML or YAML file"):
        read_labels(tmp_path / "f0.png")


def test_a_coco_file_finds_the_pictures_of_its_own_split(tmp_path):
    (tmp_path / "annotations").mkdir()
    for split in ("train2017", "val2017"):
        (write_coco(tmp_path / split, FRAMES) / "labels.json").rename(tmp_path / f"annotations/instances_{split}.json")
    labels = read_labels(tmp_path / "annotations" / "instances_val2017.json")
    assert list(labels.splits) == ["val"] and {image.path.parent.name for image in labels.images} == {"val2017"}


def test_dataset_check_warns_of_plants_that_the_network_will_hardly_see(tmp_path):
    cv2.imwrite(str(tmp_path / "a.jpg"), np.zeros((1152, 2048, 3), np.uint8))
    (tmp_path / "a.txt").write_text(f"0 0.2 0.2 0.2 0.2\n1 0.7 0.7 {36 / 2048} {36 / 1152}")
    (tmp_path / "classes.txt").write_text("beet\nthistle")
    said = weedctl("dataset", "check", tmp_path, "--out", tmp_path / "out.html")
    assert "the median 'thistle' will be 9 px at the network's input of 512×288" in said and "1 problems" in said
