"""The classifier node: species for a few of each frame's boxes. It is a side branch, and gives way to the detector."""

from __future__ import annotations

from collections.abc import Callable
from operator import ge

import numpy as np
from pydantic import Field
from vision_msgs.msg import Detection2DArray
from weed_msgs.msg import ModelInfo

from weed_classifier.classifier import BATCH, Classifier
from weed_classifier.looks import choose_looks
from weed_core.errors import WeedError
from weed_core.frame_result import FrameResult
from weed_core.frame_store import FrameStore
from weed_core.models import has_part, load_manifest
from weed_core.pixels import Picture
from weed_ros.boxes import Hypotheses, read_boxes, write_boxes
from weed_ros.camera import CameraInput
from weed_ros.diagnostics import Health, Meter
from weed_ros.node import ManagedNode
from weed_ros.perception import Announcer, ArmedGuard, PerceptionSettings
from weed_ros.process import give_up, run_nodes
from weed_ros.qos import LATCHED
from weed_ros.topics import camera_topic

HYPOTHESES = 5  # the most species published for one box


class ClassifierSettings(PerceptionSettings):
    LIVE = frozenset({"looks", "time_share"})

    model: str = Field(default="", description="A shipped name or a path. Empty: the detector's model; run alone, soy")
    looks: int = Field(default=4, ge=0, le=256, description="Boxes classified in a frame")
    time_share: float = Field(
        default=0.35,
        gt=0,
        le=1,
        description="Frames are passed over to keep below this share of the time that the detector leaves",
    )


class ClassifierNode(ManagedNode[ClassifierSettings]):
    """Beside a detector it reads that one's `store`. Alone, it subscribes to the images itself."""

    def __init__(self, store: FrameStore | None = None, detector_model: Callable[[], str] = str) -> None:
        super().__init__("classifier", ClassifierSettings)
        self.alone, self.store = store is None, store or FrameStore(8)
        self._detector_model = detector_model
        self.classifier: Classifier | None = None
        self.rest_until = 0.0

    def configure(self) -> None:
        settings, beside = self.settings, self._detector_model()
        self._model = settings.model or beside or "soy"
        if self._model == beside and not has_part(beside, "classifier"):
            self.get_logger().info(f"model {beside} has no classifier: the detector runs alone")
            return
        if beside:
            self._check_crop(load_manifest(beside, "detector").crop)
        self.classifier = Classifier(self._model, settings.device, threads=settings.engine_threads)
        self.get_logger().info(f"model {self._model} on {self.classifier.engine.description}")
        # The first batch of each size is slow, and would hold up the detector in the field.
        for count in range(1, min(settings.looks, BATCH) + 1):
            self.classifier(np.zeros((64, 64, 3), np.uint8), [(0, 0, 64, 64)] * count)

    def activate(self) -> None:
        self._guard = ArmedGuard(self, {"looks": ge, "time_share": ge})
        self._channels = []
        if classifier := self.classifier:
            engine = classifier.engine.description
            announcer = Announcer(self, "classifier", classifier.manifest, model=self._model, engine=engine)
            announcer.announce_threshold(classifier.manifest.threshold)
            self.subscribe(ModelInfo, "detector_info", self._on_detector, qos=LATCHED, optional=True)
            self._channels = [_Channel(self, classifier, camera) for camera in self.settings.cameras or [""]]
        else:  # or the sprayer would go on holding an earlier model's classifier against the detector
            self.publisher(ModelInfo, "classifier_info", LATCHED).publish(ModelInfo())

    def apply(self, settings: ClassifierSettings) -> None:
        if self.active:
            self._guard.check(settings)

    def cleanup(self) -> None:
        self.classifier, self._channels = None, []

    def health(self) -> Health:
        engine = self.classifier.engine.description if self.classifier else "none: the model has no classifier"
        health = Health({"model": self._model, "engine": engine})
        for channel in self._channels:
            channel.report(health)
        return health

    def _on_detector(self, info: ModelInfo) -> None:
        try:
            self._check_crop(info.crop)
        except WeedError as error:
            give_up(f"classifier: {error}")

    def _check_crop(self, detector_crop: str) -> None:
        crop = load_manifest(self._model, "classifier").crop
        if crop != detector_crop:
            raise WeedError(f"model {self._model} was trained for {crop}, but the detector for {detector_crop}")


class _Channel:
    """One camera's way through the classifier."""

    def __init__(self, node: ClassifierNode, classifier: Classifier, camera: str) -> None:
        self._node, self._classifier, self._camera = node, classifier, camera
        self._species = node.publisher(Detection2DArray, camera_topic(camera, "species"))
        self._waiting: FrameResult | None = None
        self._rest_until = 0.0
        self._heard = 0
        self._work = Meter()
        # Beside a detector, that one says when the images are missing.
        topic = camera_topic(camera, "detections")
        node.subscribe(Detection2DArray, topic, self._on_detections, depth=1, raw=True, optional=not node.alone)
        if node.alone:
            CameraInput(node, camera, self._on_frame)

    def report(self, health: Health) -> None:
        values = {
            "rate (Hz)": self._work.rate(),
            "processing (ms)": self._work.median_ms(),
            "frames": self._work.count,
            "skipped frames": self._heard - self._work.count,
        }
        health.values |= {camera_topic(self._camera, key): value for key, value in values.items()}

    def _on_frame(self, picture: Picture, nanoseconds: int, _: str) -> None:
        self._node.store.put(self._camera, nanoseconds, picture)
        self._look()

    def _on_detections(self, data: bytes) -> None:
        self._heard += 1
        if self._node.store.spare_time() >= max(self._rest_until, self._node.rest_until):
            try:
                self._waiting = read_boxes(data)
                self._look()
            except WeedError as error:
                self._node.complain(str(error), kind="unreadable")

    def _look(self) -> None:
        boxes, settings = self._waiting, self._node.settings
        if boxes is None or (picture := self._node.store.get(self._camera, boxes.nanoseconds)) is None:
            return
        self._waiting, started = None, self._node.store.spare_time()
        xyxy = boxes.detections.xyxy[choose_looks(boxes.detections, settings.looks)]
        hypotheses = self._hypotheses(picture, xyxy) if len(xyxy) else []
        self._species.publish(write_boxes(boxes.nanoseconds, boxes.frame_id, xyxy, hypotheses))
        took = self._node.store.spare_time() - started
        self._work.add(took)
        if not self._node.alone:
            # The shared rest keeps the cameras' looks apart, and each camera's own gives the others their turn.
            self._node.rest_until = started + took / settings.time_share
            self._rest_until = started + took * max(len(settings.cameras), 1) / settings.time_share

    def _hypotheses(self, picture: Picture, xyxy: np.ndarray) -> list[Hypotheses]:
        """Best first. Where no species is likely enough, `unknown` leads with the best one's score."""
        species = self._classifier(picture.bgr, xyxy)
        rows: list[Hypotheses] = []
        for label, chances in zip(species.labels.tolist(), species.probabilities.tolist(), strict=True):
            ranked = sorted(zip(map(str, species.names), chances, strict=True), key=lambda pair: -pair[1])[:HYPOTHESES]
            rows.append(ranked if label == ranked[0][0] else [(label, ranked[0][1]), *ranked])
        return rows


def main() -> None:
    run_nodes(ClassifierNode, images=True)


if __name__ == "__main__":
    main()
