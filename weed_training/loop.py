"""The one training loop: schedule, weight averaging, validation, resuming, mixed precision and torchrun."""

from __future__ import annotations

import copy
import itertools
import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset

from weed_core.engines.choice import choose_device
from weed_core.errors import WeedError
from weed_training.checkpoint import Progress, RunState
from weed_training.norm_statistics import NormStatistics
from weed_training.precision import mixed_precision
from weed_training.recipe import Recipe

log = logging.getLogger(__name__)

WARM_UP_SHARE = 0.03
FINAL_RATE_SHARE = 0.02
MAX_VALIDATIONS = 20
CHECKPOINT_SECONDS = 30.0
MAX_GRADIENT_NORM = 10.0
MAX_OVERFLOWS_IN_A_ROW = 50
MAX_LOADER_WORKERS = 16

Batch = tuple[Tensor, ...]


class Task(Protocol):
    """What differs between the detector and the classifier."""

    network: nn.Module
    examples: int
    fingerprint: str
    metric: str  # what `validate` measures

    def batch(self, size: int, rng: np.random.Generator) -> Batch: ...

    def loss(self, network: nn.Module, batch: Batch, share_done: float) -> Tensor: ...

    def validate(self, network: nn.Module, device: torch.device) -> float:
        """A score on the validation split; higher is better."""


class SeededBatches(Dataset[Batch]):
    """Each batch depends on its step alone, so a resumed run sees what the killed one would have."""

    def __init__(self, task: Task, recipe: Recipe) -> None:
        self.make, self.size, self.seed = task.batch, recipe.batch, recipe.seed

    def __getitem__(self, step: int) -> Batch:
        return self.make(self.size, np.random.default_rng([self.seed, rank(), step]))


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def world_size() -> int:
    """More than 1 only under torchrun. Otherwise nothing touches `distributed`, which Jetson builds may lack."""
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def training_device(device: str) -> Iterator[torch.device]:
    """This process's device, joined to the others where torchrun started several."""
    on_gpu = choose_device(device).device == "cuda"
    chosen = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(chosen)
        torch.backends.cudnn.benchmark = True
    if world_size() > 1:
        if not distributed.is_available():
            raise WeedError(
                f"PyTorch {torch.__version__} was built without distributed support; train without torchrun"
            )
        distributed.init_process_group("nccl" if on_gpu else "gloo")
    try:
        yield chosen
    finally:
        if world_size() > 1:
            distributed.destroy_process_group()


def rate_share(share_done: float, cycles: int) -> float:
    """Cosine annealing, restarted `cycles` − 1 times, after a short warm-up."""
    cosine = (1 + math.cos(math.pi * (share_done * cycles % 1))) / 2
    return min(share_done / WARM_UP_SHARE + 0.01, 1) * (FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * cosine)


