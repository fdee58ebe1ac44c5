"""Small label sets in each format, drawn so that a network can learn them in seconds."""

import json
from xml.sax.saxutils import escape

import cv2
import numpy as np
from typer.testing import CliRunner

from weed_tools.cli import build_app

NAMES = ["beet", "thistle"]
WIDTH, HEIGHT = 96, 64


def draw_frames(count, seed=0):
    """(picture, [(class, x1, y1, x2, y2)]): a green disc of beet and a purple one of thistle on brown noise."""
    rng = np.random.default_rng(seed)
    frames = []
    for _ in range(count):
        picture = (rng.integers(0, 50, (HEIGHT, WIDTH, 1)) + np.array([40, 70, 100])).astype(np.uint8)
        plants = []
        for label, side in enumerate(rng.permutation(2)):
            x, y, radius = (int(value) for value in rng.integers((16, 16, 8), (32, 48, 15)))
            x += 48 * int(side)
            cv2.circle(picture, (x, y), radius, [(40, 200, 40), (200, 40, 160)][label], -1)
            plants.append((label, x - radius, y - radius, x + radius, y + radius))
        frames.append((picture, plants))
    return frames


def write_pictures(folder, frames, suffix=".png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, (picture, _) in enumerate(frames):
        cv2.imwrite(str(folder / f"f{number}{suffix}"), picture)


def write_coco(folder, frames, names=NAMES, polygons=False):
    write_pictures(folder, frames)
    annotations = [
        {"image_id": number, "category_id": label + 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
        | ({"segmentation": [[x1, y1, x2, y1, x2, y2, x1, y2]]} if polygons else {})
        for number, (_, plants) in enumerate(frames)
        for label, x1, y1, x2, y2 in plants
    ]
    document = {
        "images": [{"id": n, "file_name": f"f{n}.png", "width": WIDTH, "height": HEIGHT} for n in range(len(frames))],
        "categories": [{"id": number, "name": name} for number, name in enumerate(["parent", *names])],
        "annotations": [annotation | {"id": number} for number, annotation in enumerate(annotations)],
    }
    (folder / "labels.json").write_text(json.dumps(document))
    return folder


def voc_xml(plants, size=(WIDTH, HEIGHT), names=NAMES):
    objects = "".join(
        f"<object><name>{escape(names[label])}</name><bndbox><xmin>{x1 + 1}</xmin><ymin>{y1 + 1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
        for label, x1, y1, x2, y2 in plants
    )
    return f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>\n{objects}</annotation>"


def write_voc(folder, frames):
    write_pictures(folder / "JPEGImages", frames)
    (folder / "Annotations").mkdir()
    for number, (_, plants) in enumerate(frames):
        (folder / "Annotations" / f"f{number}.xml").write_text(voc_xml(plants))
    return folder


def write_yolo(folder, frames, pictures=".", labels="."):
    write_pictures(folder / pictures, frames)
    (folder / labels).mkdir(parents=True, exist_ok=True)
    (folder / "classes.txt").write_text("\n".join(NAMES))
    for number, (_, plants) in enumerate(frames):
        lines = [
            f"{label} {(x1 + x2) / 2 / WIDTH:.6f} {(y1 + y2) / 2 / HEIGHT:.6f} "
            f"{(x2 - x1) / WIDTH:.6f} {(y2 - y1) / HEIGHT:.6f}\n"
            for label, x1, y1, x2, y2 in plants
        ]
        (folder / labels / f"f{number}.txt").write_text("".join(lines))
    return folder


def write_labelme(folder, frames, more=()):
    write_pictures(folder, frames)
    for number, (_, plants) in enumerate(frames):
        shapes = [
            {"label": NAMES[label], "points": [[x2, y1], [x1, y2]], "group_id": None, "shape_type": "rectangle"}
            for label, x1, y1, x2, y2 in plants
        ]
        document = {
            "shapes": [*shapes, *more],
            "imagePath": f"f{number}.png",
            "imageWidth": WIDTH,
            "imageHeight": HEIGHT,
        }
        (folder / f"f{number}.json").write_text(json.dumps(document))
    return folder


def write_cvat(folder, frames, more=""):
    write_pictures(folder / "images", frames)
    images = "".join(
        f'<image id="{number}" name="f{number}.png" width="{WIDTH}" height="{HEIGHT}">'
        + "".join(f'<box label="{NAMES[n]}" xtl="{a}" ytl="{b}" xbr="{c}" ybr="{d}"/>' for n, a, b, c, d in plants)
        + f"{more}</image>\n"
        for number, (_, plants) in enumerate(frames)
    )
    (folder / "annotations.xml").write_text(f"<annotations><version>1.1</version>{images}</annotations>")
    return folder


def weedctl(*arguments):
    """Runs a command in this process; a WeedError reaches the test."""
    result = CliRunner().invoke(build_app([arguments[0]]), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output
