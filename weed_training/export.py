"""From a trained network to the files of a model folder."""

from __future__ import annotations

import copy
import hashlib
import io
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from safetensors.torch import save
from torch import nn

from weed_core import telemetry
from weed_core.engines.known_answer import KnownAnswer
from weed_core.engines.torch_engine import fold_batch_norms
from weed_core.images import Bgr
from weed_core.manifest import Manifest
from weed_core.models import ANSWER, GRAPH, MANIFEST, WEIGHTS
from weed_training.answering import known_answer

AnyManifest = TypeVar("AnyManifest", bound=Manifest)
ONNX_OPSET = 17


class Exported(NamedTuple):
    graph: bytes
    answer: KnownAnswer


def half_weights(network: nn.Module) -> bytes:
    """Kernels in FP16; the few batch-norm values stay in float32, because variances overflow FP16."""
    state = network.state_dict()
    return save({name: (value.half() if value.ndim > 1 else value).contiguous() for name, value in state.items()})


def int8_graph(deployed: nn.Module, pictures: Sequence[Bgr], float_layers: Sequence[str] = ()) -> Exported:
    """Quantise after training, with ranges from `pictures`. `float_layers` are patterns of layers to leave alone.

    The known answer is for a picture the size of the first, which should be the size that the network runs at.
    """
    telemetry.switch_off()
    import nncf
    import onnx

    nncf.set_log_level(logging.ERROR)
    network, exported = fold_batch_norms(copy.deepcopy(deployed)), io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but many times faster and gives the plainer graph.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (torch.from_numpy(pictures[0][None]).float(),),
            exported,  # type: ignore[arg-type]
            input_names=["bgr"],
            dynamic_axes={"bgr": {0: "batch", 1: "height", 2: "width"}},
            opset_version=ONNX_OPSET,
            dynamo=False,
        )
    # The last NNCF for Python 3.10 has only the older name.
    scope = getattr(nncf, "Scope", None) or nncf.IgnoredScope
    quantised = nncf.quantize(
        onnx.load_from_string(exported.getvalue()),
        nncf.Dataset(pictures, lambda picture: {"bgr": picture[None].astype(np.float32)}),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(pictures),
        ignored_scope=scope(patterns=list(float_layers), validate=False),
        # Weights of seven bits cannot saturate the 16-bit sums of an x86 without VNNI.
        advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=nncf.OverflowFix.ENABLE),
    )
    graph = bytes(quantised.SerializeToString())
    return Exported(graph, known_answer(network, graph, *pictures[0].shape[:2]))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def write_part(folder: Path, manifest: AnyManifest, weights: bytes, exported: Exported) -> AnyManifest:
    """Write one part of a model, and return its manifest with the checksums."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {WEIGHTS: weights, GRAPH: exported.graph, ANSWER: exported.answer.to_bytes()}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = manifest.model_copy(update={"sha256": checksums})
    write_manifest(folder, manifest)
    return manifest
