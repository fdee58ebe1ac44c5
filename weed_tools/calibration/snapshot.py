"""One picture from a live camera, with its lens."""

from __future__ import annotations

from sensor_msgs.msg import CameraInfo

from weed_core.errors import WeedError
from weed_core.images import Bgr
from weed_core.pixels import read_picture
from weed_ros.camera import image_sources
from weed_ros.environment import use_fast_transport
from weed_sprayer.geometry.lens import Lens
from weed_sprayer.readings import read_lens
from weed_tools.listening import Sample, gather, tool_node

PATIENCE = 15.0  # s


def take_snapshot(topic: str) -> tuple[Bgr, Lens]:
    """`camera_info` is the topic beside the image's, as image_transport names it."""
    topic = "/" + topic.strip("/").removesuffix("/compressed")
    namespace, _, name = topic.rpartition("/")
    use_fast_transport()
    with tool_node("calibrate") as node:
        try:
            images = Sample(node, image_sources(node, topic))
            infos = Sample(node, [(f"{namespace}/camera_info", CameraInfo)])
        except RuntimeError:
            raise WeedError(f"{topic!r} is not a topic's name") from None
        gather(node, [images, infos], PATIENCE, lambda _, waiting: not waiting)
        if silences := [sample.silence(0) for sample in (images, infos) if not sample.complete]:
            raise WeedError("; ".join(silences))
    picture = read_picture(images.messages[0])
    return picture.bgr, read_lens(infos.messages[0], name.startswith("image_rect"), (picture.width, picture.height))
