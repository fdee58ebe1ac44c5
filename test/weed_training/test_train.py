import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from label_sets import draw_frames, weedctl, write_coco, write_yolo
from waiting import eventually

from weed_classifier import Classifier
from weed_core.errors import WeedError
from weed_core.manifest import DetectorArchitecture, Provenance
from weed_core.models import load_manifest
from weed_detector import Detector
from weed_training.detector.run import detector_task
from weed_training.job import TrainingJob
from weed_training.labels.reader import read_labels, with_validation
from weed_training.loop import train
from weed_training.recipe import ClassifierRecipe, DetectorRecipe, make_recipe, starting_fields

SMALL = ["--crop", "beet", "--device", "cpu", "--set", "pretrained=false"]
DETECTOR = [*SMALL, "--set", "freeze_early_layers=false", "--set", "input_size=96,64", "--set", "backbone_rate_share=1"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_coco(tmp_path_factory.mktemp("data"), draw_frames(40), polygons=True)


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    """Trained by two torchrun processes, which are killed partway and started again."""
    out = tmp_path_factory.mktemp("models") / "beet"
    command = [sys.executable, "-m", "weed_tools.cli", "train", "detector", data, "--out", out, "--epochs", "90"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [*torchrun, f"--master-port={20000 + os.getpid() % 10000}", "--no-python", *command, *DETECTOR]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as first:
        try:
            eventually(out.with_name("beet.detector-training").joinpath("detector.safetensors").exists, timeout=300)
        finally:
            for worker in Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text().split():
                os.kill(int(worker), 9)
            first.kill()
    assert not out.exists()
    second = subprocess.run(command, capture_output=True, text=True, timeout=500)
    assert second.returncode == 0, second.stderr
    assert "resuming" in second.stderr
    return out


def test_labels_become_a_detector_that_finds_the_plants(model, tmp_path):
    assert [path.name for path in model.parent.iterdir()] == ["beet"]
    assert Detector(model, "cpu")(draw_frames(1)[0][0]).weed_mask.shape == (16, 24)
    unseen = write_yolo(tmp_path / "unseen", draw_frames(10, seed=1))
    weedctl("eval", model, unseen, "--out", tmp_path, "--json", tmp_path / "scores.json")
    scores = json.loads((tmp_path / "scores.json").read_text())["detector"]
    assert scores["mAP50"] > 0.7 and scores["weeds hit"] > 0.8 and scores["crop wet"] < 0.02
    assert scores["verdict"] == load_manifest(model, "detector").verdict == "fit"
    assert "Attention heat maps" in (tmp_path / "detector-report.html").read_text()


def test_a_starved_model_is_judged_unfit(data, tmp_path):
    printed = weedctl("train", "detector", data, "--out", tmp_path / "m", *DETECTOR, "--epochs", 0.1, "--width", 0.4)
    assert load_manifest(tmp_path / "m", "detector").verdict == "unfit" and "Unfit to spray" in printed


def test_an_existing_model_is_not_overwritten_unasked(model, data):
    with pytest.raises(WeedError, match="--overwrite"):
        weedctl("train", "detector", data, "--out", model, *DETECTOR)


def test_a_classifier_for_another_crop_is_not_put_beside_a_detector(model, data):
    with pytest.raises(WeedError, match="holds a detector for beet"):
        weedctl("train", "classifier", data, "--out", model, "--crop", "thistle")


def test_labels_become_a_classifier_that_names_the_plants(data, tmp_path):
    small = [*SMALL, "--set", "input_size=32,32", "--set", "batch=16", "--epochs", 8]
    weedctl("train", "classifier", data, "--out", tmp_path / "m", *small)
    classifier = Classifier(tmp_path / "m", "cpu")
    for picture, plants in draw_frames(5, seed=1):
        assert classifier(picture, [box for _, *box in plants]).probabilities.argmax(1).tolist() == [0, 1]
    assert "path 8" in (tmp_path / "m" / "classifier-report.html").read_text()


def test_the_papers_recipe_trains_and_exports_a_classifier(data, tmp_path):
    small = [*SMALL, "--set", "input_size=32,32", "--set", "batch=8", "--epochs", 0.2]
    weedctl("train", "classifier", data, "--out", tmp_path / "m", "--recipe", "paper", *small)
    assert Classifier(tmp_path / "m", "cpu")(draw_frames(1)[0][0]).probabilities.shape == (1, 2)


def small_task(folder, recipe, crop="beet"):
    labels = with_validation(read_labels(write_yolo(folder, draw_frames(10))))
    return detector_task(
        TrainingJob("detector", labels, crop, ("beet",), Provenance(data="discs"), folder / "m"), recipe
    )


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path):
    recipe, cpu = DetectorRecipe(epochs=3, batch=4, pretrained=False, input_size=(96, 64)), torch.device("cpu")
    unbroken = train(small_task(tmp_path, recipe), recipe, tmp_path / "unbroken", cpu)
    interrupted = small_task(tmp_path, recipe)
    usual_loss = interrupted.loss

    def interrupt_halfway(network, batch, share_done):
        if share_done >= 0.5:
            raise KeyboardInterrupt
        return usual_loss(network, batch, share_done)

    interrupted.loss = interrupt_halfway
    with pytest.raises(KeyboardInterrupt):
        train(interrupted, recipe, tmp_path / "broken", cpu)
    with pytest.raises(WeedError, match="other rate"):
        train(small_task(tmp_path, recipe), recipe.model_copy(update={"rate": 0.1}), tmp_path / "broken", cpu)
    resumed = train(small_task(tmp_path, recipe), recipe, tmp_path / "broken", cpu)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict())


