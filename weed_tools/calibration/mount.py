"""A camera's mount, from its picture of the board at a known place."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.errors import WeedError
from weed_sprayer.arrays import Floats
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.geometry.rig import Mount
from weed_tools.calibration.board import find_corners

MAX_MISFIT = 0.001  # m on the board; a flat board seen through the right lens fits several times better


@dataclass(frozen=True)
class Placement:
    """The board's centre in the vehicle's frame, how far its arrow is turned to the left, and its long side."""

    x: float
    y: float
    z: float
    yaw_deg: float
    width: float


@dataclass(frozen=True)
class MountFit:
    mount: Mount
    corners: int
    misfit: float  # m on the board, root mean square
    tilt_spread_deg: float  # one standard deviation, from the misfit alone


def fit_mount(image: NDArray[np.uint8], lens: Lens, board: Placement) -> MountFit:
    if not lens.calibrated:
        raise WeedError("the camera_info is not calibrated: calibrate the lens first, with ROS's camera_calibration")
    if image.shape[:2] != (lens.height, lens.width):
        raise WeedError(
            f"the picture is {image.shape[1]}×{image.shape[0]} but the camera_info is for {lens.width}×{lens.height}"
        )
    pixels, places = find_corners(image, board.width)
    cos, sin = np.cos(np.radians(board.yaw_deg)), np.sin(np.radians(board.yaw_deg))
    corners = np.column_stack([places @ np.array([[cos, sin], [-sin, cos]]), np.zeros(len(places))])
    rays = np.ascontiguousarray(lens.rays(pixels)[:, :2])

    # A plane has two poses that look nearly alike, and refining may swap which fits better.
    _, turns, shifts, _ = cv2.solvePnPGeneric(corners, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_IPPE)
    fits = [_refine(corners, rays, turn, shift) for turn, shift in zip(turns, shifts, strict=True)]
    error, turn, shift, jacobian = min(fits, key=lambda fit: fit[0])

    misfit = error * float(np.linalg.norm(shift))
    if not misfit <= MAX_MISFIT:
        raise WeedError(
            f"the board's corners are {misfit * 1000:.1f} mm from any flat board: "
            "flatten it, and check that the camera_info is this camera's"
        )
    rotation = np.asarray(cv2.Rodrigues(turn)[0], float).T
    position = np.array([board.x, board.y, board.z]) - rotation @ shift.ravel()
    if not (np.abs(position) <= 10).all():
        raise WeedError(f"the camera would be at {np.round(position, 1).tolist()} m: give every length in metres")
    spread = error * np.sqrt(np.diag(np.linalg.inv(jacobian.T @ jacobian))[:3].max())
    return MountFit(Mount.from_pose(rotation, position), len(corners), misfit, float(np.degrees(spread)))


def _refine(corners: Floats, rays: Floats, turn: NDArray, shift: NDArray) -> tuple[float, NDArray, NDArray, NDArray]:
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-12)
    turn, shift = cv2.solvePnPRefineLM(corners, rays, np.eye(3), np.zeros(4), turn, shift, until)
    seen, jacobian = cv2.projectPoints(corners, turn, shift, np.eye(3), np.zeros(4))
    return float(np.sqrt(np.mean((seen.reshape(-1, 2) - rays) ** 2))), turn, shift, jacobian[:, :6]
