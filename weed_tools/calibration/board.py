"""The calibration board: printing it, and finding it in a picture.

It is a ChArUco board, so it has a front and may be partly hidden. Printed boards must work with every later
release: never change its layout or dictionary.
"""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.errors import WeedError
from weed_sprayer.arrays import Floats

COLUMNS, ROWS = 13, 9
CELLS = 8  # along a square: a marker's 4 bits, its border and its white surround
MIN_CORNERS = 24
MM_PER_INCH = 25.4

# Width and height of the sheet, and the side of a square, in mm.
PAPERS = {
    "A4": (297, 210, 20),
    "A3": (420, 297, 29),
    "A2": (594, 420, 42),
    "A1": (841, 594, 60),
    "A0": (1189, 841, 85),
    "LETTER": (279.4, 215.9, 19),
    "TABLOID": (431.8, 279.4, 27),
}

# The (column, row) of each marker's square, by its id.
MARKER_SQUARES = [(column, row) for row in range(ROWS) for column in range(COLUMNS) if (column + row) % 2]
MARKER_OUTLINE = np.array([[1, 1], [CELLS - 1, 1], [CELLS - 1, CELLS - 1], [1, CELLS - 1]]) / CELLS


def _aruco() -> tuple[Any, Any]:
    """OpenCV's module and our markers. Only markers are left to it: its boards differ between Ubuntu's and PyPI's."""
    if not hasattr(cv2, "aruco"):
        raise WeedError(f"OpenCV {cv2.__version__} was built without aruco: install python3-opencv, or 4.7 or later")
    return cv2.aruco, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100)


def board_cells() -> NDArray[np.uint8]:
    """The pattern, one pixel a cell, with the vehicle's front at the top."""
    aruco, markers = _aruco()
    draw = getattr(aruco, "generateImageMarker", None) or aruco.drawMarker
    squares = np.zeros((ROWS, CELLS, COLUMNS, CELLS), np.uint8)
    for marker, (column, row) in enumerate(MARKER_SQUARES):
        squares[row, :, column] = np.pad(draw(markers, marker, CELLS - 2), 1, constant_values=255)
    return squares.reshape(ROWS * CELLS, COLUMNS * CELLS)


def write_board(path: Path, paper: str) -> float:
    """Write the board as a PDF at true size, and return the pattern's width in metres."""
    from matplotlib.figure import Figure

    if paper.upper() not in PAPERS:
        raise WeedError(f"unknown paper {paper!r}: choose from {', '.join(PAPERS)}")
    sheet_width, sheet_height, square = PAPERS[paper.upper()]
    right, top = COLUMNS * square / 2, ROWS * square / 2
    figure = Figure(figsize=(sheet_width / MM_PER_INCH, sheet_height / MM_PER_INCH))
    page = figure.add_axes((0, 0, 1, 1))
    # Enlarged, so that a viewer or printer which smooths images leaves the edges sharp.
    pattern = board_cells().repeat(32, axis=0).repeat(32, axis=1)
    page.imshow(pattern, cmap="gray", interpolation="none", extent=(-right, right, -top, top))
    page.set(xlim=(-sheet_width / 2, sheet_width / 2), ylim=(-sheet_height / 2, sheet_height / 2))
    page.set_axis_off()
    for side in (-1, 1):
        page.plot([0, 0], [side * (top + 3), side * sheet_height], color="black", linewidth=0.6)
        page.plot([side * (right + 3), side * sheet_width], [0, 0], color="black", linewidth=0.6)
    page.text(3, top + 5, "↑ FORWARD", size=12, weight="bold")
    page.text(-3, -top - 8, "The four lines point at the board's centre.", size=8, ha="right")
    page.text(3, -top - 8, f"Measure the pattern's long side: {2 * right:g} mm when printed at 100%.", size=8)
    figure.savefig(path, format="pdf")
    return 2 * right / 1000


def find_corners(image: NDArray[np.uint8], board_width: float) -> tuple[Floats, Floats]:
    """The corners in view: (N, 2) pixels, and (N, 2) metres forward and left of the board's centre."""
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    outlines = _find_markers(grey)
    corners, guesses = [], []
    for corner in itertools.product(range(1, COLUMNS), range(1, ROWS)):
        around = itertools.product((corner[0] - 1, corner[0]), (corner[1] - 1, corner[1]))
        if len(beside := [square for square in around if square in outlines]) == 2:
            on_board = np.vstack([MARKER_OUTLINE + square - corner for square in beside])
            to_picture, _ = cv2.findHomography(on_board, np.vstack([outlines[square] for square in beside]))
            corners.append(corner)
            guesses.append(to_picture[:2, 2] / to_picture[2, 2])
    if len(corners) < MIN_CORNERS:
        raise WeedError(
            f"{len(corners)} of the board's corners were found and {MIN_CORNERS} are needed: lay the board from "
            "`weedctl calibrate board` in view, out of glare, or print it larger"
        )
    across, down = np.transpose(corners)
    places = np.column_stack([ROWS / 2 - down, COLUMNS / 2 - across]) * board_width / COLUMNS
    return _refine(grey, np.array(guesses, np.float32)), places


def _find_markers(grey: NDArray) -> dict[tuple[int, int], Floats]:
    """Each marker's four corners in the picture, by its square."""
    aruco, markers = _aruco()
    if hasattr(aruco, "ArucoDetector"):
        outlines, ids, _ = aruco.ArucoDetector(markers).detectMarkers(grey)
    else:
        outlines, ids, _ = aruco.detectMarkers(grey, markers)
    found = zip(np.ravel([] if ids is None else ids), outlines, strict=True)
    return {MARKER_SQUARES[marker]: outline.reshape(4, 2) for marker, outline in found if marker < len(MARKER_SQUARES)}


def _refine(grey: NDArray, pixels: NDArray[np.float32]) -> Floats:
    """To a fraction of a pixel, in the widest window that leaves the markers out."""
    distances = np.linalg.norm(pixels[:, None] - pixels, axis=-1)
    square = np.median(np.sort(distances, axis=1)[:, 1])
    reach = max(2, round(square / CELLS) - 1)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)
    return np.asarray(cv2.cornerSubPix(grey, pixels.reshape(-1, 1, 2), (reach, reach), (-1, -1), until), float)[:, 0]
