"""What release 0.1.0 stored opens whole.

`released/` has its models' manifests, and a checkpoint that it wrote two thirds through the command below. Each
tensor of that was then filled with one number, so that the file is small.
"""

import json
import lzma
import shutil
from pathlib import Path

import pytest
import torch
from label_sets import draw_frames, weedctl, write_coco
from safetensors.torch import load_file

from weed_classifier import Classifier
from weed_core.models import GRAPH, MANIFEST, WEIGHTS, load_manifest
from weed_core.resources import shipped_models
from weed_detector import Detector
from weed_tools.demo.field import GeneratedField
from weed_training import loop

RELEASED = Path(__file__).with_name("released")


def released_folder(folder, model, part, files=()):
    (folder / part).mkdir()
    shutil.copy(RELEASED / f"{model}.{part}.json", folder / part / MANIFEST)
    for name in files:
        (folder / part / name).symlink_to(shipped_models() / model / part / name)
    return folder


def holds(whole, part):
    return all(holds(whole[key], value) for key, value in part.items()) if isinstance(part, dict) else whole == part


@pytest.mark.parametrize(("model", "part"), [("soy", "classifier"), ("soy", "detector"), ("soy-paper", "detector")])
def test_a_manifest_keeps_every_field(tmp_path, model, part):
    manifest = load_manifest(released_folder(tmp_path, model, part), part)
    assert holds(manifest.model_dump(mode="json"), json.loads((tmp_path / part / MANIFEST).read_text()))


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
def test_a_detector_finds_plants_and_gives_its_crop_mask(tmp_path, device):
    model = released_folder(tmp_path, "soy-paper", "detector", [GRAPH, WEIGHTS])
    found = Detector(model, device)(GeneratedField(length=2).strip.view(1.0))
    assert set(found.labels) == {"crop", "weed"} and found.crop_mask.shape == (36, 64) and found.crop_mask.max() > 200


def test_a_classifiers_weights_give_what_they_gave(tmp_path):
    picture = draw_frames(1)[0][0]
    released = Classifier(released_folder(tmp_path, "soy", "classifier", [WEIGHTS]), "torch-cpu")(picture)
    assert released.probabilities == pytest.approx(Classifier("soy", "cpu")(picture).probabilities, abs=0.1)


def test_the_same_command_resumes_from_every_tensor_of_a_checkpoint(tmp_path, monkeypatch):
    checkpoint = tmp_path / "m.detector-training" / "detector.safetensors"
    checkpoint.parent.mkdir()
    checkpoint.write_bytes(lzma.decompress((RELEASED / "detector.safetensors.xz").read_bytes()))
    stored, restore, steps = load_file(checkpoint), loop.RunState.restore, []

    def restore_and_write_back(state, path):
        assert state.settings["outlines"] == "none"  # or a run on bare boxes would grow a mask head
        restore(state, path)
        state.save(tmp_path / "restored")
        steps.append(state.progress.step)

    def stop_before_export(task, state, *rest):
        raise InterruptedError(state.progress.step)

    monkeypatch.setattr(loop.RunState, "restore", restore_and_write_back)
    monkeypatch.setattr(loop, "_validate", stop_before_export)
    data = write_coco(tmp_path / "data", draw_frames(10), polygons=True)
    settings = ["--crop", "beet", "--device", "cpu", "--set", "pretrained=false", "--set", "input_size=96,64"]
    with pytest.raises(InterruptedError) as last:
        weedctl("train", "detector", data, "--out", tmp_path / "m", "--epochs", 3, *settings)
    assert [*steps, *last.value.args] == [2, 3]
    torch.testing.assert_close(load_file(tmp_path / "restored"), stored, rtol=0, atol=0)
