"""Drives the real sprayer through a world, and plays its commands as a valves node would."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from weed_core.errors import WeedError
from weed_sprayer.command import PLAN_PERIOD, Command
from weed_sprayer.records import Status, Totals
from weed_sprayer.settings import Settings
from weed_sprayer.sprayer import Sprayer
from weed_tools.simulator import sensors
from weed_tools.simulator.baseline import LaneAndTimer
from weed_tools.simulator.spray import Spray
from weed_tools.simulator.world import START_TIME, World

_TRANSPORT = 0.002  # s from the sprayer to the valves


@dataclass(frozen=True)
class Outcome:
    spray: Spray
    baseline: LaneAndTimer
    totals: Totals  # as the sprayer itself counts them
    closed: Counter[str]  # plans in which each reason held valves closed, over the ground that is scored
    status: Status  # near the end


class Simulation:
    def __init__(self, world: World) -> None:
        self._world = world
        self._cameras = [sensors.Camera(world, index) for index in range(len(world.rig.cameras))]
        job = {name: getattr(world.scenario, name) for name in ("crop_margin", "crop_height", "motion")}
        self.sprayer = Sprayer(world.rig, Settings(crop="simulated", **job))
        self.sprayer.set_detector("simulated")
        for camera in self._cameras:
            self.sprayer.set_lens(camera.name, camera.lens)
        self.sprayer.set_valves(START_TIME, False, world.scenario.nozzles)
        if refusal := self.sprayer.arm(START_TIME):
            raise WeedError(refusal)

    def ticks(self) -> Iterator[tuple[float, list[sensors.Odometry], list[sensors.Frame]]]:
        """Each moment at which the sprayer plans, with what has arrived since the last."""
        messages, in_flight = sensors.odometry(self._world), list[sensors.Frame]()
        frames = heapq.merge(*(camera.frames() for camera in self._cameras), key=lambda frame: frame.stamp)
        message, frame = next(messages, None), next(frames, None)
        for now in np.arange(START_TIME + 0.001, self._world.drive.end_time, PLAN_PERIOD):
            odometry, arrived = [], []
            while message and message.stamp <= now:
                odometry.append(message)
                message = next(messages, None)
            while frame and frame.stamp <= now:
                heapq.heappush(in_flight, frame)
                frame = next(frames, None)
            while in_flight and in_flight[0].arrival <= now:
                arrived.append(heapq.heappop(in_flight))
            yield float(now), odometry, arrived

    def step(self, now: float, odometry: list[sensors.Odometry], frames: list[sensors.Frame]) -> Command:
        self.sprayer.set_valves(now, False, self._world.scenario.nozzles)
        for message in odometry:
            self.sprayer.add_odometry(now, message)
        for frame in frames:
            self.sprayer.add_detections(now, frame.camera, frame.stamp, frame.detections, frame.ground_motion)
        return self.sprayer.plan(now)

    def run(self) -> Outcome:
        baseline = LaneAndTimer(self._world)
        cameras = {camera.name: camera for camera in self._cameras}
        energised = []
        now, closed, reasons = START_TIME, Counter[str](), tuple[str, ...]()
        for now, odometry, frames in self.ticks():
            for frame in frames:
                baseline.see(cameras[frame.camera], frame)
            command = self.step(now, odometry, frames)
            reasons = next((change.reasons for change in self.sprayer.take_events().changes[::-1]), reasons)
            if reasons and self._world.drive.s(now) >= self._world.scenario.settling:
                closed.update(reasons)
            since, until = now + _TRANSPORT, min(now + PLAN_PERIOD + _TRANSPORT, command.expires)
            for nozzle, open_at, close_at in command.windows:
                if open_at < until and close_at > since:
                    energised.append((nozzle, max(open_at, since), min(close_at, until)))
        status = self.sprayer.status(now)
        self.sprayer.finish(now)
        nozzles, opens, closes = np.array(energised).reshape(-1, 3).T
        spray = Spray.from_valves(self._world, nozzles.astype(int), opens, closes)
        return Outcome(spray, baseline, self.sprayer.status(now).totals, closed, status)
