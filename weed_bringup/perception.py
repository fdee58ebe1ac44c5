"""The perception process: the detector and the classifier, sharing each frame so that it is received once."""

from weed_classifier.node import ClassifierNode
from weed_core.frame_store import FrameStore
from weed_detector.node import DetectorNode
from weed_ros.process import run_nodes


def main() -> None:
    store = FrameStore(2)
    detectors: list[DetectorNode] = []

    def detector() -> DetectorNode:
        detectors.append(DetectorNode(store))
        return detectors[0]

    run_nodes(detector, lambda: ClassifierNode(store, lambda: detectors[0].settings.model), images=True)


if __name__ == "__main__":
    main()
