"""Names of topics, and what to say when one is silent."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field

from weed_core.errors import WeedError

if TYPE_CHECKING:
    from rclpy.node import Node

MAX_CAMERAS = 16
OWN_IMAGES = ("crop_mask", "weed_mask", "spray_mask", "annotated", "preview")  # which no camera sends


def _check_cameras(names: list[str]) -> list[str]:
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in names):
        raise ValueError("a camera's name is letters, digits and underscores, and starts with no digit")
    if len(set(names)) < len(names):
        raise ValueError("a camera is named twice")
    return names


# The type of the `cameras` parameter.
Cameras = Annotated[
    list[str],
    Field(
        max_length=MAX_CAMERAS, description="Names of the cameras, which prefix their topics. Empty: one, unprefixed"
    ),
    AfterValidator(_check_cameras),
]


def ros_name(name: str) -> str:
    """The name, once checked."""
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", name, re.ASCII):
        raise WeedError(f"'{name}' is not a ROS name: use letters, digits, _ and /, with no digit after a /")
    return name


def camera_topic(camera: str, topic: str) -> str:
    return f"{camera}/{topic}" if camera else topic


def type_name(message_type: Any) -> str:
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


def explain_silence(node: Node, topic: str, message_types: list[Any]) -> str:
    """Why nothing arrives on a fully qualified topic, and what is there instead."""
    wanted = [type_name(message_type) for message_type in message_types]
    publishers = node.get_publishers_info_by_topic(topic)
    for publisher in publishers:
        if publisher.topic_type in wanted:
            return f"waiting for {topic}: node {publisher.node_name} offers it but sends nothing that arrives"
    if publishers:
        return f"waiting for {topic}: it carries {publishers[0].topic_type}, not {' or '.join(wanted)}"
    others = [
        name
        for name, types in node.get_topic_names_and_types()
        if set(types) & set(wanted) and name.rpartition("/")[2] not in OWN_IMAGES and node.count_publishers(name)
    ]
    instead = f"of its type there is {', '.join(sorted(others)[:8])}" if others else f"no topic carries {wanted[0]}"
    return f"waiting for {topic}: nobody publishes it; {instead}"
