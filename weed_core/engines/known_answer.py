"""What a network answered to one picture when it was exported, which an engine must repeat before it is trusted."""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from weed_core.errors import WeedError
from weed_core.images import Bgr
from weed_core.manifest import ClassifierManifest, DetectorManifest
from weed_core.models import ANSWER, read_model_file

Outputs = Sequence[NDArray[np.float32]]
Way = TypeVar("Way")


def distance(given: NDArray[np.float32], right: NDArray[np.float32]) -> float:
    """The root mean square of the difference. `given` may be a batch of answers to the same picture."""
    if given.shape[1:] != right.shape[1:]:
        return math.inf
    return float(np.sqrt(np.mean(np.square(given.astype(np.float64) - right))))


class KnownAnswer(NamedTuple):
    """The float network's outputs for a batch of just `picture`, and the greatest `distance` allowed from each."""

    picture: Bgr
    outputs: Outputs
    tolerances: Sequence[float]

    def fault(self, given: Outputs) -> str | None:
        if len(given) != len(self.outputs):
            return f"gave {len(given)} outputs for {len(self.outputs)}"
        for number, (output, right, tolerance) in enumerate(zip(given, self.outputs, self.tolerances, strict=True)):
            if not (error := distance(output, right)) <= tolerance:  # so that NaN fails too
                return f"was off by {error:.3g} in output {number}, where {tolerance:.3g} is allowed"
        return None

    def try_in_turn(self, ways: Iterable[Way], run: Callable[[Way], Outputs]) -> list[str]:
        """Run the network in each way until one gives this answer. Returns what was wrong with those before it."""
        faults: list[str] = []
        for way in ways:
            try:
                fault = self.fault(run(way))
            except RuntimeError as error:
                fault = f"failed: {' '.join(str(error).split())[-200:]}"
            if fault is None:
                return faults
            faults.append(f"{way} {fault}")
        raise WeedError(f"this computer does not give the answer that was stored with the model: {'; '.join(faults)}")

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, *self.outputs, picture=self.picture, tolerances=self.tolerances)
        return file.getvalue()


def read_known_answer(model: str | Path, manifest: DetectorManifest | ClassifierManifest) -> KnownAnswer | None:
    """None for a model that stores no answer."""
    if ANSWER not in manifest.sha256:
        return None
    try:
        with np.load(io.BytesIO(read_model_file(model, manifest, ANSWER))) as arrays:
            tolerances = arrays["tolerances"].tolist()
            return KnownAnswer(arrays["picture"], [arrays[f"arr_{n}"] for n in range(len(tolerances))], tolerances)
    except (BadZipFile, KeyError, ValueError) as error:
        raise WeedError(f"the {ANSWER} of model '{model}' cannot be read: {error}") from error
