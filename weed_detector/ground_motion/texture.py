"""A frame made ready for matching: small, evenly lit, and with its soil told from its leaves."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.images import Bgr

Pixels = NDArray[np.float32]  # rows of x and y
Mask = NDArray[np.uint8]

WINDOW = 9  # pixels across the patch that stands for a point
_MOST_PIXELS = 45_000
_FAINT = 1.2  # grey levels; texture below this may be the sensor's noise, and is not amplified
_GAIN = 48  # grey levels of the image that the local contrast becomes
_LIKELY = 100  # of 255 in a mask
_GREEN = 0.88  # red and blue are both below this share of green in a leaf that the masks may have missed
_CELL = 8  # pixels; each cell offers its best corner
_CORNER = 0.004  # the least eigenvalue, in OpenCV's scale
_CLEAR = 0.9  # of a patch must be soil, or crop, for it to count as such


class Texture:
    def __init__(self, bgr: Bgr, crop_mask: Mask | None, weed_mask: Mask | None) -> None:
        self._frame_size, self._shrunk = np.array(bgr.shape[1::-1], np.float32), 1
        small: Any = bgr
        while small.shape[0] * small.shape[1] > _MOST_PIXELS:
            small, self._shrunk = cv2.pyrDown(small), 2 * self._shrunk
        self.size = small.shape[1::-1]

        # Dividing by the local contrast makes soil in shade, or after a change of exposure, look as it did before.
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY).astype(np.float32)
        # The finest grain is left out, because it cannot be interpolated between pixels.
        detail = cv2.GaussianBlur(grey, (3, 3), 0) - cv2.blur(grey, (7, 7))
        self._contrast = cv2.blur(np.abs(detail), (7, 7))
        detail /= self._contrast + _FAINT
        self._detail = detail
        self.image = cv2.addWeighted(detail, _GAIN, detail, 0, 128, dtype=cv2.CV_8U)

        blue, green, red = cv2.split(small)
        leaves: Any = cv2.compare(cv2.max(blue, red), cv2.convertScaleAbs(green, alpha=_GREEN), cv2.CMP_LT)
        self._crop = self._likely(crop_mask)
        self._soil = ~(leaves | self._crop | self._likely(weed_mask))

    def shares(self, points: Pixels) -> Pixels:
        return (points * self._shrunk + 0.5) / self._frame_size

    def contrast(self, points: Pixels) -> NDArray[np.float32]:
        """The image's mean distance from plain grey, around points that it holds."""
        x, y = points.astype(int).T
        return np.asarray(_GAIN * self._contrast[y, x] / (self._contrast[y, x] + _FAINT))

    def holds(self, points: Pixels) -> NDArray[np.bool_]:
        """Whether each point's patch is inside the image, and clear of the border that the filters invent."""
        x, y, edge = points[:, 0], points[:, 1], WINDOW // 2 + 1
        return (x >= edge) & (y >= edge) & (x < self.size[0] - edge - 1) & (y < self.size[1] - edge - 1)

    @cached_property
    def spectrum(self) -> Any:
        """Of the soil alone, at half the size."""
        soil = cv2.pyrDown(cv2.copyTo(self._detail, self._soil))
        taper = _taper(*soil.shape)
        padded = np.zeros([cv2.getOptimalDFTSize(side) for side in soil.shape], np.float32)
        padded[: len(soil), : soil.shape[1]] = soil * taper
        return cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)[..., 0]

    def corners(self, soil_count: int, crop_count: int) -> tuple[Pixels, Pixels]:
        """Points worth following, spread over the soil and over the crop."""
        strength = cv2.cornerMinEigenVal(self.image, 5)
        return self._spread(strength, self._soil, soil_count), self._spread(strength, self._crop, crop_count)

    @property
    def soil_share(self) -> float:
        return cv2.countNonZero(self._soil) / self._soil.size

    def _spread(self, strength: Any, where: Any, count: int) -> Pixels:
        clear = _at_least(cv2.blur(where, (WINDOW, WINDOW)), 255 * _CLEAR)
        edge = WINDOW // 2 + 1
        columns, rows = (max(side - 2 * edge, 0) // _CELL for side in self.size)
        inner = cv2.copyTo(strength, clear)[edge : edge + rows * _CELL, edge : edge + columns * _CELL]
        cells = inner.reshape(rows, _CELL, columns, _CELL).swapaxes(1, 2).reshape(-1, _CELL * _CELL)
        best = cells.argmax(axis=1)
        good = np.flatnonzero(cells[np.arange(len(cells)), best] > _CORNER)
        # Evenly, not the strongest: those would all be on the machine, or along its shadow.
        good = good[np.linspace(0, len(good) - 1, min(count, len(good))).astype(int)]
        (row, column), (down, across) = np.divmod(good, columns), np.divmod(best[good], _CELL)
        return (np.column_stack([column * _CELL + across, row * _CELL + down]) + edge).astype(np.float32)

    def _likely(self, mask: Mask | None) -> Any:
        if mask is None:
            return np.zeros(self.size[::-1], np.uint8)
        return _at_least(cv2.resize(mask, self.size), _LIKELY)


def _at_least(image: Any, level: Any) -> Any:
    return cv2.compare(image, level, cv2.CMP_GE)


@lru_cache(maxsize=16)
def _taper(rows: int, columns: int) -> Any:
    """Fades the border only: after a long step, what both frames show lies far from their middles."""
    down, across = (np.minimum(np.minimum(np.arange(n), np.arange(n)[::-1]) / 3, 1) for n in (rows, columns))
    return np.outer(down, across).astype(np.float32)
