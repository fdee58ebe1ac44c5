"""Each shipped network on its engine against eager PyTorch on the same device. Needs no ROS.

With --labels it also scores each engine against float. On a machine with a GPU this is the CUDA benchmark.
"""

import argparse
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from timing import in_turns, median_seconds, print_ratios, processor

from weed_classifier import Classifier
from weed_classifier.cutouts import cut_out
from weed_classifier.network import Normalise, build_network
from weed_classifier.paths import batch_vote
from weed_core.engines.choice import choose_device
from weed_core.engines.torch_engine import load_weights
from weed_core.images import read_image
from weed_core.models import WEIGHTS, read_model_file
from weed_detector import Detector
from weed_detector.boxes import anchor_grid
from weed_detector.network import DeployedDetector, McYoloV4
from weed_detector.selection import select_boxes

PLANTS = 16


def eager_detector(model, detector, device):
    """The network as trained: float32, the default layout, nothing folded; the same resizing and selection."""
    manifest, size = detector.manifest, detector.input_size(1920, 1080)
    network = load_weights(McYoloV4(manifest.architecture), read_model_file(model, manifest, WEIGHTS))
    network, grid = DeployedDetector(network).to(device), anchor_grid(manifest.anchors, *size)

    def detect(frame):
        pixels = torch.from_numpy(cv2.resize(frame, size)[None]).to(device).float()
        rows, masks = (output[0].cpu().numpy() for output in network(pixels)[:2])
        boxes = select_boxes(rows, grid, (detector.crop_threshold, detector.threshold), manifest.nms_iou)
        return boxes.in_frame(size, 1920, 1080, *masks)

    return detect


def all_paths_classifier(manifest, device):
    """The paper's evaluation, though already with the layers that paths share computed once."""
    network = build_network(manifest.architecture, len(manifest.classes))
    load_weights(network, read_model_file("soy", manifest, WEIGHTS)).path = None
    network = torch.nn.Sequential(Normalise(), network).to(device)

    def classify(frame, xyxy):
        pictures = np.stack([cut_out(frame, box, manifest.input_size, manifest.context) for box in xyxy])
        return batch_vote(network(torch.from_numpy(pictures).to(device))).cpu()

    return classify


def compare(title, contenders, frames, share=1):
    timed = {name: partial(median_seconds, call, frames, 0.6) for name, call in contenders.items()}
    print_ratios(title, {name: times * share for name, times in in_turns(timed).items()})


def score(folder, device):
    from weed_training.classifier.evaluation import classify_all
    from weed_training.classifier.specimens import specimens_of
    from weed_training.detector.evaluation import detect_all
    from weed_training.detector.scoring import average_precisions
    from weed_training.labels.reader import read_sound_labels

    images = read_sound_labels(folder).images
    for engine in (device, "torch-cpu"):
        for model in ("soy", "soy-paper"):
            detector = Detector(model, engine)
            results = detect_all(detector, images, detector.manifest.trained_on.crop_classes)
            figures = average_precisions(results.truth, results.found)
            print(f"{model}, {detector.engine.description}:", ", ".join(f"{k} {v:.3f}" for k, v in figures.items()))
        classifier = Classifier("soy", engine)
        balanced = classify_all(classifier, specimens_of(images)).figures(0)["balanced accuracy"]
        print(f"classifier, {classifier.engine.description}: balanced accuracy {balanced:.3f}")


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frames", type=Path, help="a folder of field JPEGs, which are enlarged to 1080p")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--labels", action="store_true", help="the folder has soy labels: score on them too")
    arguments = parser.parse_args()
    device = choose_device(arguments.device).device
    frames = [cv2.resize(read_image(path), (1920, 1080)) for path in sorted(arguments.frames.glob("*.jpg"))[::4]]
    print(f"{processor()}, {torch.get_num_threads()} threads, PyTorch {torch.__version__}")
    for model in ("soy", "soy-paper"):
        detector = Detector(model, device)
        contenders = {detector.engine.description: detector, "eager PyTorch": eager_detector(model, detector, device)}
        compare(f"{model}: a 1080p frame to boxes", contenders, frames)
    classifier = Classifier("soy", device)
    xyxy = [(100 * k, 50 * k, 100 * k + 160, 50 * k + 140) for k in range(PLANTS)]
    contenders = {
        classifier.engine.description: partial(classifier, xyxy=xyxy),
        "all paths, eager PyTorch": partial(all_paths_classifier(classifier.manifest, device), xyxy=xyxy),
    }
    compare(f"classifier: a plant, in batches of {PLANTS}", contenders, frames, 1 / PLANTS)
    if arguments.labels:
        score(arguments.frames, device)


if __name__ == "__main__":
    main()
