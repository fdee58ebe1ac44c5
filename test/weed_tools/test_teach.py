import json
import re
import subprocess
import sys

import cv2
import numpy as np
import pytest
from browser import TABLET, open_page
from label_sets import HEIGHT, WIDTH, draw_frames, weedctl, write_pictures
from playwright.sync_api import expect
from teaching import click_entries, needs_teacher, true_clicks

from weed_core.errors import WeedError
from weed_core.models import load_manifest
from weed_detector import Detector
from weed_tools.teach import footage
from weed_tools.teach.click_file import place_entries, read_entries
from weed_tools.teach.progress import Progress
from weed_training.labels.reader import read_sound_labels
from weed_training.teaching.lesson import Contents, stored_contents

FRAMES = draw_frames(10)
CLICKS = click_entries(FRAMES[:4])
PATIENCE = 600_000  # ms
QUICK = ["--crop", "beet", "--device", "cpu", "--width", "0.4"]


def write_video(path, pictures):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (WIDTH, HEIGHT))
    for picture in pictures:
        writer.write(picture)
    writer.release()
    return path


def write_json(path, content, encoding="utf-8"):
    path.write_text(json.dumps(content), encoding)
    return path


@pytest.fixture
def drive(tmp_path):
    write_pictures(tmp_path / "drive", FRAMES)
    return tmp_path / "drive"


@pytest.mark.parametrize(
    ("clicks", "said"),
    [
        ([], "too few clicks"),
        (CLICKS[:6], r"too few clicks \(2 crop, 2 weed, 2 soil\)"),
        ([click for click in CLICKS if click["label"] != "weed"], "no click is on weed"),
        ([*CLICKS, CLICKS[0] | {"x": WIDTH}], r"click 25, at \(96, \d+\), is outside f0.png, which is 96×64"),
        ([CLICKS[0] | {"y": -1}], "click 1, .* is outside"),
        ([CLICKS[0] | {"file_name": "f99.png"}], "'f99.png', which is no picture of"),
        ([CLICKS[0] | {"label": "beet"}], "click 1: label: .*'crop', 'weed' or 'soil'"),
        ([CLICKS[0] | {"x": float("nan")}], "click 1: x"),
        ([click | {"x": 0.5, "y": 0.5} for click in CLICKS], "in pixels"),
        (click_entries(FRAMES, "frame"), "click 1 has no file_name"),
        ({"clicks": CLICKS}, "must be a list"),
    ],
)
def test_bad_clicks_get_one_line_and_leave_nothing(drive, tmp_path, clicks, said):
    with pytest.raises(WeedError, match=said) as refusal:
        weedctl("teach", drive, *QUICK, "--out", tmp_path / "m", "--clicks", write_json(tmp_path / "c.json", clicks))
    assert "\n" not in str(refusal.value) and not (tmp_path / "m").exists()


