import json
import threading

import cv2
import numpy as np
import pytest
from camera_frames import write_video
from label_sets import weedctl
from PIL import Image

from weed_core.detections import overlaps
from weed_core.errors import WeedError
from weed_core.images import read_image
from weed_detector import Detector
from weed_tools.demo.field import GeneratedField
from weed_tools.sources import Source

ORIENTATION = 0x0112


@pytest.fixture(scope="module")
def frame():
    return cv2.resize(GeneratedField(length=2).strip.view(1.0), (1920, 1080))


def detect(source, folder, *options):
    weedctl("detect", source, "--json", folder / "boxes.json", "--device", "cpu", *options)
    return json.loads((folder / "boxes.json").read_text())


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, 1), (3, 2)])
def test_a_large_jpeg_gives_its_boxes_in_upright_source_pixels(frame, tmp_path, orientation, turns):
    stored, exif = Image.fromarray(np.rot90(frame[..., ::-1], turns)), Image.Exif()
    exif[ORIENTATION] = orientation
    stored.save(path := tmp_path / "frame.jpg", exif=exif, quality=95)
    boxes = detect(path, tmp_path)
    xyxy = np.array([box["bbox"] for box in boxes])
    xyxy[:, 2:] += xyxy[:, :2]
    found = Detector(device="cpu")(frame)
    sure = found.xyxy[found.scores > 0.4]
    assert len(sure) >= 3 and (overlaps(sure, xyxy).max(1) > 0.6).mean() >= 0.85
    assert detect(path, tmp_path, "--out", tmp_path / "out") == boxes
    assert read_image(tmp_path / "out" / "frame.jpg.boxes.jpg").shape == frame.shape


def test_a_drone_picture_is_tiled_at_its_full_size(frame, tmp_path):
    cv2.imwrite(str(path := tmp_path / "drone.jpg"), np.tile(cv2.resize(frame, (864, 486)), (4, 3, 1)))
    boxes = detect(path, tmp_path)
    assert boxes == detect(path, tmp_path, "--tile", 864)
    assert max(box["bbox"][0] for box in boxes) > 2 * 864


def test_pictures_keep_their_order_and_a_reader_that_stops_leaves_no_thread(tmp_path):
    for number in range(300):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((8, 8, 3), number % 256, np.uint8))
    threads = threading.active_count()
    frames = Source(tmp_path).shrunk(lambda width, height: (4, 2), keep_whole=False)
    for number, shrunk in zip(range(250), frames, strict=False):
        assert (shrunk.number, shrunk.size, shrunk.small.shape) == (number, (8, 8), (2, 4, 3))
        assert (shrunk.small == number).all()
    frames.close()
    assert threading.active_count() == threads


def test_pictures_get_the_checks_of_a_cameras_frames(frame, tmp_path, capsys):
    small = cv2.resize(frame, (192, 108))
    for name, pixels in {"a": small, "b": small, "dark": small // 32, "mono": small[..., 1]}.items():
        cv2.imwrite(str(tmp_path / f"{name}.jpg"), pixels)
    assert len(list(Source(tmp_path).frames())) == 4
    black, grey = capsys.readouterr().err.splitlines()
    assert "1 of 4 frames are black; the first is dark.jpg" in black and "no colour" in grey and "mono.jpg" in grey


def test_a_video_that_is_cut_short_says_so_and_text_is_no_video(frame, tmp_path, capsys):
    video = write_video(tmp_path / "drive.avi", [frame[row : row + 120, :160] for row in range(0, 400, 10)])
    assert len(list(Source(video).frames())) == 40 and "warning" not in capsys.readouterr().err
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert len(list(Source(video).frames())) < 25 and "of its 40 frames" in capsys.readouterr().err
    (tmp_path / "notes.txt").write_text("Weeds by the gate.\n" * 500)
    with pytest.raises(WeedError, match="neither a picture nor a video"):
        list(Source(tmp_path / "notes.txt").frames())
