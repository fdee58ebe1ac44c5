"""Decoded training pictures, within a fixed amount of memory."""

from __future__ import annotations

from collections import OrderedDict
from pathlib import Path

from torch.utils.data import get_worker_info

from weed_core.images import Bgr, read_image

BUDGET_BYTES = 600_000_000


class ImageCache:
    """Keeps the pictures read last, so that memory does not grow with the set. A loader's workers share the budget."""

    def __init__(self, budget_bytes: int = BUDGET_BYTES) -> None:
        self._images: OrderedDict[Path, Bgr] = OrderedDict()
        self._budget_bytes, self._held_bytes = budget_bytes, 0

    def __getitem__(self, path: Path) -> Bgr:
        if path in self._images:
            self._images.move_to_end(path)
            return self._images[path]
        image = self._images[path] = read_image(path)
        self._held_bytes += image.nbytes
        worker = get_worker_info()
        while self._held_bytes > self._budget_bytes // (worker.num_workers if worker else 1):
            self._held_bytes -= self._images.popitem(last=False)[1].nbytes
        return image
