"""What only runs with a GPU, or with a Jetson's PyTorch, brought about on the CPU."""

import ctypes
import os
import sys

import numpy as np
import pytest
import torch
from torch import nn

from weed_core.engines.choice import choose_device, cuda_obstacle
from weed_core.errors import WeedError
from weed_training import image_cache, loop
from weed_training.recipe import Recipe

CPU = torch.device("cpu")
RECIPE = Recipe(epochs=1, batch=2, rate=0.01)


class Sums:
    """Learns to add three numbers."""

    examples, fingerprint, metric = 120, "", "closeness"

    def __init__(self, overflows=lambda share_done: False):
        torch.manual_seed(0)
        self.network = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Linear(4, 1))
        self._overflows = overflows

    def batch(self, size, rng):
        return (torch.tensor(rng.normal(size=(8 * size, 3)), dtype=torch.float32),)

    def loss(self, network, batch, share_done):
        (numbers,) = batch
        answers = network(numbers * (1e6 if self._overflows(share_done) else 1))
        return (answers.float() - numbers.sum(1, keepdim=True)).square().mean()

    def validate(self, network, device):
        return 1 / (1 + self.loss(network, self.batch(8, np.random.default_rng(0)), -1).item())


@pytest.fixture
def fp16(monkeypatch):
    monkeypatch.setattr(loop, "mixed_precision", lambda network, device: torch.autocast("cpu", torch.float16))


def test_an_fp16_overflow_leaves_the_batch_norms_sound(fp16, tmp_path):
    task, recipe = Sums(lambda share_done: 0.2 < share_done < 0.7), RECIPE.model_copy(update={"rate": 0.1})
    network = loop.train(task, recipe, tmp_path / "checkpoint", CPU)
    assert all(buffer.isfinite().all() for buffer in task.network.buffers()) and task.validate(network, CPU) > 0.8


def test_a_network_that_always_overflows_stops_the_run(fp16, tmp_path):
    with pytest.raises(WeedError, match="diverged at step 49"):
        loop.train(Sums(lambda share_done: True), RECIPE, tmp_path / "checkpoint", CPU)


def test_training_needs_no_distributed_support_and_names_its_metric(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(loop, "distributed", type("Absent", (), {"is_available": lambda: False}))
    with caplog.at_level("INFO", "weed_training"), loop.training_device("cpu") as device:
        loop.train(Sums(), RECIPE, tmp_path / "checkpoint", device)
    assert "validation closeness 0." in caplog.text
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(WeedError, match="without distributed support"), loop.training_device("cpu"):
        pass


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*use of fork")
def test_loader_workers_read_the_one_cache_that_was_filled_before_them(monkeypatch):
    monkeypatch.setattr(image_cache, "read_image", lambda path: np.full(10, os.getpid()))
    task, cache = Sums(), image_cache.ImageCache(range(20), budget_bytes=400)
    task.batch = lambda size, rng: (torch.tensor([cache[path][0] == os.getpid() for path in range(20)]),)
    monkeypatch.setattr(loop, "loader_workers", lambda device: 2)
    assert next(loop._batches(task, RECIPE, 0, CPU))[0].tolist() == [False] * 5 + [True] * 15


def test_auto_takes_the_cpu_every_time_when_torchvision_does_not_match_torch(monkeypatch, tmp_path, request):
    (tmp_path / "torchvision.py").write_text("raise AttributeError('partially initialized module')")
    monkeypatch.syspath_prepend(tmp_path)
    for name in [name for name in sys.modules if name.partition(".")[0] == "torchvision"]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(ctypes, "CDLL", lambda name: None)
    cuda_obstacle.cache_clear()
    request.addfinalizer(cuda_obstacle.cache_clear)
    for _ in range(2):
        device, reason = choose_device("auto")
        assert device == "cpu" and "do torch and torchvision match" in reason
