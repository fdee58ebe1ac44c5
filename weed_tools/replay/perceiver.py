"""The detector and the classifier over a bag's frames, as their nodes would treat them but skipping none."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from weed_classifier import Classifier
from weed_classifier.looks import choose_looks
from weed_core.detections import Detections
from weed_core.errors import WeedError
from weed_core.frame_result import UNREADABLE, FrameResult
from weed_core.images import Bgr
from weed_core.models import has_part
from weed_core.pixels import Picture, read_picture
from weed_core.stamps import shifted
from weed_detector import Detector
from weed_detector.frame_step import FrameStep
from weed_tools.bags.messages import decode
from weed_tools.replay.timeline import IMAGE, Arrival

FRAMES_AHEAD = 2


@dataclass(frozen=True)
class Sighting:
    """One frame's results. `species` has the boxes that the classifier looked at."""

    camera: str
    number: int
    result: FrameResult
    problem: str = ""  # why it is unreadable
    species: Detections | None = None


class Perceiver:
    def __init__(self, detector: Any, classifier: Any, with_species: bool) -> None:
        """From the two nodes' settings."""
        self.model, self.offset = detector.model, round(detector.stamp_offset * 1e9)
        self.detector = Detector(
            self.model, detector.device, detector.threshold, detector.crop_threshold, detector.threads or None
        )
        self.classifier, self._looks = None, classifier.looks
        model = classifier.model or self.model
        if with_species and (model != self.model or has_part(model, "classifier")):
            self.classifier = Classifier(model, classifier.device, classifier.threads or None)
        self._steps = defaultdict[str, FrameStep](lambda: FrameStep(self.detector))
        self._numbers = Counter[str]()

    def watch(self, arrivals: Iterable[Arrival]) -> Iterator[Arrival]:
        """The same arrivals, with a Sighting in place of each image. The next frames are decoded meanwhile."""
        waiting: deque[tuple[Arrival, Future | None]] = deque()
        frames = 0
        with ThreadPoolExecutor(1) as decoder:
            for arrival in arrivals:
                waiting.append((arrival, decoder.submit(self._decode, arrival) if arrival.topic == IMAGE else None))
                frames += arrival.topic == IMAGE
                while frames > FRAMES_AHEAD or len(waiting) > 1000:
                    frames -= waiting[0][1] is not None
                    yield self._finish(*waiting.popleft())
            yield from (self._finish(*entry) for entry in waiting)

    def _decode(self, arrival: Arrival) -> tuple[str, Picture, Bgr]:
        picture = read_picture(image := decode(arrival.message))
        if self.classifier and self._looks:
            _ = picture.bgr
        return image.header.frame_id, picture, self._steps[arrival.camera].shrink(picture)

    def _finish(self, arrival: Arrival, decoding: Future | None) -> Arrival:
        if decoding is None:
            return arrival
        camera, number = arrival.camera, self._numbers[arrival.camera]
        self._numbers[camera] += 1
        stamp = shifted(arrival.message.stamp, self.offset * 1e-9)
        try:
            frame_id, picture, small = decoding.result()
        except WeedError as error:
            return arrival._replace(message=Sighting(camera, number, FrameResult(stamp, fault=UNREADABLE), str(error)))
        result = self._steps[camera](arrival.time * 1e-9, stamp, frame_id, picture, small)
        species = None
        if self.classifier and self._looks:
            boxes = result.detections.xyxy[choose_looks(result.detections, self._looks)]
            named = self.classifier(picture.bgr, boxes)
            species = Detections(boxes, named.scores, named.labels)
        return arrival._replace(message=Sighting(camera, number, result, "", species))
