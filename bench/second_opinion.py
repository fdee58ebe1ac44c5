"""Weeds found and crop mistaken for weed, by the detector alone and with the classifier's second opinion.

Each frame is judged by itself, with one look at each weed box and the sprayer's own rule for sparing it.
"""

import argparse
from pathlib import Path

import numpy as np

from weed_classifier import Classifier
from weed_core.detections import CROP, WEED
from weed_core.images import read_image
from weed_detector import Detector
from weed_sprayer.mapping.species import SecondOpinion
from weed_sprayer.settings import Settings
from weed_training.detector.evaluation import Results, detect_all
from weed_training.labels.reader import read_sound_labels

THRESHOLDS = np.linspace(0.1, 0.7, 25).round(3)


def without_spared(results, classifier):
    opinion, manifest = SecondOpinion(Settings(second_opinion=True)), classifier.manifest
    opinion.announce(manifest.crop, manifest.classes, manifest.crop_classes)
    kept = []
    for image, found in zip(results.images, results.found, strict=True):
        keep = found.scores >= THRESHOLDS[0]
        weeds = np.flatnonzero(keep & (found.labels == WEED))
        species = classifier(read_image(image.path), found.xyxy[weeds])
        for box, label, score in zip(weeds, species.labels, species.scores, strict=True):
            opinion.add(0, label, score)
            keep[box] = not opinion.spares(0)
            opinion.forget(0)
        kept.append(found[keep])
    return Results(results.images, results.truth, kept)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="soy")
    arguments = parser.parse_args()
    detector = Detector(arguments.model, "cpu")
    manifest = detector.manifest
    alone = detect_all(detector, read_sound_labels(arguments.folder).images, manifest.trained_on.crop_classes)
    both = without_spared(alone, Classifier(arguments.model, "cpu"))
    labels = np.concatenate([truth.labels for truth in alone.truth])
    print(f"{(labels == WEED).sum()} weeds and {(labels == CROP).sum()} crop plants")
    print("threshold   alone: weeds found, crop mistaken   with second opinion: weeds found, crop mistaken")
    for threshold in THRESHOLDS:
        figures = [results.field_figures((manifest.crop_threshold, threshold)).values() for results in (alone, both)]
        columns = "".join(f"{share:19.2%}" for pair in figures for share in pair)
        print(f"{threshold:9.3f}{columns}{'  deployed' * bool(threshold == manifest.threshold)}")


if __name__ == "__main__":
    main()
