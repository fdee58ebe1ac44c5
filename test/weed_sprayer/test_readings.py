import math

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, RegionOfInterest
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from weed_core.errors import WeedError
from weed_sprayer.readings import StaticFrames, read_lens, read_odometry

BARREL = [-0.05, 0.0, 0.0, 0.0, 0.0]
PROJECTION = [900.0, 0.0, 960.0, 0.0, 0.0, 900.0, 540.0, 0.0, 0.0, 0.0, 1.0, 0.0]
K = [1000.0, 0.0, 950.0, 0.0, 1010.0, 530.0, 0.0, 0.0, 1.0]
angles = st.tuples(*[st.floats(-3, 3)] * 3).map(lambda turns: Rotation.from_euler("xyz", turns))
shifts = st.tuples(*[st.floats(-1, 1)] * 3)


def quaternion(turn):
    return Quaternion(**dict(zip("xyzw", turn.as_quat().tolist(), strict=True)))


def link(parent, child, turn=None, shift=(0.0, 0.0, 0.0)):
    rotation = Quaternion() if turn is None else quaternion(turn)
    transform = Transform(rotation=rotation, translation=Vector3(x=shift[0], y=shift[1], z=shift[2]))
    return TransformStamped(header=Header(frame_id=parent), child_frame_id=child, transform=transform)


def frames(*links):
    tree = StaticFrames()
    tree.add(TFMessage(transforms=list(links)))
    return tree


@settings(derandomize=True, deadline=None, max_examples=40)
@given(angles, shifts, angles, shifts, angles, shifts)
def test_a_mount_is_found_through_a_common_ancestor(base_turn, base, arm_turn, arm, lens_turn, lens):
    tree = frames(
        link("mast", "optical", lens_turn, lens),
        link("/chassis", "mast", arm_turn, arm),
        link("chassis", "base_link", base_turn, base),
    )
    x_up, _, z_up = (base_turn.inv() * arm_turn * lens_turn).as_matrix()[2]
    assume(x_up > min(z_up, 0) + 1e-6)
    mount = tree.mount("base_link", "/optical")
    assert mount.position == pytest.approx(base_turn.inv().apply(arm_turn.apply(lens) + arm - base), abs=1e-9)
    if abs(mount.pitch_deg) < 89:
        assert mount.rotation == pytest.approx((base_turn.inv() * arm_turn * lens_turn).as_matrix(), abs=1e-6)


@pytest.mark.parametrize(
    ("links", "cause"),
    [
        ([link("mast", "optical")], "does not join"),
        ([link("mast", "optical"), link("optical", "mast")], "loop"),
        ([link("base_link", "optical", shift=(800.0, 0.0, 1000.0))], "within 10 m"),
        ([link("base_link", "optical", shift=(math.nan, 0.0, 1.0))], "no valid pose"),
    ],
)
def test_a_broken_tree_is_named(links, cause):
    with pytest.raises(WeedError, match=cause):
        frames(*links).mount("base_link", "optical")


@pytest.mark.parametrize("pitch_down", [30, 60, 90, 110])
def test_a_cameras_body_is_not_taken_for_its_optical_frame(pitch_down):
    tree = frames(
        link("base_link", "body", Rotation.from_euler("y", pitch_down, degrees=True), (0.8, 0.0, 1.0)),
        link("body", "optical", Rotation.from_euler("xyz", [-90, 0, -90], degrees=True), (0.0, 0.0, 0.0)),
    )
    assert tree.mount("base_link", "optical").pitch_deg == pytest.approx(pitch_down - 90)
    with pytest.raises(WeedError, match=r"'body' .* is the camera's body"):
        tree.mount("base_link", "body")


def test_a_binned_region_sees_along_the_same_rays_as_the_whole_sensor():
    whole = CameraInfo(width=1920, height=1080, k=K, d=[-0.1, 0.01, 0.0, 0.0, 0.0])
    roi = RegionOfInterest(x_offset=100, y_offset=40, width=800, height=600)
    part = read_lens(CameraInfo(width=1920, height=1080, k=K, d=whole.d, binning_x=2, binning_y=4, roi=roi))
    assert (part.width, part.height) == (400, 150)
    assert part.rays(np.array([[10.0, 20.0]])) == pytest.approx(read_lens(whole).rays(np.array([[120.5, 121.5]])))


def test_a_rectified_image_uses_the_projection_and_no_distortion():
    p = [900.0, 0.0, 960.0, 0.0, 0.0, 900.0, 540.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    lens = read_lens(CameraInfo(width=1920, height=1080, k=K, p=p, d=[-0.3, 0.0, 0.0, 0.0, 0.0]), rectified=True)
    assert lens.rays(np.array([[1860.0, 540.0]]))[0] == pytest.approx([1, 0, 1])


def test_an_uncalibrated_camera_stays_uncalibrated():
    assert not read_lens(CameraInfo(width=640, height=480, binning_x=2)).calibrated


def test_a_rectified_stereo_image_is_turned_back_into_the_optical_frame():
    turn, p = Rotation.from_euler("xyz", [2, -3, 1], degrees=True).as_matrix(), np.array(PROJECTION).reshape(3, 4)
    info = CameraInfo(width=1920, height=1080, k=K, d=BARREL, p=PROJECTION, r=turn.ravel().tolist())
    raw = np.array([[300.0, 200.0], [1500.0, 900.0]])
    rectified = cv2.undistortPoints(raw[:, None], np.reshape(K, (3, 3)), np.array(BARREL), R=turn, P=p).reshape(-1, 2)
    lens, rays = read_lens(info, rectified=True), read_lens(info).rays(raw)
    assert lens.rays(rectified) == pytest.approx(rays, abs=1e-4)
    assert lens.pixels(rays) == pytest.approx(rectified, abs=0.1)


def test_a_rectified_region_is_the_raw_window_or_its_own_as_the_images_size_tells():
    roi = RegionOfInterest(x_offset=100, y_offset=40, width=800, height=600, do_rectify=True)
    info = CameraInfo(width=1920, height=1080, k=K, d=BARREL, p=PROJECTION, roi=roi)
    corners = np.array([[[100.0, 40]], [[900, 40]], [[100, 640]], [[900, 640]]])
    places = cv2.undistortPoints(corners, np.reshape(K, (3, 3)), np.array(BARREL), P=np.reshape(PROJECTION, (3, 4)))
    start, end = np.ceil(places.min(axis=(0, 1))), np.floor(places.max(axis=(0, 1)))
    for size, origin in [((800, 600), (100, 40)), (tuple((end - start).astype(int).tolist()), start)]:
        lens = read_lens(info, True, size)
        assert (lens.width, lens.height) == size
        assert lens.rays(np.array([[960.0, 540.0]]) - origin)[0] == pytest.approx([0, 0, 1])


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"width": 640, "height": 480, "k": [1.0, 0.0, 320.0, 0.0, 1.0, 240.0, 0.0, 0.0, 1.0]},
        {"width": 640, "height": 480, "k": np.eye(3).ravel().tolist(), "d": [1.0], "distortion_model": "none"},
    ],
)
def test_what_a_driver_sends_for_want_of_a_calibration_is_none(fields):
    lens = read_lens(CameraInfo(**fields), image_size=(640, 480))
    assert (lens.width, lens.height, lens.calibrated) == (640, 480, False)


def test_the_heading_is_read_on_a_slope():
    message = Odometry()
    message.pose.pose.orientation = quaternion(Rotation.from_euler("xyz", [0.1, -0.2, 2.5]))
    assert read_odometry(message).yaw == pytest.approx(2.5)
