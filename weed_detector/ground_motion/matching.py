"""Finding one frame's points in another: phase correlation proposes shifts, and Lucas-Kanade tries each."""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_detector.ground_motion.texture import WINDOW, Pixels, Texture

Flags = NDArray[np.bool_]

FEWEST_POINTS = 10
STILL = 0.25  # pixels; a point that moves less may be part of the machine
_PEAK = 4.0  # standard deviations of the correlation that make a shift worth trying
_RIVAL = 0.6  # and this share of the best one's
_UNLIKE = 0.58  # mean difference of two patches, over their contrast; unrelated ones, or noise, give 1 or more
_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02)
_NARROWEST = 0.04  # the points' standard deviation in their narrowest direction, of the image's diagonal
_STIFF = np.diag([0, 1e-9, 1e-9, 1e-6, 1e-6, 1e-6])  # keeps the fit solvable for points in a line


class Match(NamedTuple):
    places: Pixels  # of every point, in the later frame
    agree: Flags  # the points that move as one surface
    error: float  # pixels
    shift: Pixels  # their median


def likely_shifts(earlier: Texture, later: Texture) -> list[Pixels]:
    """The best first, but for a standstill, which the machine and its shadow always suggest."""
    cross = later.spectrum * earlier.spectrum.conj()
    cross /= np.sqrt(np.abs(cross)) + np.float32(1e-6)
    surface: Any = cv2.idft(cross[..., None].view(np.float32), flags=cv2.DFT_REAL_OUTPUT)
    rows, columns = surface.shape
    least = _PEAK * float(surface.std())
    shifts: list[Pixels] = []
    x = y = 0
    for _ in range(3):
        around = np.arange(-2, 3) if shifts else np.arange(-1, 2)
        surface[((y + around) % rows)[:, None], (x + around) % columns] = 0
        _, peak, _, (x, y) = cv2.minMaxLoc(surface)
        if peak <= least:
            break
        least = max(least, _RIVAL * peak)
        wrapped = (x + columns // 2) % columns - columns // 2, (y + rows // 2) % rows - rows // 2
        shifts.append(2 * np.array(wrapped, np.float32))
    return shifts


def track(earlier: Texture, later: Texture, points: Pixels, guesses: Pixels) -> tuple[Pixels, Flags]:
    """Where each point went, and whether its patch is really there."""
    places, found = guesses.copy(), later.holds(guesses)
    if found.any():
        moved, status, unlike = cv2.calcOpticalFlowPyrLK(
            earlier.image,
            later.image,
            points[found],
            guesses[found],
            winSize=(WINDOW, WINDOW),
            maxLevel=1,
            criteria=_STEPS,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        places[found] = moved
        found[found] = (status.ravel() == 1) & (unlike.ravel() < _UNLIKE * earlier.contrast(points[found]))
    return places, found & later.holds(places)


def track_turned(earlier: Texture, later: Texture, points: Pixels, shift: Pixels) -> tuple[Pixels, Flags]:
    """Where the view has also turned, a shift finds only some points. Those show where to look for the others."""
    places, found = track(earlier, later, points, points + shift)
    moved = found & (np.hypot(*(places - points).T) > STILL)
    if 3 <= np.count_nonzero(moved) < 0.6 * np.count_nonzero(later.holds(points + shift)):
        turn, _ = cv2.estimateAffinePartial2D(points[moved], places[moved], ransacReprojThreshold=1.5, maxIters=30)
        if turn is not None and (lost := ~found).any():
            guesses: Any = cv2.transform(points[None, lost], turn)
            places[lost], found[lost] = track(earlier, later, points[lost], guesses[0])
    return places, found


def one_surface(points: Pixels, places: Pixels, usable: Flags, size: tuple[int, ...]) -> Match | None:
    """The points that move as a plane seen in perspective would, if they are many and well spread."""
    if np.count_nonzero(usable) < FEWEST_POINTS:
        return None
    flow = places - points
    # Clods, straw and a lens's distortion scatter the points in proportion to how far they move.
    tolerance = 0.15 + 0.04 * float(np.hypot(*flow[usable].T).mean())
    _, inliers = cv2.estimateAffine2D(
        points[usable], places[usable], ransacReprojThreshold=tolerance, maxIters=60, refineIters=0
    )
    agree = usable.copy()
    agree[usable] = inliers.ravel() == 1
    diagonal = float(np.linalg.norm(size))
    x, y = (points / diagonal).T.astype(float)
    terms = np.column_stack([np.ones(len(x)), x, y, x * x, x * y, y * y])
    error = 0.0
    for _ in range(2):
        if (count := np.count_nonzero(agree)) < FEWEST_POINTS:
            return None
        kept = terms[agree]
        misfit = np.hypot(*(flow - terms @ np.linalg.solve(kept.T @ kept + _STIFF, kept.T @ flow[agree])).T)
        error = float(np.sqrt(misfit[agree] @ misfit[agree] / (2 * count - 12)))
        agree = usable & (misfit < min(tolerance, 0.05 + 3 * error))
    if np.count_nonzero(agree) < FEWEST_POINTS:
        return None
    spread = terms[agree, 1:3] - terms[agree, 1:3].mean(axis=0)
    if np.linalg.eigvalsh(spread.T @ spread)[0] < _NARROWEST**2 * len(spread):
        return None
    return Match(places, agree, error, np.sort(flow[agree], axis=0)[len(spread) // 2])
