"""Decoded training pictures, within a fixed amount of memory."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from weed_core.images import Bgr, read_image

BUDGET_BYTES = 600_000_000


class ImageCache:
    """Keeps those of `paths` that fit. It is filled at once, so that a loader's forked workers share its pages."""

    def __init__(self, paths: Iterable[Path], budget_bytes: int = BUDGET_BYTES) -> None:
        self._images: dict[Path, Bgr] = {}
        for path in dict.fromkeys(paths):
            image = read_image(path)
            if (budget_bytes := budget_bytes - image.nbytes) < 0:
                break
            self._images[path] = image

    def __getitem__(self, path: Path) -> Bgr:
        return self._images[path] if path in self._images else read_image(path)
