"""The whole state of a training run in one safetensors file."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from weed_core.errors import WeedError

FORMAT_VERSION = "1"


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    share: float = 0.0
    validations: int = 0
    best_validation: int = 0
    best_score: float = -1.0


def _agrees(stored: object, present: object) -> bool:
    """A setting that the checkpoint does not name cannot disagree."""
    if isinstance(stored, dict) and isinstance(present, dict):
        return all(present.get(name) == value for name, value in stored.items())
    return stored == present


def stored_settings(path: Path) -> dict[str, Any]:
    """Empty where there is no checkpoint, or one that `restore` will refuse."""
    with suppress(OSError, SafetensorError, KeyError), safe_open(path, "pt") as file:
        return dict(json.loads((file.metadata() or {})["settings"]))
    return {}


@dataclass
class RunState:
    """`networks` holds the trained, the averaged and the best weights; `settings` names the run."""

    networks: nn.ModuleDict
    optimiser: torch.optim.Optimizer
    settings: dict[str, object]
    progress: Progress

    def save(self, path: Path) -> None:
        tensors = {f"networks/{name}": tensor for name, tensor in self.networks.state_dict().items()}
        for index, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": tensor for name, tensor in moments.items()}
        metadata = {
            "format_version": FORMAT_VERSION,
            "settings": json.dumps(self.settings),
            "progress": json.dumps(asdict(self.progress)),
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, draft, metadata)
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)

    def restore(self, path: Path) -> None:
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                tensors = {tuple(name.split("/")): file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except SafetensorError as error:
            raise WeedError(f"the checkpoint {path} is corrupt ({error}); delete it to start afresh") from error
        if metadata.get("format_version") != FORMAT_VERSION:
            raise WeedError(f"the checkpoint {path} has format {metadata.get('format_version')}; upgrade to read it")
        stored = json.loads(metadata["settings"])
        if changed := sorted(name for name, value in stored.items() if not _agrees(value, self.settings.get(name))):
            raise WeedError(
                f"the checkpoint {path} is of a run with other {', '.join(changed)}; "
                "repeat that run's command to resume it, or delete the file to start afresh"
            )
        self.networks.load_state_dict({key[1]: tensor for key, tensor in tensors.items() if key[0] == "networks"})
        moments: dict[int, dict[str, Tensor]] = {}
        parameters = [parameter for group in self.optimiser.param_groups for parameter in group["params"]]
        for key, tensor in tensors.items():
            if key[0] == "optimiser":
                # Fused optimisers pair a moment with its parameter by memory order, so the layouts must match.
                laid_out = torch.empty_like(parameters[int(key[1])]).copy_(tensor) if tensor.ndim else tensor
                moments.setdefault(int(key[1]), {})[key[2]] = laid_out
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        self.progress = Progress(**json.loads(metadata["progress"]))
