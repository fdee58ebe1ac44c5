"""Standard ROS messages as the sprayer's own values. Any object with the same fields will do, so bags need no ROS."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from weed_core.errors import WeedError
from weed_sprayer.arrays import Floats
from weed_sprayer.geometry.lens import IDENTITY, LARGEST, Lens
from weed_sprayer.geometry.rig import Mount
from weed_sprayer.motion.odometry import Odometry

MAX_FRAMES = 10_000
FIX_PATIENCE = 0.2  # s by which a fix may lie outside the motion that is known
_FIX, _UNKNOWN_COVARIANCE = 0, 0  # a lower status is no fix, or not known


class Fix(NamedTuple):
    stamp: float
    degrees: complex  # longitude + i·latitude
    valid: bool
    sigma: float | None  # m, in the direction in which it is largest; None if the receiver does not say


def read_fix(message: Any) -> Fix:
    """From sensor_msgs/NavSatFix."""
    stamp, degrees = message.header.stamp, complex(message.longitude, message.latitude)
    valid = message.status.status >= _FIX and abs(degrees.imag) <= 90 and abs(degrees.real) <= 180 and degrees != 0
    east, both, _, _, north = map(float, message.position_covariance[:5])
    variance = (east + north) / 2 + math.hypot((east - north) / 2, both)
    known = message.position_covariance_type != _UNKNOWN_COVARIANCE and variance > 0
    return Fix(stamp.sec + stamp.nanosec * 1e-9, degrees, bool(valid), math.sqrt(variance) if known else None)


def read_odometry(message: Any) -> Odometry:
    """From nav_msgs/Odometry."""
    stamp, pose, twist = message.header.stamp, message.pose.pose, message.twist.twist
    x, y, z, w = pose.orientation.x, pose.orientation.y, pose.orientation.z, pose.orientation.w
    yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z) if any((x, y, z, w)) else math.nan
    seconds = stamp.sec + stamp.nanosec * 1e-9
    return Odometry(seconds, pose.position.x, pose.position.y, yaw, twist.linear.x, twist.linear.y, twist.angular.z)


def read_twist(message: Any) -> Odometry:
    """From geometry_msgs/TwistStamped or nav_msgs/Odometry, without a pose."""
    stamp, twist = message.header.stamp, getattr(message.twist, "twist", message.twist)
    return Odometry(stamp.sec + stamp.nanosec * 1e-9, 0, 0, 0, twist.linear.x, twist.linear.y, twist.angular.z)


def read_lens(info: Any, rectified: bool = False, image_size: tuple[int, int] | None = None) -> Lens:
    """From sensor_msgs/CameraInfo, whose figures are for the whole sensor, to the image as it is sent."""
    if not (info.width or info.height or any(info.k)):  # as camera_info_manager leaves it with no file
        if image_size is None:
            raise WeedError("camera_info is not calibrated, and gives no image size")
        return Lens(*image_size)
    matrix = np.array(info.p, float).reshape(3, 4)[:, :3] if rectified else np.array(info.k, float).reshape(3, 3)
    turn = tuple(map(float, info.r)) if rectified and any(info.r) else IDENTITY
    roi, across, down = info.roi, max(info.binning_x, 1), max(info.binning_y, 1)
    left, top, width, height = roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height
    # image_proc rectifies into the raw window, whatever do_rectify says. Only the size tells that a driver did not.
    if rectified and roi.do_rectify and image_size not in (None, (width // across, height // down)):
        window = _rectified_window(info, matrix @ np.reshape(turn, (3, 3)), left, top, width, height)
        if image_size == (window[2] // across, window[3] // down):
            left, top, width, height = window
    if matrix.any():
        matrix[:2, 2] += 0.5 - np.array([left, top])
        matrix[:2] /= [[across], [down]]
        matrix[:2, 2] -= 0.5
    distortion = () if rectified else tuple(map(float, info.d))
    return Lens(
        width // across, height // down, tuple(matrix.ravel().tolist()), distortion, info.distortion_model, turn
    )


def _rectified_window(info: Any, project: Floats, left: int, top: int, width: int, height: int) -> tuple[int, ...]:
    """REP 104's rectified region, as image_geometry finds it: the box around the raw one's corners."""
    raw = Lens(info.width, info.height, tuple(map(float, info.k)), tuple(map(float, info.d)), info.distortion_model)
    corners = np.array([[x, y] for y in (top, top + height) for x in (left, left + width)], float)
    seen = raw.rays(corners) @ project.T
    with np.errstate(all="ignore"):
        places = np.nan_to_num(seen[:, :2] / seen[:, 2:]).clip(-LARGEST, LARGEST)
    start, end = np.ceil(places.min(axis=0)), np.floor(places.max(axis=0))
    return tuple(int(value) for value in (*start, *(end - start)))


class StaticFrames:
    """The tree that /tf_static describes."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Floats]] = {}

    def add(self, message: Any) -> None:
        """From tf2_msgs/TFMessage."""
        for link in message.transforms:
            child = link.child_frame_id.lstrip("/")
            if child in self._parents or len(self._parents) < MAX_FRAMES:
                self._parents[child] = link.header.frame_id.lstrip("/"), _matrix(link.transform)

    def mount(self, vehicle_frame: str, optical_frame: str) -> Mount:
        """Raises WeedError while the two are not joined."""
        (vehicle_root, vehicle), (camera_root, camera) = self._in_root(vehicle_frame), self._in_root(optical_frame)
        if vehicle_root != camera_root or not vehicle_root:
            raise WeedError(f"/tf_static does not join the odometry's {vehicle_frame!r} to {optical_frame!r}")
        pose = vehicle[:3, :3].T @ np.column_stack([camera[:3, :3], camera[:3, 3] - vehicle[:3, 3]])
        # An optical frame looks along z, and a camera's body along x (REP 103).
        if pose[2, 0] < min(pose[2, 2], 0):
            raise WeedError(
                f"{optical_frame!r} points its x at the ground, so it is the camera's body: give camera_info the "
                "optical frame, whose z is the view, or put the mount in the rig file"
            )
        try:
            return Mount.from_pose(pose[:, :3], pose[:, 3])
        except ValidationError:
            raise WeedError(f"/tf_static gives {optical_frame!r} no valid pose within 10 m of the vehicle") from None

    def _in_root(self, frame: str) -> tuple[str, Floats]:
        frame, pose = frame.lstrip("/"), np.eye(4)
        for _ in range(len(self._parents) + 1):
            if frame not in self._parents:
                return frame, pose
            frame, link = self._parents[frame]
            pose = link @ pose
        raise WeedError(f"/tf_static has a loop through {frame!r}")


def _matrix(transform: Any) -> Floats:
    turn, shift = transform.rotation, transform.translation
    length = math.hypot(turn.x, turn.y, turn.z, turn.w) or math.nan
    x, y, z, w = turn.x / length, turn.y / length, turn.z / length, turn.w / length
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross
    matrix[:3, 3] = shift.x, shift.y, shift.z
    return matrix
