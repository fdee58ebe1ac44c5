"""How closely the mount is recovered from rendered, noisy, distorted pictures of the board.

python bench/calibration.py
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from weed_sprayer.geometry.rig import Mount
from weed_tools.calibration.board import COLUMNS, PAPERS
from weed_tools.calibration.mount import Placement, fit_mount

sys.path.append(str(Path(__file__).resolve().parents[1] / "test/support"))
from calibration_scene import errors, lens_of, render

CASES = [(1920, 1080, "A2"), (1920, 1080, "A3"), (1280, 720, "A2"), (1280, 720, "A3")]


def trial(width, height, paper, seed):
    random = np.random.default_rng(seed)
    x, y, z, roll, pitch, yaw = random.uniform([0.6, -0.2, 0.9, -8, -15, -10], [1.0, 0.2, 1.1, 8, 15, 10]).tolist()
    mount = Mount(x=x, y=y, z=z, roll_deg=roll, pitch_deg=pitch, yaw_deg=yaw)
    view = mount.rotation[:, 2]
    centre = (mount.position - view * z / view[2])[:2] + random.uniform(-0.04, 0.04, 2)
    board = Placement(*centre, 0.003, random.uniform(-5, 5), COLUMNS * PAPERS[paper][2] / 1000)
    lens = lens_of(width, height)
    fit = fit_mount(render(lens, mount, board, seed), lens, board)
    return (*errors(fit.mount, mount), fit.tilt_spread_deg)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    print("| Picture | Paper | Angle, median | Angle, worst | Position, median | Position, worst |")
    print("| --- " * 6 + "|")
    for width, height, paper in CASES:
        seeds = range(options.first_seed, options.first_seed + options.trials)
        degrees, millimetres, _ = np.transpose([trial(width, height, paper, seed) for seed in seeds])
        print(
            f"| {width}×{height} | {paper} | {np.median(degrees):.3f}° | {degrees.max():.3f}° "
            f"| {np.median(millimetres):.1f} mm | {millimetres.max():.1f} mm |"
        )


if __name__ == "__main__":
    main()
