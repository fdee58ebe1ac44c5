"""Finds our inputs among a bag's topics: it chooses where only one fits, and lists them where several do."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from weed_core.errors import WeedError
from weed_core.pixels import read_picture
from weed_ros.topics import OWN_IMAGES
from weed_tools.bags.bag import Bag
from weed_tools.bags.messages import COMPRESSED_IMAGE, IMAGE, decode
from weed_tools.bags.storage import Topic

MAX_LISTED = 20


def find_topic(bag: Bag, types: Collection[str], named: str, option: str, beside: str = "") -> Topic | None:
    """The one that is `named`, or else the only one of these types, or the only one in the namespace `beside`."""
    fitting = [topic for topic in bag.counts if topic.type in types]
    if named:
        name = "/" + named.strip("/")
        for wanted in (name, f"{name}/compressed"):
            if topic := next((topic for topic in fitting if "/" + topic.name.lstrip("/") == wanted), None):
                return topic
        raise WeedError(f"{bag.path} has no {' or '.join(types)} on {name}; it holds {listing(fitting or bag.counts)}")
    near = [topic for topic in fitting if beside and namespace_of(topic) == beside]
    return _only(bag, near or fitting, option)


def find_image_topic(bag: Bag, named: str, option: str, camera: str = "") -> Topic:
    """Where several fit, it is the one with the `camera`'s name in its own."""
    if named and (topic := find_topic(bag, (IMAGE, COMPRESSED_IMAGE), named, option)):
        return topic
    images = [topic for topic in bag.counts if topic.type in (IMAGE, COMPRESSED_IMAGE)]
    raw = {f"{topic.name}/compressed" for topic in images}
    cameras = [topic for topic in images if topic.name not in raw and topic.name.split("/")[-1] not in OWN_IMAGES]
    if len(cameras) > 1:
        cameras = [topic for topic in cameras if _is_readable(bag, topic)] or cameras
    cameras = [topic for topic in cameras if camera and camera in topic.name.split("/")] or cameras
    if topic := _only(bag, cameras, option):
        return topic
    lack = f"{bag.path} has no camera images ({IMAGE} or CompressedImage); it holds {listing(bag.counts)}"
    raise WeedError("; ".join([lack, *bag.damage()]))


def namespace_of(topic: Topic) -> str:
    return topic.name.removesuffix("/compressed").rpartition("/")[0] + "/"


def listing(topics: Iterable[Topic]) -> str:
    named = [f"{name} ({kind})" for name, kind in sorted(topics)]
    more = f" and {len(named) - MAX_LISTED} more" if len(named) > MAX_LISTED else ""
    return ", ".join(named[:MAX_LISTED]) + more or "no messages"


def _only(bag: Bag, topics: list[Topic], option: str) -> Topic | None:
    if len(topics) > 1:
        raise WeedError(f"{bag.path} has several topics that fit; choose one with {option}: {listing(topics)}")
    return topics[0] if topics else None


def _is_readable(bag: Bag, topic: Topic) -> bool:
    """False for a depth camera. One bad frame does not rule a camera out."""
    for _, message in zip(range(3), bag.messages(topic), strict=False):
        try:
            read_picture(decode(message))
            return True
        except WeedError:
            continue
    return False