def make_optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            rate = recipe.rate * (recipe.backbone_rate_share if name.startswith("backbone.") else 1)
            groups.setdefault((rate, recipe.weight_decay * (parameter.ndim > 1)), []).append(parameter)
    settings = [{"params": group, "peak": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(settings, recipe.rate, recipe.momentum)
    adam = torch.optim.AdamW if recipe.optimiser == "adamw" else torch.optim.Adam
    return adam(settings, recipe.rate, (recipe.momentum, 0.999), fused=True)


def _numbers(network: nn.Module) -> list[Tensor]:
    return [value for value in network.state_dict().values() if value.is_floating_point()]


def loader_workers(device: torch.device) -> int:
    """None on the CPU, where the network needs every core."""
    cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return min(max(cores - 1, 0), MAX_LOADER_WORKERS) if device.type == "cuda" else 0


def _start_worker(number: int) -> None:
    # Each worker has one core.
    cv2.setNumThreads(0)


def _batches(task: Task, recipe: Recipe, first_step: int, device: torch.device) -> Iterator[Batch]:
    loader = DataLoader(
        SeededBatches(task, recipe),
        batch_size=None,
        sampler=itertools.count(first_step),
        num_workers=(workers := loader_workers(device)),
        # Forked workers share the decoded pictures. Since Python 3.14 the default would copy them for each.
        multiprocessing_context="fork" if workers else None,
        worker_init_fn=_start_worker,
        pin_memory=device.type == "cuda",
    )
    return (tuple(tensor.to(device, non_blocking=True) for tensor in batch) for batch in loader)


def agreed(value: float, device: torch.device) -> float:
    """The first process's value: clocks and scores differ between processes, their decisions must not."""
    if world_size() == 1:
        return value
    shared = torch.tensor(value, dtype=torch.float64, device=device)
    distributed.broadcast(shared, 0)
    return shared.item()


def _validate(task: Task, state: RunState, device: torch.device, loss: float) -> None:
    progress = state.progress
    with torch.no_grad():
        score = agreed(task.validate(state.networks["averaged"], device) if rank() == 0 else 0, device)
    progress.validations += 1
    if score >= progress.best_score:
        progress.best_score, progress.best_validation = score, progress.validations
        state.networks["best"].load_state_dict(state.networks["averaged"].state_dict())
    minutes_left = progress.seconds * (1 - progress.share) / progress.share / 60
    log.info(
        f"{progress.share:4.0%}  step {progress.step}  loss {loss:.3f}  "
        f"validation {task.metric} {score:.3f} (best {progress.best_score:.3f})  {minutes_left:.1f} min left"
    )


def train(
    task: Task, recipe: Recipe, checkpoint: Path, device: torch.device, watch: Callable[[float], None] = lambda _: None
) -> nn.Module:
    """Train, or go on from the checkpoint, and return the weights that validated best. `watch` hears the share done."""
    processes = world_size()
    network = task.network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    networks = nn.ModuleDict({"trained": network})
    networks.update({name: copy.deepcopy(network).eval() for name in ("averaged", "best")})
    settings = recipe.model_dump(mode="json") | {"labels": task.fingerprint}
    state = RunState(networks, make_optimiser(network, recipe), settings, Progress())
    if checkpoint.exists():
        state.restore(checkpoint)
        log.info(f"resuming {checkpoint} at step {state.progress.step}, {state.progress.share:.0%} done")
    autocast = mixed_precision(network, device)
    statistics, overflows = NormStatistics(network), 0
    if processes > 1:
        network = nn.parallel.DistributedDataParallel(network, find_unused_parameters=True)

    progress = state.progress
    steps_per_epoch = task.examples / (recipe.batch * processes)
    validations = min(MAX_VALIDATIONS, math.ceil(recipe.minutes or recipe.epochs))
    scaler = torch.amp.GradScaler(device.type, enabled=autocast.fast_dtype == torch.float16)
    batches = _batches(task, recipe, progress.step, device)
    started, saved_at = time.monotonic() - progress.seconds, progress.seconds
    losses: list[Tensor] = []
    averaged, trained = _numbers(networks["averaged"]), _numbers(networks["trained"])
    while progress.share < 1 and progress.validations - progress.best_validation < (recipe.patience or math.inf):
        for group in state.optimiser.param_groups:
            group["lr"] = group["peak"] * rate_share(progress.share, recipe.cosine_cycles)
        with autocast:
            loss = task.loss(network, next(batches), progress.share)
        state.optimiser.zero_grad()
        scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        scaler.unscale_(state.optimiser)
        norm = nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM, foreach=True)
        overflows = overflows + 1 if statistics.undo_overflow() or not loss.isfinite() else 0
        # Before the step, which would spoil the weights and then the checkpoint. The scaler skips such steps itself.
        if overflows >= MAX_OVERFLOWS_IN_A_ROW or not (scaler.is_enabled() or (loss + norm).isfinite()):
            raise WeedError(f"training diverged at step {progress.step}; try a lower rate than {recipe.rate}")
        scaler.step(state.optimiser)
        scaler.update()
        # It halves at every overflow, even one of the forward pass, and would take thousands of steps to grow back.
        if scaler.get_scale() < 1:
            scaler.update(1.0)
        losses.append(loss.detach())
        progress.step += 1
        # The average spans about the last tenth of the steps so far.
        torch._foreach_lerp_(averaged, trained, 10 / (progress.step + 9) if recipe.average_weights else 1)

        progress.seconds = agreed(time.monotonic() - started, device)
        done = (
            progress.seconds / 60 / recipe.minutes
            if recipe.minutes
            else progress.step / steps_per_epoch / recipe.epochs
        )
        progress.share = min(done, 1)
        watch(progress.share)
        if validating := progress.share >= min((progress.validations + 1) / validations, 1):
            _validate(task, state, device, torch.stack(losses).nanmean().item())
            losses.clear()
        if rank() == 0 and (validating or progress.seconds - saved_at > CHECKPOINT_SECONDS):
            state.save(checkpoint)
            saved_at = progress.seconds
    return networks["best"].cpu()
