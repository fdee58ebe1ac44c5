"""The detector node: images in; boxes, masks and the state of each camera out."""

from __future__ import annotations

import time
from operator import ge, le
from pathlib import Path

import numpy as np
from pydantic import Field, model_validator
from sensor_msgs.msg import Image, RegionOfInterest
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2DArray
from weed_msgs.msg import Familiarity, GroundMotion

from weed_core.detections import MASKS, Detections
from weed_core.drawing import draw_detections
from weed_core.errors import WeedError
from weed_core.frame_result import UNREADABLE, FrameResult
from weed_core.frame_store import FrameStore
from weed_core.image_health import USUAL_LAG
from weed_core.pixels import Picture
from weed_core.previews import PreviewClock, preview
from weed_detector import Detector
from weed_detector.doubtful import DoubtfulFrames, is_doubtful
from weed_detector.frame_step import FrameStep
from weed_ros.boxes import write_detections
from weed_ros.camera import CameraInput, OwnCamera
from weed_ros.diagnostics import Health, Meter
from weed_ros.ground_motion import ground_motion_message
from weed_ros.messages import frame_header, image_message
from weed_ros.node import ManagedNode
from weed_ros.perception import Announcer, ArmedGuard, PerceptionSettings
from weed_ros.process import run_nodes
from weed_ros.qos import LATCHED
from weed_ros.topics import camera_topic

ANNOTATED_WIDTH = 960


class DetectorSettings(PerceptionSettings):
    LIVE = frozenset({"threshold", "crop_threshold"})

    model: str = Field(default="soy", min_length=1, description="A shipped model's name, or a model folder's path")
    threshold: float | None = Field(default=None, ge=0, le=1, description="Least score of a weed. Unset: the model's")
    crop_threshold: float | None = Field(
        default=None, ge=0, le=1, description="Least score of a crop plant. Unset: the model's"
    )
    save_folder: str = Field(default="", description="Where to save doubtful frames with draft labels. Empty: nowhere")
    save_quota: float = Field(default=1000.0, gt=0, description="Saving stops when save_folder holds this much (MB)")
    save_interval: float = Field(default=2.0, ge=0, description="Least time between saved frames (s)")
    sources: list[str] = Field(
        default=[], description="For each camera, a device, stream or video that perception opens. Empty: topics"
    )

    @model_validator(mode="after")
    def _check_sources(self) -> DetectorSettings:
        if self.sources and len(self.sources) != (count := len(self.cameras) or 1):
            raise ValueError(f"the detector's 'sources' must list one for each of its {count} cameras")
        return self


class DetectorNode(ManagedNode[DetectorSettings]):
    """One engine serves all cameras. Frames go into `store`, if there is one, for a classifier in this process."""

    def __init__(self, store: FrameStore | None = None) -> None:
        super().__init__("detector", DetectorSettings)
        self.store = store
        self.own_cameras: dict[str, OwnCamera] = {}
        self.doubtful: DoubtfulFrames | None = None

    def configure(self) -> None:
        settings = self.settings
        if settings.sources != [camera.source for camera in self.own_cameras.values()]:
            raise WeedError("'sources' are opened only by perception_node, when it starts")
        self.detector = Detector(settings.model, settings.device, threads=settings.engine_threads)
        manifest = self.detector.manifest
        self.get_logger().info(f"model {settings.model} (crop: {manifest.crop}) on {self.detector.engine.description}")
        self.apply(settings)
        # The engine compiles at the first frame of a shape, and most cameras have this one.
        self.detector(np.zeros((360, 640, 3), np.uint8))
        if settings.save_folder:
            folder = Path(settings.save_folder).expanduser()
            self.doubtful = DoubtfulFrames(folder, manifest.crop, settings.save_quota * 1e6, settings.save_interval)

    def activate(self) -> None:
        manifest = self.detector.manifest
        self._announcer = Announcer(
            self,
            "detector",
            manifest,
            model=self.settings.model,
            engine=self.detector.engine.description,
            has_crop_mask=manifest.architecture.crop_mask,
            has_weed_mask=manifest.weed_mask,
            **manifest.model_dump(include={"crop_mask_threshold", "weed_mask_threshold", "fallow_only", "verdict"}),
        )
        self._announcer.announce_threshold(self.detector.threshold)
        self._guard = ArmedGuard(self, {"threshold": ge, "crop_threshold": le})
        self._channels = [_Channel(self, camera) for camera in self.settings.cameras or [""]]

    def cleanup(self) -> None:
        if self.doubtful:
            self.doubtful.close()
        self.doubtful, self._channels = None, []
        del self.detector

    def apply(self, settings: DetectorSettings) -> None:
        detector, weed, crop = self.detector, settings.threshold, settings.crop_threshold
        threshold = detector.manifest.threshold if weed is None else weed
        crop_threshold = min(detector.manifest.crop_threshold, threshold) if crop is None else crop
        if self.active:
            self._guard.check(
                settings,
                old={"threshold": detector.threshold, "crop_threshold": detector.crop_threshold},
                new={"threshold": threshold, "crop_threshold": crop_threshold},
            )
        detector.threshold, detector.crop_threshold = threshold, crop_threshold
        weed_source, crop_source = ("manifest" if chosen is None else "parameter" for chosen in (weed, crop))
        self.get_logger().info(
            f"threshold {detector.threshold:.3g} from the {weed_source}, "
            f"crop_threshold {detector.crop_threshold:.3g} from the {crop_source}"
        )
        if self.active:
            self._announcer.announce_threshold(self.detector.threshold)

    def health(self) -> Health:
        health = Health({"model": self.settings.model, "engine": self.detector.engine.description})
        for channel in self._channels:
            channel.report(health)
        if self.doubtful:
            health.values["frames saved"] = self.doubtful.saved
            if self.doubtful.problem:
                health.warnings.append(self.doubtful.problem)
                self.complain(self.doubtful.problem)
        return health


