import shutil
import sqlite3
import struct
import tracemalloc

import numpy as np
import pytest
from camera_frames import encode
from drive_bag import MS, START, stamped, write_bag, write_ros1_bag
from hypothesis import given, settings
from hypothesis import strategies as st
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image

from weed_core.errors import WeedError
from weed_tools.bags import Bag, bag_frames, is_bag
from weed_tools.bags.bag import Message
from weed_tools.bags.order import in_stamp_order

KINDS = [("mcap", mode) for mode in ("none", "storage", "message", "file")]
KINDS += [("sqlite3", mode) for mode in ("none", "message", "file")]


def picture(number):
    return np.random.default_rng(number).integers(0, 256, (120, 160, 3), np.uint8)


def frames(count, first=0, topic="/cam/image_raw"):
    for number in range(first, first + count):
        now = START + number * 50 * MS
        yield topic, now, stamped(encode(picture(number)), now, "camera")
        yield "/odom", now, stamped(Odometry(), now, "odom")


def read(path, topic=None):
    """The number of frames, having checked each, and the warnings."""
    warnings, count = [], 0
    for count, frame in enumerate(bag_frames(path, topic, warnings.append), 1):
        assert frame.number == count - 1 and np.array_equal(frame.bgr, picture(frame.number))
    return count, warnings


def storage_file(bag):
    return next(file for file in bag.iterdir() if file.name != "metadata.yaml")


@pytest.mark.parametrize(("storage", "compression"), KINDS)
def test_a_bag_reads_by_its_folder_its_file_or_its_metadata(tmp_path, storage, compression):
    bag = write_bag(tmp_path / "bag", frames(25), storage, compression).rename(tmp_path / "field #1? 100% é")
    for path in (bag, storage_file(bag), bag / "metadata.yaml"):
        assert is_bag(path) and read(path) == (25, [])


@pytest.mark.parametrize(("storage", "compression"), KINDS)
@pytest.mark.parametrize("share", [0.3, 0.85])
def test_a_truncated_bag_is_read_up_to_the_break_and_says_so(tmp_path, storage, compression, share):
    bag = write_bag(tmp_path / "bag", frames(40), storage, compression)
    (bag / "metadata.yaml").unlink()  # a recorder that dies writes none
    file = storage_file(bag)
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * share)])
    count, warnings = read(bag)
    assert 40 * share - 5 <= count <= 40 * share + 1
    assert len(warnings) == 1 and "is truncated" in warnings[0]


@pytest.mark.parametrize(("storage", "compression"), [("mcap", "none"), ("mcap", "storage"), ("sqlite3", "none")])
def test_damage_anywhere_gives_frames_or_a_message_and_never_a_crash(tmp_path, storage, compression):
    small = [
        (topic, time, encode(picture(0)[:4, :4]) if "image" in topic else message) for topic, time, message in frames(5)
    ]
    file = storage_file(write_bag(tmp_path / "bag", small, storage, compression))
    whole = file.read_bytes()

    @settings(derandomize=True, deadline=None, max_examples=150, database=None)
    @given(st.integers(0, len(whole) - 1), st.binary(min_size=1, max_size=8), st.booleans())
    def check(at, noise, cut):
        file.write_bytes(whole[:at] + (b"" if cut else noise + whole[at + len(noise) :]))
        try:
            assert 1 <= len(list(bag_frames(file, warn=lambda _: None))) <= 5
        except WeedError as error:
            assert file.name in str(error)

    check()


