"""One side's Python interface, in a process of its own."""

import sys
from functools import lru_cache

import cv2
from timing import median_seconds

from versus.workers import serve

FAINT = 0.001


def ours(model):
    from weed_detector import Detector

    detector = Detector(model, "cpu")
    deployed = detector.threshold, detector.crop_threshold

    def faint_boxes(frame):
        detector.threshold = detector.crop_threshold = FAINT
        found = detector(frame)
        detector.threshold, detector.crop_threshold = deployed
        return found.xyxy.tolist(), found.scores.tolist(), found.labels.tolist()

    return detector, faint_boxes


def peer(*model):
    from versus.peer import load

    predict = load(*model)

    def faint_boxes(frame):
        result = predict(frame, conf=FAINT)[0]
        labels = [result.names[int(number)] for number in result.boxes.cls]
        return result.boxes.xyxy.tolist(), result.boxes.conf.tolist(), labels

    return predict, faint_boxes


@lru_cache(1)
def frames_of(paths, size):
    return [cv2.resize(cv2.imread(path), size) for path in paths]


def start():
    detect, faint_boxes = {"ours": ours, "peer": peer}[sys.argv[1]](*sys.argv[2:])

    def answer(paths, size=None, seconds=0.3):
        if size is None:
            return [faint_boxes(cv2.imread(path)) for path in paths]
        return median_seconds(detect, frames_of(tuple(paths), tuple(size)), seconds)

    return answer


if __name__ == "__main__":
    serve(start)
