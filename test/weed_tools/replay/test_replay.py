import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from camera_frames import COLOUR_ENCODINGS, encode, real_frame
from drive_bag import MS, SPEED, START, drive, stamped, write_bag, write_ros1_bag
from geometry_msgs.msg import TransformStamped
from rosbags.highlevel import AnyReader
from tf2_msgs.msg import TFMessage
from typer.testing import CliRunner

from weed_core.detections import MASKS, overlaps
from weed_core.errors import WeedError
from weed_sprayer.geometry.rig import example_rig_path
from weed_tools.cli import build_app
from weed_tools.reports.job import SprayLog

STORED_RESULT = Path(__file__).with_name("stored_result.jsonl")
REGENERATE = "If the change is meant: STORE_REPLAY=1 .venv/bin/pytest test/weed_tools/replay -k stored_result"


def replay(*arguments):
    arguments = ["replay", *map(str, arguments), "--device", "cpu"]
    return CliRunner().invoke(build_app(["replay"]), arguments, catch_exceptions=False)


def records(folder, kind):
    lines = map(json.loads, (folder / "result.jsonl").read_text().splitlines())
    return [line for line in lines if line.get("type") == kind]


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "drive", drive(fixes=True))


@pytest.fixture(scope="module")
def first_run(bag):
    out = bag.parent / "out"
    if os.environ.get("STORE_REPLAY"):
        replay(bag, "--out", out)
        shutil.copyfile(out / "result.jsonl", STORED_RESULT)
    # In so short a drive, one doubtful weed is a large share.
    comparison = ["--compare", STORED_RESULT, "--share-tolerance", 0.12]
    return replay(bag, "--out", out, "--write-bag", out / "bag", *comparison), out


def test_a_generated_bag_gives_the_stored_result(first_run):
    result, out = first_run
    assert result.exit_code == 0, f"{result.output}\n{REGENERATE}"
    assert [frame["frame"] for frame in records(out, "frame")] == list(range(60))
    assert sum(weed["state"] == "sprayed" for weed in records(out, "weed")) >= 5
    job = SprayLog(out / "spray_log.jsonl")
    assert job.finished and len(job.fixes) == 15 and all(spell.state != "latched" for spell in job.spells)
    assert "This is a replay" in (out / "report.html").read_text()


def test_a_changed_threshold_fails_the_comparison_and_shows_what_changed(bag):
    result = replay(bag, "--compare", STORED_RESULT, "--threshold", 0.95)
    assert result.exit_code == 1
    assert "gone: frame" in result.output and "gone: x" in result.output and "to 0.95" in result.output


def test_the_result_is_the_same_whatever_the_storage_and_the_order_of_recording(first_run, tmp_path):
    rows = [(topic, time + 400 * MS * ("odom" in topic), message) for topic, time, message in drive(fixes=True)]
    replay(write_bag(tmp_path / "bag", sorted(rows, key=lambda row: row[0]), "sqlite3"), "--out", tmp_path)
    for name in ("result.jsonl", "spray_log.jsonl"):
        assert (tmp_path / name).read_bytes() == (first_run[1] / name).read_bytes()


