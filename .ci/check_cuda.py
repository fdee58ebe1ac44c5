"""Checks CUDA from end to end: every shipped model's answers and speed, a short training that is resumed, and teaching.

Needs neither ROS nor OpenVINO, and downloads nothing. Run it with the Python that has PyTorch.
"""

import argparse
import logging
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

sys.path.extend(str(Path(__file__).resolve().parents[1] / place) for place in (".", "bench", "test/support"))

import cv2
import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from label_sets import HEIGHT, WIDTH, draw_frames, write_coco
from same_answers import agrees, demo_picture, shipped_parts
from timing import median_seconds

from weed_core.engines.choice import choose_device
from weed_core.errors import WeedError
from weed_core.manifest import Provenance
from weed_training.classifier.run import classifier_task, fit_classifier
from weed_training.classifier.specimens import specimens_of
from weed_training.detector.run import detector_task
from weed_training.job import TrainingJob
from weed_training.labels.reader import read_sound_labels, with_validation
from weed_training.loop import train, training_device
from weed_training.recipe import ClassifierRecipe, DetectorRecipe
from weed_training.teaching.head import Head, Seen
from weed_training.teaching.teacher import DEFAULT_TEACHER, WEIGHTS, Teacher

TIMED_SECONDS = 1.0
LEAST_DETECTOR_SCORE, LEAST_CLASSIFIER_SCORE = 0.4, 0.9


def verdict(good, text):
    print(f"    {'ok' if good else 'WRONG'}: {text}", flush=True)
    return good


def check_models(device):
    picture = demo_picture()
    frames = [cv2.resize(picture, (1920, 1080))]
    for model, part, run in shipped_parts():
        reference, right = run(model, "torch-cpu", picture)
        loaded, answer = run(model, device, picture)
        print(f"{model} {part}, {loaded.engine.description}")
        yield agrees(answer, right)
        here, on_cpu = (1000 * median_seconds(each, frames, TIMED_SECONDS) for each in (loaded, reference))
        yield verdict(here < on_cpu or device != "cuda", f"a 1080p frame in {here:.1f} ms; on the CPU, {on_cpu:.1f} ms")


def learnt(task, network, device, least):
    with torch.no_grad():
        score = task.validate(network.to(device), device)
    sound = all(value.isfinite().all() for value in network.state_dict().values())
    return verdict(
        sound and score >= least, f"{task.metric} {score:.2f} (at least {least}); all weights finite: {sound}"
    )


def check_detector_training(job, device):
    print("training a detector, with a stop halfway", flush=True)
    recipe = DetectorRecipe(
        epochs=60, input_size=(96, 64), pretrained=False, freeze_early_layers=False, backbone_rate_share=1
    )
    stopped, checkpoint = detector_task(job, recipe), job.workspace / "detector.safetensors"
    usual_loss = stopped.loss

    def stop_halfway(network, batch, share_done):
        if share_done > 0.5:
            raise InterruptedError
        return usual_loss(network, batch, share_done)

    stopped.loss = stop_halfway
    with suppress(InterruptedError):
        train(stopped, recipe, checkpoint, device)
    task = detector_task(job, recipe)
    return learnt(task, train(task, recipe, checkpoint, device), device, LEAST_DETECTOR_SCORE)


def check_classifier_training(job, device):
    print("training a classifier", flush=True)
    recipe = ClassifierRecipe(epochs=8, batch=16, input_size=(32, 32), pretrained=False)
    task = classifier_task(job, recipe, *(specimens_of(job.labels.splits[split]) for split in ("train", "val")))
    return learnt(task, fit_classifier(task, recipe, job.workspace, device)[0], device, LEAST_CLASSIFIER_SCORE)


def check_training(device):
    logging.basicConfig(format="    %(message)s")
    logging.getLogger("weed_training").setLevel(logging.INFO)
    with tempfile.TemporaryDirectory() as folder, training_device(device) as chosen:
        labels = with_validation(read_sound_labels(write_coco(Path(folder, "discs"), draw_frames(40), polygons=True)))
        for part, check in (("detector", check_detector_training), ("classifier", check_classifier_training)):
            yield check(
                TrainingJob(part, labels, "beet", ("beet",), Provenance(data="discs"), Path(folder, "model")), chosen
            )


def check_teaching(device):
    if not try_to_load_from_cache(DEFAULT_TEACHER, WEIGHTS):
        print("teaching is not checked, since `weedctl teach` has not fetched its teacher here")
        return
    print("teaching by clicks", flush=True)
    with training_device(device) as chosen:
        here, on_cpu = Teacher("", chosen), Teacher("", torch.device("cpu"))
    samples, labels, likeness = [], [], []
    for picture, plants in draw_frames(6):
        features, right = (teacher.describe(cv2.resize(picture, (196, 126))) for teacher in (here, on_cpu))
        likeness.append(np.corrcoef(features.ravel(), right.ravel())[0, 1])
        seen = Seen(features, np.ones((1, 1), np.float32))
        middles = [((x1 + x2) / 2 / WIDTH, (y1 + y2) / 2 / HEIGHT) for _, x1, y1, x2, y2 in plants]
        samples += [seen.sample(*place) for place in [*middles, (0.5, 0)]]
        labels += ["crop", "weed", "soil"]
    yield verdict(np.min(likeness) > 0.99, f"its features correlate with the CPU's by {np.min(likeness):.4f}")
    accuracy = Head(samples, labels).accuracy
    yield verdict(accuracy >= 0.9, f"{accuracy:.0%} of held-out clicks come out right")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", choices=("cuda", "torch-cpu"), default="cuda", help="torch-cpu tries the check itself"
    )
    device, started = parser.parse_args().device, time.monotonic()
    try:
        choose_device(device)
        print(f"PyTorch {torch.__version__}, CUDA {torch.version.cuda}")
        verdicts = [*check_models(device), *check_training(device), *check_teaching(device)]
    except WeedError as error:
        return f"error: {error}"
    print(f"{sum(verdicts)} of {len(verdicts)} checks passed on {device}, in {time.monotonic() - started:.0f} s")
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
