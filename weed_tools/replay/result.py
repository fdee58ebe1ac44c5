"""A replay's result as JSON Lines, to hold later runs against. docs/replay.md defines the format."""

from __future__ import annotations

import json
from typing import IO, Any

from weed_core.detections import WEED
from weed_core.models import GRAPH
from weed_sprayer.records import UNCONFIRMED, Events
from weed_tools.replay.perceiver import Perceiver, Sighting

FORMAT = "weed_detector replay result"
VERSION = 1
FILE_NAME = "result.jsonl"


class ResultWriter:
    def __init__(self, file: IO[str], perceiver: Perceiver) -> None:
        self._file, detector = file, perceiver.detector
        thresholds = {"weed": round(detector.threshold, 4), "crop": round(detector.crop_threshold, 4)}
        self._put(format=FORMAT, version=VERSION, weights=detector.manifest.sha256.get(GRAPH), thresholds=thresholds)

    def add_frame(self, frame: Sighting) -> None:
        boxes, found, stamp = None, frame.result.detections, frame.result.nanoseconds
        if not frame.problem:
            columns = (
                found.labels.tolist(),
                found.scores.astype(float).round(3).tolist(),
                found.xyxy.round().astype(int).tolist(),
            )
            boxes = [[label, score, *corners] for label, score, corners in zip(*columns, strict=True)]
        self._put(type="frame", camera=frame.camera, frame=frame.number, stamp=stamp, boxes=boxes)

    def add_events(self, events: Events) -> None:
        for plant in events.plants:
            if plant.label == WEED and plant.reason != UNCONFIRMED:
                place = {"x": round(plant.x, 3), "y": round(plant.y, 3)}
                self._put(type="weed", **place, state=plant.state, reason=plant.reason, species=plant.species)
        for pulse in events.pulses:
            ends = [round(value, 3) for value in (pulse.x0, pulse.y0, pulse.x1, pulse.y1)]
            self._put(type="pulse", nozzle=int(pulse.nozzle), ends=ends)

    def finish(self) -> None:
        self._put(type="end")

    def _put(self, **record: Any) -> None:
        self._file.write(json.dumps(record, separators=(",", ":")) + "\n")
