"""Draws a drive over labelled pictures from the model's own masks and the spray, so that it holds none of the data."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from weed_detector import Detector
from weed_tools.reports.spray_section import CROP_WHITE, SPRAY_BLUE, WEED_ORANGE
from weed_training.drive.machine import make_machine
from weed_training.drive.spraying import look_along, spray_along
from weed_training.drive.strip import Strip
from weed_training.labels.reader import read_sound_labels

SOIL = (48, 58, 72)
PICTURES = 6
WIDTH = 1200  # px


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    detector, labels = Detector(arguments.model, "cpu"), read_sound_labels(arguments.data)
    manifest = detector.manifest
    machine = make_machine("", manifest.trained_on.ground_width)
    strip = Strip(labels.splits["test"][:PICTURES], manifest.trained_on.crop_classes, labels.usual_size, machine)
    wet = spray_along(strip, list(look_along(strip, detector)), manifest).wet
    drawn = np.where(wet[..., None], SPRAY_BLUE, SOIL).astype(np.uint8)
    for number, part in enumerate(np.split(drawn, PICTURES)):
        found = detector(strip.picture(number))
        for mask, colour in ((found.weed_mask, WEED_ORANGE), (found.crop_mask, CROP_WHITE)):
            part[cv2.resize(mask, part.shape[1::-1], interpolation=cv2.INTER_CUBIC) > 127] = colour
    size = WIDTH, WIDTH * drawn.shape[1] // len(drawn)
    cv2.imwrite(str(arguments.out), cv2.resize(np.rot90(drawn), size, interpolation=cv2.INTER_AREA))


if __name__ == "__main__":
    main()
