import ctypes
import gc
import hashlib
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from weed_classifier import Classifier
from weed_core.engines import arithmetic, openvino_engine, torch_engine
from weed_core.engines.choice import Choice
from weed_core.engines.known_answer import KnownAnswer, read_known_answer
from weed_core.engines.openvino_engine import OpenVinoEngine
from weed_core.errors import WeedError
from weed_core.models import ANSWER, MANIFEST, load_manifest
from weed_core.resources import shipped_models
from weed_detector import Detector
from weed_training.answering import drawn_plants
from weed_training.export import int8_graph


class Tiny(nn.Module):
    """Its weights are all large and of one sign, which is what saturates."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(
            nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 16, 1), nn.ReLU(), nn.Conv2d(16, 2, 1)
        )
        for layer in self.layers[::2]:
            nn.init.uniform_(layer.weight, 0.09, 0.1)

    def forward(self, pixels):
        maps = self.layers(pixels.permute(0, 3, 1, 2))
        return maps, maps.mean((1, 2, 3))


@pytest.fixture(scope="module")
def exported():
    return int8_graph(Tiny(), [drawn_plants(32, 32)] * 2)


def with_answer(folder, part, answer):
    shutil.copytree(shipped_models() / "soy" / part, folder / part)
    (folder / part / ANSWER).write_bytes(content := answer.to_bytes())
    manifest = json.loads((folder / part / MANIFEST).read_text())
    manifest["sha256"][ANSWER] = hashlib.sha256(content).hexdigest()
    (folder / part / MANIFEST).write_text(json.dumps(manifest))
    return folder


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_a_classifier_with_a_planted_wrong_answer_is_refused_at_load(tmp_path, device):
    right = read_known_answer("soy", load_manifest("soy", "classifier"))
    model = with_answer(tmp_path, "classifier", right._replace(outputs=[right.outputs[0] + 0.3]))
    with pytest.raises(WeedError, match=r"does not give the answer that was stored.* was off by 0\.[23]"):
        Classifier(model, device)


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_a_detector_with_a_planted_wrong_answer_is_refused_at_load(tmp_path, device):
    wrong = KnownAnswer(drawn_plants(32, 32), [np.zeros((1, 3), np.float32)], [0.1])
    with pytest.raises(WeedError, match="does not give the answer that was stored"):
        Detector(with_answer(tmp_path, "detector", wrong), device)


@pytest.mark.parametrize("spoil", [lambda x: x * 2e5, lambda x: x * np.nan, lambda x: x[:, :1], lambda x: x * 0.9])
def test_wrong_integer_kernels_are_passed_over(exported, monkeypatch, spoil):
    call = OpenVinoEngine.__call__

    def faulty(engine, pixels):
        maps, mean = call(engine, pixels)
        return [spoil(maps) if engine.arithmetic.integer_kernels else maps, mean]

    monkeypatch.setattr(arithmetic, "_on_x86", lambda: True)
    monkeypatch.setattr(OpenVinoEngine, "__call__", faulty)
    engine = OpenVinoEngine(exported.graph, "as asked", answer=exported.answer)
    assert engine.arithmetic == arithmetic.LITERAL and "INT8 was off by" in engine.description


def test_a_compiled_graph_is_kept_and_a_spoilt_or_wrong_one_is_replaced(exported, monkeypatch, tmp_path):
    def load(network):
        engine = OpenVinoEngine(network.graph, "", answer=network.answer)
        assert engine.arithmetic == arithmetic.fastest_first(engine._core)[0]
        return "compiled" if "_model" in vars(engine) else "from the cache"

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert [load(exported), load(exported)] == ["compiled", "from the cache"]
    (file,) = openvino_engine.COMPILED.folder.iterdir()
    right, other = file.read_bytes(), Tiny().requires_grad_(False)
    other.layers[0].weight *= 2
    assert load(int8_graph(other, [drawn_plants(32, 32)] * 2)) == "compiled"
    another_networks = max(openvino_engine.COMPILED.folder.iterdir(), key=os.path.getmtime).read_bytes()
    for content in (b"", right[:-100], right[:-1] + bytes([right[-1] ^ 1]), another_networks):
        file.write_bytes(content)
        assert [load(exported), load(exported)] == ["compiled", "from the cache"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))  # where nothing can be written
    assert load(exported) == "compiled"


def test_an_arithmetic_that_does_not_compile_is_passed_over(exported, monkeypatch):
    ways = [arithmetic.Arithmetic("unheard of", floats="f3"), arithmetic.FLOAT32]
    monkeypatch.setattr(openvino_engine, "fastest_first", lambda core: ways)
    assert OpenVinoEngine(exported.graph, "", answer=exported.answer).arithmetic == arithmetic.FLOAT32


def test_engines_that_come_and_go_leave_the_signal_stack_alone(exported):
    def signal_stack():
        ctypes.CDLL(None).sigaltstack(None, stack := (ctypes.c_size_t * 3)())
        return stack[0]

    first = OpenVinoEngine(exported.graph, "", answer=exported.answer)
    before = signal_stack()
    second = OpenVinoEngine(exported.graph, "", answer=exported.answer)
    del first
    gc.collect()
    assert signal_stack() == before and exported.answer.fault(second(exported.answer.picture[None])) is None


def test_arm_runs_in_float_and_a_model_with_no_answer_runs_literally(exported, monkeypatch):
    monkeypatch.setattr(arithmetic.platform, "machine", lambda: "aarch64")
    assert not OpenVinoEngine(exported.graph, "", answer=exported.answer).arithmetic.rounds_activations
    assert OpenVinoEngine(exported.graph, "").arithmetic == arithmetic.LITERAL


def test_fp16_that_overflows_gives_way_to_float32_with_the_exact_weights(monkeypatch):
    network, picture = Tiny().requires_grad_(False), drawn_plants(32, 32)
    network.layers[0].weight *= 1000
    outputs = [output.numpy() for output in network(torch.tensor(picture[None]).float())]
    answer = KnownAnswer(picture, outputs, [1e-6 * output.max() for output in outputs])
    monkeypatch.setitem(torch_engine.FASTEST_FIRST, "torch-cpu", ("FP16", "float32"))
    engine = torch_engine.TorchEngine(network, Choice("torch-cpu", "as asked"), answer=answer)
    assert engine.description.startswith("PyTorch float32 on the CPU (as asked; FP16 was off by")


@pytest.mark.skipif(not arithmetic._on_x86(), reason="only x86 saturates")
def test_without_vnni_a_new_graph_is_right_in_int8_and_one_with_no_answer_avoids_it(exported, tmp_path):
    (tmp_path / "graph").write_bytes(exported.graph)
    np.save(tmp_path / "picture", exported.answer.picture[None])
    script = (
        "import numpy, pathlib\n"
        "from weed_core.engines import arithmetic, openvino_engine\n"
        "engine = openvino_engine.OpenVinoEngine(pathlib.Path('graph').read_bytes(), '', arithmetic=arithmetic.INT8)\n"
        "numpy.savez('outputs', *engine(numpy.load('picture.npy')))\n"
        "print(arithmetic.known_to_be_right())"
    )
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert exported.answer.fault(list(np.load(tmp_path / "outputs.npz").values())) is None
    assert said.strip() == str(arithmetic.LITERAL)
