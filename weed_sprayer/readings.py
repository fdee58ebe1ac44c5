"""Standard ROS messages as the sprayer's own values. Any object with the same fields will do, so bags need no ROS."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from pydantic import ValidationError

from weed_core.errors import WeedError
from weed_sprayer.arrays import Floats
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import Mount
from weed_sprayer.motion.odometry import Odometry

MAX_FRAMES = 10_000


def read_odometry(message: Any) -> Odometry:
    """From nav_msgs/Odometry."""
    stamp, pose, twist = message.header.stamp, message.pose.pose, message.twist.twist
    x, y, z, w = pose.orientation.x, pose.orientation.y, pose.orientation.z, pose.orientation.w
    yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z) if any((x, y, z, w)) else math.nan
    seconds = stamp.sec + stamp.nanosec * 1e-9
    return Odometry(seconds, pose.position.x, pose.position.y, yaw, twist.linear.x, twist.linear.y, twist.angular.z)


def read_lens(info: Any, rectified: bool = False) -> Lens:
    """From sensor_msgs/CameraInfo, whose figures are for the whole sensor, to the image as it is sent."""
    matrix = np.array(info.p, float).reshape(3, 4)[:, :3] if rectified else np.array(info.k, float).reshape(3, 3)
    across, down = max(info.binning_x, 1), max(info.binning_y, 1)
    if matrix.any():
        matrix[:2, 2] += 0.5 - np.array([info.roi.x_offset, info.roi.y_offset])
        matrix[:2] /= [[across], [down]]
        matrix[:2, 2] -= 0.5
    return Lens(
        (info.roi.width or info.width) // across,
        (info.roi.height or info.height) // down,
        tuple(matrix.ravel().tolist()),
        () if rectified else tuple(map(float, info.d)),
        info.distortion_model,
    )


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