def test_a_ros_1_bag_gives_the_result_of_a_ros_2_bag(tmp_path):
    rows = list(drive(0.5, fixes=True))
    replay(write_bag(tmp_path / "bag", rows), "--out", tmp_path / "two")
    replay(write_ros1_bag(tmp_path / "drive.bag", rows), "--out", tmp_path / "one")
    assert len(records(tmp_path / "one", "frame")) == 10 and len(SprayLog(tmp_path / "one/spray_log.jsonl").fixes)
    for name in ("result.jsonl", "spray_log.jsonl"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()


def test_frames_without_colour_are_named(tmp_path):
    bag = write_bag(tmp_path / "bag", drive(0.1, encoding="mono8", odometry=False))
    assert "2 of 2 frames: colourless" in replay(bag).output


def test_a_camera_info_that_is_all_zero_takes_its_size_from_the_images(tmp_path):
    rows = list(drive(0.6))
    for message in (message for topic, _, message in rows if "camera_info" in topic):
        message.width = message.height = 0
    replay(write_bag(tmp_path / "bag", rows), "--out", tmp_path)
    assert "spraying" in {spell.state for spell in SprayLog(tmp_path / "spray_log.jsonl").spells}


def test_the_written_bag_describes_itself_and_stays_off_a_robots_topics(first_run):
    out = first_run[1]
    with AnyReader([out / "bag"]) as reader:
        heard = {connection.topic: [] for connection in reader.connections}
        for connection, _, data in reader.messages():
            heard[connection.topic].append(reader.deserialize(data, connection.msgtype))
    names = ("detections", "ground_motion", *MASKS, "species", "spray_command", "sprayer_status", "plant_map")
    assert set(heard) == {f"/replay/{name}" for name in names}
    counts = [len(message.detections) for message in heard["/replay/detections"]]
    assert counts == [len(frame["boxes"]) for frame in records(out, "frame")]
    assert any(len(command.nozzle) for command in heard["/replay/spray_command"])


def test_images_alone_stop_at_detections_or_take_a_speed(first_run, tmp_path):
    bag = write_bag(tmp_path / "bag", drive(odometry=False, info=False))
    assert "stops at detections; give --speed" in replay(bag, "--out", tmp_path).output
    assert records(tmp_path, "frame") == records(first_run[1], "frame") and not records(tmp_path, "pulse")

    assert "field_of_view_deg is used" in replay(bag, "--out", tmp_path, "--speed", SPEED).output
    assumed, known = (
        [weed["y"] for weed in records(out, "weed") if weed["state"] == "sprayed"] for out in (tmp_path, first_run[1])
    )
    assert len(assumed) == pytest.approx(len(known), abs=1)
    assert all(min(abs(y - other) for other in known) < 0.02 for y in assumed[:4])


def test_two_cameras_are_found_by_name_and_mounted_from_tf_static_through_a_loop_and_a_bad_frame(tmp_path):
    link = TransformStamped(child_frame_id="camera")
    link.header.frame_id = "base_link"
    link.transform.translation.x, link.transform.translation.z = 0.8, 1.0
    link.transform.rotation.x, link.transform.rotation.y, link.transform.rotation.w = 0.5**0.5, -(0.5**0.5), 0.0
    lap = [*drive(1.5, camera="/robot/left"), *drive(1.5, camera="/robot/right", odometry=False)]
    rows = [(topic, time + number * 2000 * MS, message) for number in (0, 1) for topic, time, message in lap]
    rows.append(("/robot/left/image_raw/compressed", START + 4000 * MS, b"\x00\x01\x00\x00"))
    rows.append(("/tf_static", START + 5000 * MS, TFMessage(transforms=[link])))
    rig = yaml.safe_load(example_rig_path().read_text())
    rig["cameras"] = {name: {"field_of_view_deg": 57.62} for name in ("left", "right")}
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(rig))
    (tmp_path / "field.yaml").write_text("/**: {ros__parameters: {cameras: [left, right]}}")

    options = ["--rig", tmp_path / "rig.yaml", "--params-file", tmp_path / "field.yaml", "--out", tmp_path]
    assert "1 of 121 frames: a message on /robot/left" in replay(write_bag(tmp_path / "bag", rows), *options).output
    job = SprayLog(tmp_path / "spray_log.jsonl")
    assert any("ran backwards" in reason for spell in job.spells for reason in spell.reasons)
    assert set(job.plants["stretch"][job.plants["label"] == "weed"]) == {0, 1} and len(job.pulses)


def test_what_cannot_be_replayed_is_refused_before_anything_is_overwritten(bag, first_run, tmp_path):
    out = first_run[1]
    stored = (out / "result.jsonl").read_bytes()
    rows = list(drive(0.1))
    two_odometries = write_bag(tmp_path / "two", [*rows, ("/filtered/odom", *rows[0][1:])])
    for arguments, cause in [
        ([two_odometries], r"choose one with --odom: /filtered/odom .*, /wheels/odom"),
        ([bag, "--speed", "nan"], "the speed must be"),
        ([bag, "--compare", out], "would overwrite"),
        ([bag, "--compare", out / "spray_log.jsonl"], "is not a weed_detector replay result"),
        ([bag, "--write-bag", bag], "never overwritten"),
    ]:
        with pytest.raises(WeedError, match=cause):
            replay(*arguments, "--out", out)
    assert (out / "result.jsonl").read_bytes() == stored


def test_a_real_frame_gives_the_same_plants_in_every_colour_encoding(shared_data, tmp_path):
    bgr = cv2.resize(real_frame(shared_data), (1920, 1080), interpolation=cv2.INTER_CUBIC)
    found = {}
    for compressed in (False, True):
        encodings = [name for name in COLOUR_ENCODINGS if (name in ("jpeg", "png")) == compressed]
        times = range(START, START + 10**10, 50 * MS)
        rows = (
            ("/image", t, stamped(encode(bgr, name, padding=8), t, "camera"))
            for name, t in zip(encodings, times, strict=False)
        )
        bag = write_bag(tmp_path / str(compressed), rows)
        replay(bag, "--out", tmp_path, "--threshold", 0.1)
        found |= {name: frame["boxes"] for name, frame in zip(encodings, records(tmp_path, "frame"), strict=True)}
        next(bag.glob("*.mcap")).unlink()  # 200 MB

    def have_twins(boxes, others):
        sure = [box for box in boxes if box[1] > 0.8 * boxes[0][1]]
        iou = overlaps(*(np.array([box[2:] for box in side], float) for side in (sure, others)))
        return (
            ((iou > 0.6) & np.equal.outer(*([box[0] == "weed" for box in side] for side in (sure, others))))
            .any(1)
            .all()
        )

    assert len(found["bgr8"]) >= 3
    for name, boxes in found.items():
        assert have_twins(boxes, found["bgr8"]) and have_twins(found["bgr8"], boxes), name
