"""The MC-YOLOv4 paper's ablations and our recipe's, on the slim network: one change a run, scored in float on test.

Finished runs are kept in the work folder, so the command resumes.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch

from weed_core.manifest import Provenance
from weed_training.detector.run import detector_task
from weed_training.detector.scoring import average_precisions, true_detections
from weed_training.job import TrainingJob
from weed_training.labels.crops import crop_classes
from weed_training.labels.reader import read_sound_labels
from weed_training.loop import train
from weed_training.recipe import PAPER_RECIPES, DetectorRecipe, make_recipe

AS_STATED = [f"{k}={v}" for k, v in PAPER_RECIPES["detector"].items() if k not in ("architecture", "epochs")]
# CSPDarknet53 is many times slower, so the two backbones get equal time rather than equal epochs.
FROM_NOTHING = ["pretrained=false", "freeze_early_layers=false", "backbone_rate_share=1", "minutes=3"]
VARIANTS = {
    "default": [],
    "no attention": ["architecture.attention=none"],
    "SE": ["architecture.attention=se"],
    "ECA": ["architecture.attention=eca"],
    "k-means anchors": ["anchors=kmeans"],
    "COCO anchors": ["anchors=coco"],
    "the paper's noise and enhancement": ["noise=0.6", "enhancement=0.5"],
    "the paper's recipe": AS_STATED,
    "MobileNetV3, random start": FROM_NOTHING,
    "CSPDarknet53, random start": [*FROM_NOTHING, "architecture.backbone=cspdarknet53"],
}


def run(job, recipe, folder):
    scores = folder / "scores.json"
    if not scores.exists():
        task, cpu, images = detector_task(job, recipe), torch.device("cpu"), job.labels.splits["test"]
        network = train(task, recipe, folder / "checkpoint.safetensors", cpu)
        with torch.no_grad():
            found = [task.detect(network, image, cpu) for image in images]
        truth = [true_detections(image, job.crop_classes) for image in images]
        scores.write_text(json.dumps(average_precisions(truth, found)))
    return json.loads(scores.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--crop", required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--epochs", type=float, default=8)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments = parser.parse_args()
    labels = read_sound_labels(arguments.data)
    crops = crop_classes(labels.names, [arguments.crop])
    job = TrainingJob("detector", labels, arguments.crop, crops, Provenance(data=arguments.data.name), arguments.work)
    for name in arguments.only:
        runs = []
        for seed in arguments.seeds:
            recipe = make_recipe(DetectorRecipe, {"epochs": arguments.epochs, "seed": seed}, VARIANTS[name])
            runs.append(run(job, recipe, arguments.work / f"{name}, {arguments.epochs:g} epochs, seed {seed}"))
        cells = [" / ".join(f"{scores[key]:.3f}" for scores in runs) for key in ("mAP50", "mAP70")]
        print(f"| {name} | {cells[0]} | {cells[1]} | {np.mean([s['mAP50'] for s in runs]):.3f} |", flush=True)


if __name__ == "__main__":
    main()