class _Channel:
    """One camera's way through the detector."""

    def __init__(self, node: DetectorNode, camera: str) -> None:
        self._node, self._camera = node, camera
        self._detections = node.publisher(Detection2DArray, camera_topic(camera, "detections"))
        self._masks = {name: node.publisher(Image, camera_topic(camera, name)) for name in MASKS}
        self._motion = node.publisher(GroundMotion, camera_topic(camera, "ground_motion"))
        self._familiarity = node.publisher(Familiarity, camera_topic(camera, "familiarity"))
        self._annotated = node.publisher(Image, camera_topic(camera, "annotated"), 1)
        self._previews = node.publisher(Image, camera_topic(camera, "preview"), 1)
        self._preview_clock = PreviewClock()
        self._faults = node.publisher(String, camera_topic(camera, "image_fault"), LATCHED)
        self._sizes = node.publisher(RegionOfInterest, camera_topic(camera, "image_size"), LATCHED)
        self._fault: str | None = None
        self._size: tuple[int, int] | None = None
        # The sprayer hears of a fault before the network runs, and so before it hears of the boxes.
        self._step = FrameStep(node.detector, self._announce, self._publish)
        self._lag, self._work, self._latency = Meter(), Meter(), Meter()
        own = node.own_cameras.get(camera)
        self._input = CameraInput(node, camera, self._on_frame, lambda: self._set_fault(UNREADABLE), own)

    def report(self, health: Health) -> None:
        values = {
            "rate (Hz)": self._latency.rate(),
            "latency (ms)": self._latency.median_ms(),
            "processing (ms)": self._work.median_ms(),
            "frames": self._latency.count,
            "skipped frames": self._input.skipped,
            "unreadable frames": self._input.unreadable,
        }
        health.values |= {camera_topic(self._camera, key): value for key, value in values.items()}
        if self._fault:
            health.errors.append(self._input.problem or f"{self._input.topic}: {self._fault}")
            return
        if slow := self._input.slow_transport():
            health.warnings.append(slow)
            self._node.complain(slow, kind=f"transport {self._camera}")
        if (lag := self._lag.median_ms()) > 1000 * USUAL_LAG:
            advice = "if the camera's clock is off, set stamp_offset; for a bag, use_sim_time"
            health.warnings.append(f"{self._input.topic}: stamps lag by {lag:.0f} ms; {advice}")
            self._node.complain(health.warnings[-1], kind=f"lag {self._camera}")

    def _on_frame(self, picture: Picture, nanoseconds: int, frame_id: str) -> None:
        node, started, now = self._node, time.monotonic(), self._node.now()
        frame = self._step(now, nanoseconds, frame_id, picture, self._step.shrink(picture))
        if frame.ground_motion:
            self._motion.publish(ground_motion_message(frame.ground_motion, frame_header(frame)))
        detections, stamp = frame.detections, frame.stamp
        finished = time.monotonic()
        self._lag.add(now - stamp)
        self._work.add(finished - started)
        self._latency.add(now - stamp + finished - started)

        if frame.familiarity:
            self._familiarity.publish(Familiarity(header=frame_header(frame), **frame.familiarity._asdict()))
        if node.store:
            node.store.put(self._camera, nanoseconds, picture, finished - started)
        if node.doubtful and not self._fault and is_doubtful(detections, node.detector.threshold):
            node.doubtful.offer(self._camera, picture, detections, finished)
        if self._preview_clock.due(nanoseconds) and self._previews.get_subscription_count():
            self._previews.publish(image_message(preview(picture), frame_header(frame)))
        if self._annotated.get_subscription_count():
            self._annotate(picture, detections, frame_header(frame))

    def _announce(self, frame: FrameResult) -> None:
        if frame.size and frame.size != self._size:
            self._size = frame.size
            self._sizes.publish(RegionOfInterest(width=frame.size[0], height=frame.size[1]))
        self._set_fault(frame.fault)

    def _publish(self, frame: FrameResult) -> None:
        for name, mask in frame.detections.masks.items():
            self._masks[name].publish(image_message(mask, frame_header(frame)))
        self._detections.publish(write_detections(frame.nanoseconds, frame.frame_id, frame.detections))

    def _annotate(self, picture: Picture, detections: Detections, header: Header) -> None:
        scale = min(1.0, ANNOTATED_WIDTH / picture.width)
        canvas = picture.resized(round(picture.width * scale), max(1, round(picture.height * scale)))
        self._annotated.publish(image_message(draw_detections(canvas, detections.scaled(scale, scale)), header))

    def _set_fault(self, fault: str) -> None:
        if fault != self._fault:
            self._fault = fault
            self._faults.publish(String(data=fault))
            if fault and fault != UNREADABLE:
                self._node.complain(f"{self._input.topic}: {fault}; nothing is sprayed from such frames")


def main() -> None:
    run_nodes(DetectorNode, images=True)


if __name__ == "__main__":
    main()