def test_a_source_with_no_frames_gets_one_line(tmp_path):
    (tmp_path / "empty").mkdir()
    night = write_video(tmp_path / "night.mp4", [np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * 5)
    for source, said in ((tmp_path / "empty", "holds no pictures"), (night, "no frame that")):
        with pytest.raises(WeedError, match=said):
            weedctl("teach", source, *QUICK, "--out", tmp_path / "m")
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_clicks_as_windows_saves_them_are_the_same_clicks(drive, tmp_path, encoding):
    def placed(path):
        return place_entries(path, read_entries(path), footage.Footage(drive, None, tmp_path / "m"))

    clean = placed(write_json(tmp_path / "c.json", CLICKS))
    typed = [c | {"file_name": f"C:\\drive\\{c['file_name']}", "label": c["label"].title(), "note": 1} for c in CLICKS]
    assert placed(write_json(tmp_path / "c.json", typed, encoding)) == clean


def test_the_sharpest_frames_are_chosen_from_all_through_a_video_and_a_standstill_counts_once(tmp_path, monkeypatch):
    monkeypatch.setattr(footage, "STILLS", 10)
    places = [picture for picture, _ in FRAMES[:7] + FRAMES[6:7] * 3]
    pictures = [place if n == 2 else cv2.blur(place, (5, 1)) for place in places for n in range(20)]
    video = footage.Footage(write_video(tmp_path / "drive.mp4", pictures), None, tmp_path / "m")
    numbers = sorted(shot.still.number for shot in video.shots())
    assert numbers[:6] == [2, 22, 42, 62, 82, 102] and len(numbers) == 7
    (exact,), (sought,) = (video.source.at([102], exact) for exact in (True, False))
    assert (exact.bgr == sought.bgr).all()
    late = write_json(tmp_path / "c.json", [{"frame": 200, "x": 5, "y": 5, "label": "soil"}])
    with pytest.raises(WeedError, match="click 1 is on frame 200, which cannot be read"):
        place_entries(late, read_entries(late), video)


def test_the_time_left_follows_the_measured_pace(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("weed_tools.teach.progress.time.monotonic", lambda: clock[0])
    progress = Progress(Contents(crop="beet"), 10_000)
    progress("training", 0)
    assert progress.in_words() == "Training"
    clock[0] = 600
    progress("training", 0.5)
    assert progress.in_words() == "Training: about 10 min left" and 0.45 < progress.share < 0.5


def click_on(page, label, x, y):
    page.locator(f"#{label}").tap()
    box = page.locator("#sheet").bounding_box()
    page.touchscreen.tap(box["x"] + (x + 0.5) / WIDTH * box["width"], box["y"] + (y + 0.5) / HEIGHT * box["height"])


def teach_by_hand(page, model):
    def shown_plants():
        expect(page.locator("#picture")).to_have_js_property("complete", True)
        return FRAMES[int(re.search(r"f(\d+)\.png", page.locator("#title").inner_text())[1])][1]

    expect(page.locator("#frames button")).to_have_count(8)
    expect(page.locator("#name")).to_have_text("<b>beet")
    expect(page.locator("#make")).to_be_disabled()
    click_on(page, *true_clicks(shown_plants())[0])
    expect(page.locator("#overlay")).to_be_visible()
    page.keyboard.press("z")
    expect(page.locator("#overlay")).to_be_hidden()
    for done in range(1, 7):
        for click in true_clicks(shown_plants()):
            click_on(page, *click)
        expect(page.locator("#soil-count")).to_have_text(str(2 * done))
        page.keyboard.press("ArrowRight")
    expect(page.locator("#advice")).to_contain_text("stopped helping")

    # A wrong click, made while zoomed in, is saved where it was made and is pointed at.
    _, x, y = true_clicks(shown_plants())[1]
    box = page.locator("#sheet").bounding_box()
    page.mouse.move(box["x"] + x / WIDTH * box["width"], box["y"] + y / HEIGHT * box["height"])
    page.mouse.wheel(0, -400)
    expect(page.locator("#sheet")).not_to_have_css("left", "0px")
    click_on(page, "weed", x, y)
    expect(page.locator("#suspect-list")).to_contain_text("You said weed; it looks like crop.")
    saved = stored_contents(model, "<b>beet").clicks[-1]
    assert (saved.x * WIDTH, saved.y * HEIGHT) == pytest.approx((x + 0.5, y + 0.5), abs=0.3)
    page.reload()
    page.get_by_role("button", name="Remove").tap()
    expect(page.locator("#suspects")).to_be_hidden()

    page.locator("#make").tap()
    expect(page.locator("#progress")).to_be_visible()
    expect(page.locator("#verdict:visible, #problem:visible")).to_contain_text("it to spray", timeout=PATIENCE)
    expect(page.locator("#basis")).to_contain_text("labels that a model made from your 36 clicks")
    expect(page.locator("#sprays img")).to_have_count(2)


@needs_teacher
def test_clicks_in_a_browser_become_a_model_and_a_later_drive_adds_to_it(browser, drive, tmp_path):
    model, options = tmp_path / "m", [*QUICK, "--crop", "<b>beet", "--out", tmp_path / "m"]
    command = [sys.executable, "-m", "weed_tools.cli", "teach", drive, *options, "--steps", "60", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line for line in server.stdout if line.startswith("http")).strip()
            expect.set_options(timeout=60_000)
            with open_page(browser, link, TABLET, touch=True) as page:
                teach_by_hand(page, model)
        finally:
            expect.set_options(timeout=None)
            server.kill()
    picture, plants = draw_frames(1, seed=5)[0]
    found = Detector(model, "cpu")(picture)
    crop, weed = (cv2.resize(mask, (WIDTH, HEIGHT)) for mask in (found.crop_mask, found.weed_mask))
    for label, x, y in true_clicks(plants):
        assert (crop[y, x] > 127, weed[y, x] > 127) == (label == "crop", label == "weed")

    later = draw_frames(5, seed=1)
    video = write_video(tmp_path / "later.mp4", [picture for picture, _ in later])
    clicks = write_json(tmp_path / "c.json", click_entries(later[:1], "frame"))
    said = weedctl("teach", video, *options, "--clicks", clicks, "--export", tmp_path / "coco", "--steps", 1)
    assert "labels that a model made" in said
    assert load_manifest(model, "detector").trained_on.data == "model-labelled from 42 clicks on drive, later.mp4"
    assert "36 clicks" in load_manifest(model / "teaching" / "previous", "detector").trained_on.data
    exported = read_sound_labels(tmp_path / "coco")
    assert exported.names == ["<b>beet", "weed"] and len(exported.images) == 15
    assert all(image.path.name.startswith("model-labelled") for image in exported.images)
    assert all(plant.polygons for image in exported.images for plant in image.plants)