def test_a_broken_gradient_stops_the_run_before_it_reaches_the_checkpoint(tmp_path):
    recipe = DetectorRecipe(epochs=0.1, batch=4, pretrained=False, input_size=(96, 64))
    task = small_task(tmp_path, recipe)
    task.network.heads[0][1].bias.register_hook(lambda gradient: gradient * torch.nan)
    with pytest.raises(WeedError, match="diverged at step 0"):
        train(task, recipe, tmp_path / "checkpoint", torch.device("cpu"))
    assert not (tmp_path / "checkpoint").exists()


def test_boxes_alone_give_a_model_without_a_mask_even_from_one_that_has_it(tmp_path):
    task = small_task(tmp_path, make_recipe(DetectorRecipe, starting_fields("detector", False, "soy"), []))
    assert not task.manifest.architecture.crop_mask


def test_a_teacher_of_the_same_crop_lends_its_anchors_and_adds_to_the_loss(tmp_path):
    recipe = DetectorRecipe(pretrained=False, input_size=(96, 64), teacher="soy")
    with pytest.raises(WeedError, match="trained for soy, not beet"):
        small_task(tmp_path, recipe)
    task = small_task(tmp_path, recipe, "soy")
    assert task.manifest.anchors == load_manifest("soy", "detector").anchors
    batch = task.batch(2, np.random.default_rng(0))
    taught = task.loss(task.network, batch, 0)
    task._teacher = None
    assert taught > task.loss(task.network, batch, 0)


def test_the_papers_network_can_be_typed_as_settings():
    changes = ["architecture.backbone=large", "architecture.widths=128,256,512", "architecture.block_convs=5"]
    changes += ["architecture.finest_attention=8", "architecture.mask_stride=8"]
    assert make_recipe(DetectorRecipe, {}, changes).architecture == DetectorArchitecture()


def test_recipes_take_changes_and_name_bad_ones():
    paper = make_recipe(DetectorRecipe, starting_fields("detector", True, ""), ["architecture.attention=eca"])
    assert (paper.momentum, paper.architecture.widths, paper.architecture.attention) == (0.937, (128, 256, 512), "eca")
    assert make_recipe(ClassifierRecipe, starting_fields("classifier", True, ""), ["path_rules=own"]).path_rules == (
        "own",
    )
    for change, cause in [("rat=1", "NAME=VALUE"), ("rate=-1", "rate: .*greater than 0"), ("input_size=50,64", "32")]:
        with pytest.raises(WeedError, match=cause):
            make_recipe(DetectorRecipe, {}, [change])


def test_the_help_lists_what_can_be_set():
    said = weedctl("train", "--help")
    assert all(name in said for name in ("weight_decay", "architecture.backbone", "mosaic", "label_smoothing"))
