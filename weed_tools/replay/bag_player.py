"""The process that replay.launch.py starts beside the nodes. It ends when the bag does."""

from __future__ import annotations

import json
import signal
import sys
from pathlib import Path
from typing import Any

from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CompressedImage, Image

from weed_core.errors import WeedError
from weed_ros.process import give_up
from weed_tools.bags import Bag, messages
from weed_tools.replay.player import Player, player_node
from weed_tools.replay.recording import Recording
from weed_tools.replay.timeline import IMAGE

LAUNCH_OPTION = "{}:="


def play(job: dict[str, Any]) -> None:
    with Bag(Path(job["bag"])) as bag, player_node(job["ros_arguments"]) as node:
        recording = Recording(bag, job["cameras"], job["named"], job["speed"], LAUNCH_OPTION, job["motion"])
        twists = any(topic.type == messages.TWIST for topic in recording.sources.values())
        types = {camera: recording.sources[camera, IMAGE].type for camera in recording.cameras}
        player = Player(
            node,
            {camera: Image if kind == messages.IMAGE else CompressedImage for camera, kind in types.items()},
            odometry_type=None if job["motion"] == "camera" else TwistStamped if twists else Odometry,
        )
        print(f"playing {bag.path} in the namespace {node.get_namespace()}", flush=True)
        player.play(recording.arrivals(job["image_delay"]))
        for note in (*bag.damage(), *recording.notes):
            print(f"note: {note}")
        sprayed = player.status.weeds_sprayed if player.status else 0
        print(f"played {player.frames} frames, of which {player.answered} gave detections; {sprayed} weeds sprayed")


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        play(json.loads(sys.argv[1]))
    except KeyboardInterrupt:
        pass
    except WeedError as error:
        give_up(str(error))


if __name__ == "__main__":
    main()
