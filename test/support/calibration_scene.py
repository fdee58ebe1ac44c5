"""Pictures of the calibration board, ray-traced with geometry that shares nothing with the calibration's."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from weed_sprayer.geometry.lens import Lens
from weed_tools.calibration.board import board_cells

DISTORTION = (-0.22, 0.08, 0.001, -0.0015, 0.0)


def lens_of(width, height):
    focal = width / 1.1
    return Lens(width, height, (focal, 0, width / 2 + 9, 0, focal * 1.002, height / 2 - 6, 0, 0, 1), DISTORTION)


def optical_axes(mount):
    turn = Rotation.from_euler("xyz", [mount.roll_deg, mount.pitch_deg, mount.yaw_deg], degrees=True)
    return turn * Rotation.from_matrix([[0, -1, 0], [-1, 0, 0], [0, 0, -1]])


def errors(found, true):
    """In degrees and millimetres."""
    angle = (optical_axes(found).inv() * optical_axes(true)).magnitude()
    return np.degrees(angle), 1000 * np.linalg.norm(found.position - true.position)


def render(lens, mount, board, seed=0, noise=5.0, fineness=3):
    """Blurred, unevenly lit and noisy. Rays are traced on a coarse grid, between whose points they vary smoothly."""
    step = 8
    u, v = np.meshgrid(*[(np.arange(size // step) + 0.5) * step - 0.5 for size in (lens.width, lens.height)])
    bent = (u - lens.k[2]) / lens.k[0], (v - lens.k[5]) / lens.k[4]
    (k1, k2, p1, p2, _), (x, y) = lens.d, bent
    for _ in range(30):
        r2 = x * x + y * y
        gain = 1 + k1 * r2 + k2 * r2 * r2
        x, y = (
            (bent[0] - 2 * p1 * x * y - p2 * (r2 + 2 * x * x)) / gain,
            (bent[1] - p1 * (r2 + 2 * y * y) - 2 * p2 * x * y) / gain,
        )
    rays = optical_axes(mount).apply(np.column_stack([x.ravel(), y.ravel(), np.ones(x.size)]))
    hits = mount.position + rays * ((board.z - mount.z) / rays[:, 2:]) - [board.x, board.y, board.z]
    forward, left, _ = Rotation.from_euler("z", -board.yaw_deg, degrees=True).apply(hits).T

    sheet = np.pad(board_cells(), 4, constant_values=255).repeat(16, axis=0).repeat(16, axis=1)
    scale = board_cells().shape[1] * 16 / board.width
    where = np.dstack(
        [(sheet.shape[1] / 2 - 0.5 - left * scale), (sheet.shape[0] / 2 - 0.5 - forward * scale)]
    ).reshape(*u.shape, 2)
    where = cv2.resize(where.astype(np.float32), (lens.width * fineness, lens.height * fineness))
    fine = cv2.remap(sheet, where, None, cv2.INTER_LINEAR, borderValue=90)
    image = cv2.resize(fine, (lens.width, lens.height), interpolation=cv2.INTER_AREA).astype(np.float32)
    image = (25 + 0.75 * cv2.GaussianBlur(image, (0, 0), 0.8)) * np.linspace(0.75, 1.05, lens.width)
    return np.clip(image + np.random.default_rng(seed).normal(0, noise, image.shape), 0, 255).astype(np.uint8)
