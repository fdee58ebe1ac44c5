"""What may be chosen while the sprayer is disarmed: the crop's model or fallow, its height, and a camera's exposure."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from weed_bringup.cab.feed import Feed
from weed_bringup.cab.machine import Machine
from weed_bringup.cab.remote import RemoteNode
from weed_core.errors import WeedError
from weed_core.manifest import DetectorManifest
from weed_core.models import load_manifest, shipped_names

MAX_MODELS = 200


class Job(NamedTuple):
    """`model` is empty with another detector than ours, whose model cannot be changed."""

    mode: str
    model: str
    crop: str
    verdict: str = ""


class JobChoice(BaseModel):
    mode: str
    model: str
    crop_height: float | None = Field(default=None, ge=0, le=2)


class JobSetup:
    def __init__(self, machine: Machine, models_folder: Path) -> None:
        self._machine, self._models_folder = machine, models_folder
        self._detector, self._classifier, self._sprayer = (
            RemoteNode(machine, name) for name in ("detector", "classifier", "sprayer")
        )
        self._classifiers: dict[str, str] = {}  # the classifier's `model`, for each detector's that has run

    def jobs(self) -> list[Job]:
        status, running = self._machine.status, self._machine.model
        if not self._machine.node.settings.own_detector:
            return [Job("selective", "", status.crop if status else ""), Job("fallow", "", "")]
        if running is None:
            raise WeedError("The detector is still starting: open this screen again in a moment.")
        own = [str(folder) for folder in sorted(self._models_folder.glob("*"))[:MAX_MODELS]]
        manifests: dict[str, DetectorManifest] = {}
        for model in dict.fromkeys([*shipped_names(), *own, *self._classifiers, running.model]):
            with contextlib.suppress(WeedError, OSError):
                manifests[model] = load_manifest(model, "detector")
        fallow = [model for model, manifest in manifests.items() if manifest.fallow_only]
        if (status and status.mode == "fallow") or not fallow:
            fallow = list(dict.fromkeys([*fallow, running.model]))
        return [
            *(
                Job("selective", name, each.crop, each.verdict)
                for name, each in manifests.items()
                if not each.fallow_only
            ),
            *(Job("fallow", name, "", manifests[name].verdict) for name in fallow if name in manifests),
        ]

    async def choose(self, choice: JobChoice) -> None:
        job = next((job for job in self.jobs() if (job.mode, job.model) == (choice.mode, choice.model)), None)
        if job is None:
            raise WeedError("That is not on the list: open this screen again.")
        if job.model and job.model != (before := await self._detector.get("model")):
            self._classifiers[before] = await self._classifier.get("model")
            try:
                await self._load(job.model)
            except WeedError:
                await self._load(before)
                raise
        height = {} if choice.crop_height is None else {"crop_height": choice.crop_height}
        await self._sprayer.set(mode=job.mode, **({"crop": job.crop} if job.model else {}), **height)

    async def expose(self, feed: Feed, seconds: float) -> None:
        await (await self._source_of(feed)).set(exposure=seconds)

    async def _load(self, model: str) -> None:
        # A classifier that hears of a detector for another crop ends its process.
        await self._classifier.bring_to("unconfigured")
        await _restart(self._detector, model=model)
        await _restart(self._classifier, model=self._classifiers.get(model, ""))

    async def _source_of(self, feed: Feed) -> RemoteNode:
        node = self._machine.node
        topic = node.resolve_topic_name(feed.image_topic)
        for publisher in await self._machine.on_node_thread(lambda: node.get_publishers_info_by_topic(topic)):
            camera = RemoteNode(self._machine, f"{publisher.node_namespace.rstrip('/')}/{publisher.node_name}")
            with contextlib.suppress(WeedError):
                if await camera.get("source"):  # another driver's `exposure` has other units
                    return camera
        raise WeedError("This camera has a driver of its own: set the exposure there.")


async def _restart(node: RemoteNode, **parameters: Any) -> None:
    await node.bring_to("unconfigured")
    await node.set(**parameters)
    await node.bring_to("active")
