"""A bag as a source of pictures."""

from __future__ import annotations

import sys
from collections.abc import Callable, Container, Iterator
from pathlib import Path

from weed_core.errors import WeedError
from weed_core.images import Frame
from weed_core.pixels import read_picture
from weed_tools.bags.bag import Bag
from weed_tools.bags.messages import decode
from weed_tools.bags.topics import find_image_topic


def print_warning(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr)


def count_frames(path: str | Path, topic: str | None = None) -> int:
    with Bag(path) as bag:
        return bag.counts[find_image_topic(bag, topic or "", "--topic")]


def bag_frames(
    path: str | Path,
    topic: str | None = None,
    warn: Callable[[str], None] = print_warning,
    only: Container[int] | None = None,
) -> Iterator[Frame]:
    """One camera's frames as they were recorded. An unreadable one is passed over, and keeps its number."""
    with Bag(path) as bag:
        images = find_image_topic(bag, topic or "", "--topic")
        good, bad, problem = 0, 0, "its first message is cut short"
        for number, message in enumerate(bag.messages(images)):
            if only is not None and number not in only:
                continue
            try:
                bgr = read_picture(decode(message)).bgr
            except WeedError as error:
                bad, problem = bad + 1, problem if bad else f"frame {number}: {error}"
                continue
            good += 1
            yield Frame(None, number, bgr)
        if not good:
            raise WeedError(f"{path} has no readable frame on {images.name}; {problem}")
        if bad:
            warn(f"skipped {bad} unreadable of {good + bad} frames on {images.name}; {problem}")
        for damage in bag.damage():
            warn(damage)
