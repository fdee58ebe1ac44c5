"""One picture from a live camera, with its lens."""

from __future__ import annotations

import os
import time
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from weed_core.errors import WeedError
from weed_core.images import Bgr
from weed_core.pixels import read_picture
from weed_ros.environment import use_fast_transport
from weed_ros.listener import Listener
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.readings import read_lens

PATIENCE = 15.0  # s


def take_snapshot(topic: str) -> tuple[Bgr, Lens]:
    """`camera_info` is the topic beside the image's, as image_transport names it."""
    topic = "/" + topic.strip("/").removesuffix("/compressed")
    namespace, _, name = topic.rpartition("/")
    heard: dict[str, Any] = {}
    use_fast_transport()
    rclpy.init(args=[])
    try:
        node = rclpy.create_node(f"calibrate_{os.getpid()}")
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        images = [(topic, Image), (topic, CompressedImage), (f"{topic}/compressed", CompressedImage)]
        try:
            listeners = [
                Listener(node, images, lambda image: heard.update(image=image), depth=1),
                Listener(node, [(f"{namespace}/camera_info", CameraInfo)], lambda info: heard.update(info=info)),
            ]
        except RuntimeError:
            raise WeedError(f"{topic!r} is not a topic's name") from None
        deadline = time.monotonic() + PATIENCE
        while len(heard) < 2:
            if time.monotonic() > deadline:
                raise WeedError("; ".join(filter(None, (listener.silence() for listener in listeners))))
            for listener in listeners:
                listener.follow()
            executor.spin_once(timeout_sec=0.1)
    finally:
        rclpy.try_shutdown()
    picture = read_picture(heard["image"])
    return picture.bgr, read_lens(heard["info"], name.startswith("image_rect"), (picture.width, picture.height))
