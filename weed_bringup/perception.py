"""The perception process: the detector, the classifier and any cameras of its own, sharing each frame."""

from collections.abc import Iterator

from weed_bringup.source_node import SourceNode
from weed_classifier.node import ClassifierNode
from weed_core.frame_store import FrameStore
from weed_detector.node import DetectorNode
from weed_ros.camera import OwnCamera
from weed_ros.node import ManagedNode
from weed_ros.process import run_nodes


def perception_nodes() -> Iterator[ManagedNode]:
    store = FrameStore(2)
    yield (detector := DetectorNode(store))
    yield ClassifierNode(store, lambda: detector.settings.model)
    for camera, source in zip(detector.settings.cameras or [""], detector.settings.sources, strict=False):
        own = detector.own_cameras[camera] = OwnCamera(detector, source)
        yield SourceNode(camera, own)


def main() -> None:
    run_nodes(perception_nodes, images=True)


if __name__ == "__main__":
    main()
