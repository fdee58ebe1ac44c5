import dataclasses
import re
import sys
import zlib

import cv2
import numpy as np
import pytest
from calibration_scene import errors, lens_of, render
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from typer.testing import CliRunner

from weed_core.errors import WeedError
from weed_ros.messages import image_message
from weed_sprayer.geometry.rig import Mount, example_rig_path, load_rig
from weed_tools.calibration.board import board_cells
from weed_tools.calibration.mount import Placement, fit_mount
from weed_tools.calibration.rig_file import update_rig
from weed_tools.commands.calibrate import app

pytestmark = pytest.mark.skipif(not hasattr(cv2, "aruco"), reason="this OpenCV was built without aruco")

LENS = lens_of(1280, 720)
MOUNT = Mount(x=0.77, y=-0.06, z=0.96, roll_deg=2.5, pitch_deg=-7.0, yaw_deg=3.0)
BOARD = Placement(0.9, -0.02, 0.004, 0.0, 0.546)
LENS_FILE = f"""image_width: 1280
image_height: 720
camera_name: narrow_stereo
camera_matrix: {{rows: 3, cols: 3, data: {list(LENS.k)}}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: {list(LENS.d)}}}
"""


@pytest.fixture(scope="module")
def picture():
    return render(LENS, MOUNT, BOARD)


@pytest.fixture
def rig(tmp_path):
    path = tmp_path / "rig.yaml"
    path.write_bytes(example_rig_path().read_bytes())
    return path


def calibrate(*arguments):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_the_mount_is_recovered_and_nothing_else_in_the_file_changes(rig, picture, tmp_path):
    cv2.imwrite(str(tmp_path / "board.jpg"), picture)
    (tmp_path / "ost.yaml").write_text(LENS_FILE)
    before = rig.read_text()
    place = ["--x", BOARD.x, "--y", BOARD.y, "--z", BOARD.z, "--board-width", BOARD.width]
    calibrate("mount", rig, *place, "--image", tmp_path / "board.jpg", "--camera-info", tmp_path / "ost.yaml")
    degrees, millimetres = errors(load_rig(rig).cameras["camera"].mount, MOUNT)
    assert degrees < 0.2 and millimetres < 3
    changed = [old for old, new in zip(before.splitlines(), rig.read_text().splitlines(), strict=True) if old != new]
    assert len(changed) == 1 and "mount:" in changed[0]
    assert (tmp_path / "rig.yaml.~1~").read_text() == before


@pytest.mark.parametrize(("camera_yaw", "board_yaw"), [(180.0, 0.0), (-90.0, 80.0)])
def test_a_turned_camera_and_a_partly_hidden_board_still_give_the_mount(camera_yaw, board_yaw):
    mount = Mount(x=0.9, y=0.0, z=1.0, roll_deg=-4.0, pitch_deg=3.0, yaw_deg=camera_yaw)
    board = dataclasses.replace(BOARD, yaw_deg=board_yaw)
    image = render(LENS, mount, board)
    image[:300, :600] = 80
    degrees, millimetres = errors(fit_mount(image, LENS, board).mount, mount)
    assert degrees < 0.2 and millimetres < 3


@pytest.mark.parametrize(
    ("change", "lens", "cause"),
    [
        (np.zeros_like, LENS, "corners were found"),
        (np.fliplr, LENS, "corners were found"),
        (lambda image: image[:360], LENS, "1280×360 but"),
        (np.copy, dataclasses.replace(LENS, k=(0.0,) * 9), "not calibrated"),
        (np.copy, dataclasses.replace(LENS, d=(0.9, 0.0, 0.0, 0.0, 0.0)), "flat board"),
    ],
)
def test_a_picture_that_cannot_give_the_mount_is_refused(picture, change, lens, cause):
    with pytest.raises(WeedError, match=cause):
        fit_mount(np.ascontiguousarray(change(picture)), lens, BOARD)


def test_boards_that_are_already_printed_keep_their_pattern():
    assert zlib.crc32(board_cells().tobytes()) == 0xE5145F3


