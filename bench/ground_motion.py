"""The ground's motion on a real moving stretch, against a slow and independent match of the soil; and its cost."""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np

from weed_detector import Detector
from weed_detector.ground_motion import GroundFollower

STRETCH = "20230103-GX010195_00880.jpg", "20230103-GX010195_01480.jpg"
TIMED_STEP = 1 / 30 / 1.1  # of the image's width: 1 m/s at 30 Hz


def soil_features(bgr: np.ndarray, outlines: list) -> tuple:
    """SIFT at full size, clear of the labelled plants."""
    plants = np.zeros(bgr.shape[:2], np.uint8)
    for outline in outlines:
        cv2.fillPoly(plants, [np.array(outline).reshape(-1, 2).round().astype(np.int32)], 255)
    found, descriptors = cv2.SIFT_create(3000).detectAndCompute(bgr, ~cv2.dilate(plants, np.ones((15, 15), np.uint8)))
    return np.array([point.pt for point in found]), descriptors


def reference(earlier: tuple, later: tuple) -> np.ndarray:
    """The homography of what moves; the wheel and the flags do not."""
    pairs = cv2.BFMatcher().knnMatch(earlier[1], later[1], k=2)
    first, second = np.array([(a.queryIdx, a.trainIdx) for a, b in pairs if a.distance < 0.7 * b.distance]).T
    before, after = earlier[0][first], later[0][second]
    moves = np.hypot(*(after - before).T) > 5
    return cv2.findHomography(before[moves], after[moves], cv2.RANSAC, 3.0)[0]


def shrunk(detector: Detector, bgr: np.ndarray) -> tuple:
    small = cv2.resize(bgr, detector.input_size(*bgr.shape[1::-1]))
    found = detector(small)
    return small, found.crop_mask, found.weed_mask


def milliseconds(frames: list[tuple]) -> str:
    """Processor time. Each frame's is the least of three passes, since other programs empty the caches."""
    times = np.empty((3, len(frames)))
    for row in times:
        follow = GroundFollower()
        for number, (small, *masks) in enumerate(frames):
            started = time.thread_time()
            follow(small, 1 + number, *masks)
            row[number] = 1000 * (time.thread_time() - started)
    least = times.min(axis=0)[1:]
    return f"mean {least.mean():.2f} ms, worst {least.max():.2f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the soy test split")
    parser.add_argument("--stretch", nargs=2, default=STRETCH, help="its first and last picture")
    parser.add_argument("--model", default="soy")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    labels, (first, last) = json.loads(next(arguments.folder.glob("*.json")).read_bytes()), arguments.stretch
    images = sorted(
        (image["file_name"], image["id"]) for image in labels["images"] if first <= image["file_name"] <= last
    )
    pictures = [cv2.imread(str(arguments.folder / name)) for name, _ in images]
    detector, follow = Detector(arguments.model, threads=1), GroundFollower()
    frames = [shrunk(detector, bgr) for bgr in pictures]

    errors, earlier, (height, width) = [], None, pictures[0].shape[:2]
    for number, ((_, image), bgr, (small, *masks)) in enumerate(zip(images, pictures, frames, strict=True)):
        outlines = [
            part for plant in labels["annotations"] if plant["image_id"] == image for part in plant["segmentation"]
        ]
        features, motion = soil_features(bgr, outlines), follow(small, 1 + number, *masks)
        if earlier and not motion.doubt:
            before, after = np.hsplit(motion.soil * ([width, height] * 2) - 0.5, 2)
            expected = cv2.perspectiveTransform(before[None], reference(earlier, features))[0]
            errors.append(np.hypot(*(after - expected).mean(axis=0)) / np.hypot(*(expected - before).mean(axis=0)))
        earlier = features
    print(
        f"Sure of {len(errors)} of {len(images) - 1} steps: off by {np.median(errors):.2%}, at worst {max(errors):.2%}"
    )
    print(f"On that stretch: {milliseconds(frames)}")
    strip = np.vstack(pictures[:5])
    tops = range(len(strip) - height, 0, -round(TIMED_STEP * width))
    print(f"At 1 m/s and 30 Hz: {milliseconds([shrunk(detector, strip[top : top + height]) for top in tops])}")


if __name__ == "__main__":
    main()
