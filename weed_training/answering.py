"""The known answer that is stored with a model: a drawn picture, the float network's outputs, and their tolerances."""

from __future__ import annotations

import cv2
import numpy as np
import torch
from torch import nn

from weed_core.engines.arithmetic import LITERAL
from weed_core.engines.known_answer import KnownAnswer, Outputs, distance
from weed_core.engines.openvino_engine import OpenVinoEngine
from weed_core.errors import WeedError
from weed_core.images import Bgr

SOIL, LEAF = (70, 95, 125), (60, 150, 80)
LEAVES = 24
TRIALS = 8
# An engine may be off by this many times the worst that quantising cost in the trials, plus a share of the output.
MARGIN = 1.5
SHARE_OF_OUTPUT = 0.01
LEAST_TOLERANCE = 1e-3


def drawn_plants(height: int, width: int) -> Bgr:
    """Drawn, so that no model folder gives away a picture that it was trained on."""
    rng = np.random.default_rng(0)
    picture = np.full((height, width, 3), SOIL, np.float32)
    for _ in range(LEAVES):
        centre, axes = rng.uniform(0, (width, height)), rng.uniform(0.05, 0.25, 2) * min(width, height)
        cv2.ellipse(picture, (centre.tolist(), axes.tolist(), rng.uniform(0, 180)), rng.normal(LEAF, 12).tolist(), -1)
    for grain in (2, 8, 32):
        shade = rng.normal(1, 0.1, (height // grain + 1, width // grain + 1))
        picture *= cv2.resize(shade, (width, height))[..., None]
    return np.asarray(picture.clip(0, 255), np.uint8)


@torch.no_grad()
def known_answer(network: nn.Module, graph: bytes, height: int, width: int) -> KnownAnswer:
    def in_float(picture: Bgr) -> Outputs:
        return [output.numpy() for output in network(torch.from_numpy(picture[None]).float())]

    picture, rng = drawn_plants(height, width), np.random.default_rng(0)
    outputs = in_float(picture)
    if not all(np.isfinite(output).all() for output in outputs):
        raise WeedError("the trained network's outputs are not finite, so it was not exported")
    # Each processor rounds a little differently, and the layers magnify that just as they do a faint noise.
    noisy = [(picture + rng.integers(-1, 2, picture.shape)).clip(0, 255).astype(np.uint8) for _ in range(TRIALS - 1)]
    quantised = OpenVinoEngine(graph, "export", torch.get_num_threads(), arithmetic=LITERAL)
    errors = [list(map(distance, quantised(trial[None]), in_float(trial))) for trial in (picture, *noisy)]
    sizes = np.array([distance(np.zeros_like(output), output) for output in outputs])
    tolerances = MARGIN * np.max(errors, axis=0) + SHARE_OF_OUTPUT * sizes + LEAST_TOLERANCE
    return KnownAnswer(picture, outputs, tolerances.tolist())
