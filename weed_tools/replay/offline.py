"""The whole pipeline over a bag, in this process. It starts no node, so it can reach no valve."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from pathlib import Path

from weed_bringup.parameter_file import Parameters, node_settings
from weed_core.detections import WEED
from weed_core.errors import WeedError
from weed_tools.replay.perceiver import Perceiver, Sighting
from weed_tools.replay.recording import Recording
from weed_tools.replay.result import FILE_NAME, ResultWriter
from weed_tools.replay.spraying import Spraying
from weed_tools.replay.timeline import IMAGE

LOG_NAME = "spray_log.jsonl"
MAX_KINDS = 10  # of bad frames and messages that are told apart


class FrameCount:
    def __init__(self) -> None:
        self.frames = self.readable = self.boxes = self.weeds = 0
        self.faults = Counter[str]()

    def add_frame(self, frame: Sighting) -> None:
        self.frames += 1
        if fault := frame.problem or frame.result.fault:
            self.faults[fault if fault in self.faults or len(self.faults) < MAX_KINDS else "other"] += 1
        self.readable += not frame.problem
        self.boxes += len(frame.result.detections)
        self.weeds += frame.result.detections.labels.tolist().count(WEED)


def replay(
    recording: Recording, parameters: Parameters, latency: float, folder: Path, bag: Path | None = None
) -> tuple[list[str], list[str]]:
    """Writes the result and, with odometry, a spray log into an empty `folder`. Returns a summary, and notes."""
    perceiver = Perceiver(
        node_settings(parameters, "detector"),
        node_settings(parameters, "classifier"),
        with_species=recording.moves or bool(bag),
    )
    started, count, spraying = time.monotonic(), FrameCount(), None
    with contextlib.ExitStack() as stack:
        result = ResultWriter(stack.enter_context((folder / FILE_NAME).open("w", encoding="utf-8")), perceiver)
        result_bag = None
        if bag:
            from weed_tools.replay.result_bag import ResultBag

            result_bag = stack.enter_context(ResultBag(bag))
        if recording.moves:
            spraying = Spraying(node_settings(parameters, "sprayer"), perceiver, folder / LOG_NAME, result, result_bag)
            stack.callback(spraying.abandon)
        for arrival in perceiver.watch(recording.arrivals(perceiver.offset + round(latency * 1e9))):
            if spraying:
                spraying.hear(arrival)
            if arrival.topic == IMAGE:
                count.add_frame(arrival.message)
                result.add_frame(arrival.message)
                if result_bag:
                    result_bag.add_frame(arrival.time * 1e-9, arrival.message)
        if spraying:
            spraying.finish()
        result.finish()
    if not count.readable:
        raise WeedError(
            f"{recording.bag.path} has no readable frame: {'; '.join([*count.faults, *recording.bag.damage()])}"
        )

    took = time.monotonic() - started
    notes = [*recording.bag.damage(), *recording.notes]
    notes += [f"{frames} of {count.frames} frames: {fault}" for fault, frames in count.faults.most_common()]
    if spraying:
        notes += [f"{times} times: {problem}" for problem, times in spraying.problems.most_common(MAX_KINDS)]
        notes += ["the rig is marked as an example; give your own with --rig"] * spraying.rig.example
    return [
        f"Topics    {', '.join(topic.name for topic in recording.sources.values())}",
        f"Model     {perceiver.model} on {perceiver.detector.engine.description}",
        f"Frames    {count.frames} in {took:.1f} s ({count.frames / took:.0f} a second)",
        f"Boxes     {count.weeds} weed, {count.boxes - count.weeds} crop",
    ], notes
