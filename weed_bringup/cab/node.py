"""The cab node. ROS runs on the main thread, the page's requests on the server's, and drawing on a third."""

from __future__ import annotations

import os
from contextlib import suppress

import cv2

from weed_bringup.cab.machine import Machine
from weed_bringup.cab.settings import CabSettings
from weed_bringup.cab.site import Site
from weed_bringup.web.server import Server
from weed_ros.diagnostics import Health
from weed_ros.node import FOLLOW_PERIOD, ManagedNode
from weed_ros.process import run_nodes

REST = 0.025  # s for which a message may wait, so that the viewers hold up no frame. A quarter of what Stop may take


class CabNode(ManagedNode[CabSettings]):
    def __init__(self) -> None:
        super().__init__("cab", CabSettings)
        self._server: Server | None = None

    def start(self) -> None:
        """The page is how a person learns that the other nodes are waiting, so it waits for no manager itself."""
        self.settings = self.settings.model_copy(update={"autostart": True})
        super().start()

    def activate(self) -> None:
        cv2.setNumThreads(1)
        self._machine = Machine(self)
        self._site = Site(self._machine, self.settings)
        self.every(FOLLOW_PERIOD, self._machine.review, steady=True)
        self._server = Server(self._site.application, self.settings.address, self.settings.token())
        # Not through the logger, whose lines go to /rosout and into every bag.
        print(f"The cab page is at:\n{self._server.invitation()}", flush=True)

    def deactivate(self) -> None:
        if self._server:
            self._server.close()
            self._server = None
        self._machine.close()

    def health(self) -> Health:
        return Health({"viewers": self._site.controls.viewers, "frames drawn": self._site.pictures.drawn})


def main() -> None:
    # It keeps its share of the processor, which Stop needs, but on waking it does not push a frame's work aside.
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    run_nodes(CabNode, images=True, rest=REST)


if __name__ == "__main__":
    main()