@pytest.mark.parametrize("compression", ["none", "bz2", "lz4"])
def test_a_ros_1_bag_reads_whole_or_up_to_where_its_recorder_died(tmp_path, compression):
    bag = write_ros1_bag(tmp_path / "drive.bag", frames(12), compression)
    assert is_bag(bag) and read(bag) == (12, [])
    (active := tmp_path / "drive.bag.active").write_bytes(bag.read_bytes()[: bag.stat().st_size * 6 // 10])
    count, warnings = read(active)
    assert 5 <= count <= 7 and "is truncated" in warnings[0]


def test_a_folder_of_ros_1_bags_is_one_split_bag_unless_it_holds_pictures(tmp_path):
    for part in (0, 2, 10):
        write_ros1_bag(tmp_path / f"drive_{part}.bag", frames(2 if part == 0 else 8 if part == 2 else 1, first=part))
    assert read(tmp_path) == (11, [])
    (tmp_path / "frame.jpg").touch()
    assert not is_bag(tmp_path)


def test_an_mcap_without_chunks_is_read_whole_though_its_times_go_back(tmp_path):
    def record(opcode, *parts):
        content = b"".join(struct.pack("<I", len(p)) + p.encode() if isinstance(p, str) else p for p in parts)
        return struct.pack("<BQ", opcode, len(content)) + content

    magic, one = b"\x89MCAP0\r\n", struct.pack("<H", 1)
    records = [record(1, "ros2", ""), record(3, one, "sensor_msgs/msg/Image", "ros2msg", "")]
    records += [record(4, one, one, "/cam/image_raw", "cdr", "")]
    for number, time in enumerate([10, 30, 20, 40]):
        records += [record(5, one, struct.pack("<IQQ", 0, time, time), serialize_message(encode(picture(number))))]
    (file := tmp_path / "fast.mcap").write_bytes(
        b"".join([magic, *records, record(15, ""), record(2, bytes(20)), magic])
    )
    assert read(file) == (4, [])


def test_the_zeros_that_a_power_cut_leaves_end_the_bag(tmp_path):
    file = storage_file(write_bag(tmp_path / "bag", frames(40)))
    data = file.read_bytes()
    file.write_bytes(data[: data.index(picture(30).tobytes()) + picture(30).nbytes] + bytes(100_000))
    count, warnings = read(file)
    assert count == 31 and "is truncated" in warnings[0]


def test_messages_that_a_crash_left_in_the_write_ahead_log_are_read(tmp_path):
    file = storage_file(write_bag(tmp_path / "bag", frames(2), "sqlite3"))
    more = storage_file(write_bag(tmp_path / "more", frames(3, first=2), "sqlite3"))
    recorder = sqlite3.connect(file)
    recorder.execute("PRAGMA journal_mode=WAL")
    rows = sqlite3.connect(more).execute("SELECT topic_id, timestamp, data FROM messages")
    recorder.executemany("INSERT INTO messages (topic_id, timestamp, data) VALUES (?, ?, ?)", rows)
    recorder.commit()
    assert read(shutil.copytree(file.parent, tmp_path / "crashed")) == (5, [])


def test_yaml_that_stands_for_too_much_does_not_hang_a_bag(tmp_path):
    bomb = "- &a0 {x: 1}\n" + "".join(f"- &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(20))
    bag = write_bag(tmp_path / "bag", frames(2), "sqlite3")
    (bag / "metadata.yaml").write_text(bomb)
    with sqlite3.connect(storage_file(bag)) as database:
        database.execute("UPDATE topics SET offered_qos_profiles = ?", [bomb])
    assert read(bag) == (2, [])


def test_a_split_bag_reads_in_order_and_names_a_missing_part(tmp_path):
    bag = tmp_path / "bag"
    bag.mkdir()
    for part in range(11):
        storage_file(write_bag(tmp_path / str(part), frames(1, first=part))).rename(bag / f"bag_{part}.mcap")
    listed = ", ".join(f"bag_{part}.mcap" for part in range(12))
    (bag / "metadata.yaml").write_text(f"rosbag2_bagfile_information: {{relative_file_paths: [{listed}]}}")
    assert read(bag) == (11, ["bag_11.mcap is in metadata.yaml, but missing from the bag"])


def test_the_camera_is_told_from_depth_from_its_compressed_twin_and_from_our_own_images(tmp_path):
    others = {
        "/cam/depth": Image(height=2, width=2, step=4, encoding="16UC1", data=bytes(8)),
        "/cam/image_raw/compressed": encode(picture(7), "jpeg"),
        "/annotated": encode(picture(7)),
    }
    assert read(write_bag(tmp_path / "bag", [*frames(2), *((name, START, m) for name, m in others.items())])) == (2, [])


def test_two_cameras_are_listed_and_either_can_be_named(tmp_path):
    bag = write_bag(tmp_path / "bag", [*frames(2, topic="/left/image"), *frames(3, topic="/right/image")])
    with pytest.raises(WeedError, match=r"choose one with --topic: /left/image .*, /right/image"):
        read(bag)
    assert read(bag, "right/image") == (3, [])
    with pytest.raises(WeedError, match=r"on /middle; it holds /left/image"):
        read(bag, "/middle")


def test_an_unreadable_frame_is_passed_over_and_keeps_its_number(tmp_path):
    rows = list(frames(3))
    rows[2] = (*rows[2][:2], b"\x00\x01\x00\x00broken")
    warnings = []
    assert [frame.number for frame in bag_frames(write_bag(tmp_path / "bag", rows), warn=warnings.append)] == [0, 2]
    assert "skipped 1 unreadable of 3" in warnings[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.bag", b"#ROSBAG V2.0\n", "is truncated"),
        ("wrong.bag", b"not what it says", "is not a ROS 1 bag"),
        ("notes.txt", b"", "is not a bag"),
        ("wrong.mcap", b"not what it says", "is not an MCAP file"),
        ("wrong.db3", b"not what it says", "is not an sqlite3 file"),
        ("empty.mcap", b"", "is truncated"),
    ],
)
def test_what_is_no_bag_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(WeedError, match=cause):
        read(tmp_path / name)


def test_bags_that_ros_wrote_are_read_or_say_what_they_lack(shared_data):
    assert [frame.bgr.shape for frame in bag_frames(shared_data / "bags/tiny_images.bag")] == [(2, 2, 3)] * 3
    for name in ("talker_mcap", "talker_sqlite3"):
        with pytest.raises(WeedError, match=r"has no camera images .* /topic \(std_msgs/msg/String\)"):
            read(shared_data / "bags" / name)
        with Bag(shared_data / "bags" / name) as bag:
            assert [len(list(bag.messages(topic))) for topic in bag.counts] == [10, 10] and not bag.damage()


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_bag_ten_times_the_size_is_read_in_the_same_memory(tmp_path, storage):
    def peak(count):
        with Bag(write_bag(tmp_path / str(count), frames(count), storage)) as bag:
            tracemalloc.start()
            assert sum(1 for _ in in_stamp_order((bag.messages(topic), 0) for topic in bag.counts)) == 2 * count
            most = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return most

    assert peak(300) < 1.2 * peak(30)


def ordered(*topics):
    """Each topic is its stamps in milliseconds, in the order of recording. The result has (lap, stamp) pairs."""

    def messages(stamps):
        for number, stamp in enumerate(stamps):
            header = (stamp // 1000).to_bytes(4, "little") + (stamp % 1000 * MS).to_bytes(4, "little")
            yield Message(None, number * MS, b"\x00\x01\x00\x00" + header)

    return [(placed.lap, placed.message.stamp // MS) for placed in in_stamp_order((messages(t), 0) for t in topics)]


def test_topics_merge_by_stamp_even_if_a_message_was_overtaken():
    assert [stamp for _, stamp in ordered([10, 50, 30, 70], [20, 40, 60])] == [10, 20, 30, 40, 50, 60, 70]


@pytest.mark.parametrize("wild", [0, 5, 900_000])
def test_one_wild_stamp_holds_up_no_other_message(wild):
    found = ordered([5000, wild, 5040, 5060], [5010, 5030, 5050])
    assert found == [(0, stamp) for stamp in (5000, wild, 5010, 5030, 5040, 5050, 5060)]


def test_a_looped_recording_is_played_lap_by_lap():
    stamps = list(range(1000, 4000, 500))
    assert ordered(stamps * 2, stamps * 2) == [(lap, stamp) for lap in (0, 1) for stamp in stamps for _ in "ab"]