def test_the_board_is_a_pdf_of_the_papers_size(tmp_path):
    assert "0.546 m" in calibrate("board", tmp_path / "board.pdf", "--paper", "a2")
    points = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", (tmp_path / "board.pdf").read_bytes()).groups()
    assert [float(length) / 72 * 25.4 for length in points] == pytest.approx([594, 420])


def test_spray_that_lands_late_lengthens_both_delays(rig):
    calibrate("delay", rig, "--speed", 2, "--offset", 0.02)
    after = load_rig(rig)
    assert (after.timing.open_delay, after.timing.close_delay, after.boom.x) == (0.025, 0.025, 0.0)


def test_two_speeds_tell_a_delay_from_a_misplaced_boom(rig):
    calibrate("delay", rig, "--speed", 1, "--offset", 0.025, "--speed", 3, "--offset", 0.015)
    after = load_rig(rig)
    assert (after.timing.open_delay, after.boom.x) == (0.010, 0.03)


@pytest.mark.parametrize(
    ("speed", "offset", "cause"),
    [(1, 2, "in metres"), (1, -0.1, "early"), (0, 0.01, "not at 0"), (1, "nan", "metres"), (0.2, 0.4, "open_delay")],
)
def test_an_impossible_measurement_leaves_the_file_alone(rig, speed, offset, cause):
    with pytest.raises(WeedError, match=cause):
        calibrate("delay", rig, "--speed", speed, "--offset", offset)
    assert rig.read_bytes() == example_rig_path().read_bytes()
    assert [path.name for path in rig.parent.iterdir()] == ["rig.yaml"]


def test_links_permissions_and_windows_line_ends_survive(rig):
    rig.write_bytes(b"\xef\xbb\xbf" + rig.read_bytes().replace(b"\n", b"\r\n"))
    rig.chmod(0o640)
    before = rig.read_bytes()
    link = rig.with_name("link.yaml")
    link.symlink_to(rig)
    update_rig(link, {("timing", "open_delay"): 0.021})
    assert link.is_symlink() and rig.stat().st_mode & 0o777 == 0o640
    assert rig.read_bytes() == before[3:].replace(b"open_delay: 0.015", b"open_delay: 0.021")


def test_a_mount_shared_through_an_anchor_is_not_changed_for_both_cameras(rig):
    cameras = "cameras:\n  left: &both {mount: {x: 1, y: 0, z: 1}}\n  right: *both\nboom:"
    rig.write_text(re.sub(r"cameras:.*?\nboom:", cameras, rig.read_text(), flags=re.DOTALL))
    with pytest.raises(WeedError, match="anchor"):
        update_rig(rig, {("cameras", "left", "mount", "y"): 0.5})
    assert load_rig(rig).cameras["right"].mount.y == 0


def test_the_shipped_example_is_never_written():
    with pytest.raises(WeedError, match="calibrate a copy"):
        calibrate("delay", example_rig_path(), "--speed", 1, "--offset", 0.01, "--dry-run")


def test_the_mount_is_recovered_from_a_live_camera(graph, rig, picture):
    images = graph.publisher(Image, "image_raw")
    infos = graph.publisher(CameraInfo, "camera_info", qos_profile_sensor_data)
    place = ["--x", BOARD.x, "--y", BOARD.y, "--z", BOARD.z, "--board-width", BOARD.width]
    child = graph.run(
        sys.executable, "-m", "weed_tools.cli", "calibrate", "mount", rig, *place, "--topic", images.topic_name
    )

    def publish():
        images.publish(image_message(picture, Header()))
        infos.publish(CameraInfo(width=LENS.width, height=LENS.height, k=np.array(LENS.k), d=list(LENS.d)))

    graph.until(lambda: child.process.poll() is not None, publish, period=0.2)
    assert child.wait() == 0, child.output
    degrees, millimetres = errors(load_rig(rig).cameras["camera"].mount, MOUNT)
    assert degrees < 0.2 and millimetres < 3
