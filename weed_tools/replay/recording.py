"""A bag as the pipeline's inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from sensor_msgs.msg import CameraInfo

from weed_core.errors import WeedError
from weed_core.pixels import read_picture
from weed_ros.topics import camera_topic
from weed_tools.bags import messages
from weed_tools.bags.bag import Bag, Message
from weed_tools.bags.order import in_stamp_order
from weed_tools.bags.storage import Topic
from weed_tools.bags.topics import find_image_topic, find_topic, namespace_of
from weed_tools.replay.timeline import CAMERA_INFO, FIX, IMAGE, ODOM, TF_STATIC, Arrival, at_steady_speed

MAX_SPEED = 10.0  # m/s
CLOCKS_APART = 1.0  # s


class Recording:
    """`named` maps our topics, such as left/image_raw or odom, to the bag's. `notes` says what was assumed.

    `option` is how the user names a topic, with {} for the argument, such as camera_info.
    """

    def __init__(
        self,
        bag: Bag,
        cameras: Sequence[str],
        named: Mapping[str, str],
        speed: float | None,
        option: str,
        motion: str = "odometry",
    ) -> None:
        self.bag, self.speed, self._named, self._option = bag, speed, named, option
        self.cameras = list(cameras) or [""]
        self.notes: list[str] = []
        if speed is not None and not 0 < speed <= MAX_SPEED:
            raise WeedError(f"the speed must be above 0 and at most {MAX_SPEED:g} m/s, not {speed:g}")
        known = [camera_topic(camera, name) for camera in self.cameras for name in (IMAGE, CAMERA_INFO)] + [ODOM, FIX]
        if unknown := set(named) - set(known):
            raise WeedError(f"a bag cannot feed '{min(unknown)}'; the inputs are {', '.join(known)}")

        self.sources: dict[tuple[str, str], Topic] = {}  # by camera and our topic
        if speed is not None and motion == "camera":
            raise WeedError(f"the camera's motion needs no {self._flag('speed')}: give one or the other")
        if motion == "twist" and speed is None:
            self._find("", ODOM, messages.ODOMETRY, messages.TWIST)
        elif motion == "odometry" and speed is None:
            self._find("", ODOM, messages.ODOMETRY)
        elif speed and any(topic.type == messages.ODOMETRY for topic in bag.counts):
            self.notes.append("the given speed is used, and not the bag's odometry")
        self._find_fix()
        for camera in self.cameras:
            images = self._find_images(camera)
            self._find(camera, CAMERA_INFO, messages.CAMERA_INFO, beside=namespace_of(images))
            self.sources[camera, IMAGE] = images
            self._check_clock(images)
        if len(set(self.sources.values())) < len(self.sources):
            raise WeedError(
                f"two cameras would share a topic; name each one's with {self._how(self.cameras[0], IMAGE)}"
            )
        self.moves = motion == "camera" or speed is not None or ("", ODOM) in self.sources
        if not self.moves:
            advice = f"give {self._flag('speed')} in m/s, or {self._flag('motion')} camera".replace(
                ":= camera", ":=camera"
            )
            self.notes.append(f"no odometry in the bag, so this stops at detections; {advice}")

    def arrivals(self, image_delay: int = 0) -> Iterator[Arrival]:
        """Each image comes `image_delay` nanoseconds after its stamp, and just after its camera's latest info."""
        arrivals = self._recorded_arrivals(image_delay)
        return arrivals if self.speed is None else at_steady_speed(arrivals, self.speed)

    def _recorded_arrivals(self, image_delay: int) -> Iterator[Arrival]:
        infos = {camera: self._first_info(camera) for camera in self.cameras}
        transforms = self._static_transforms()
        roles = {topic: role for role, topic in self.sources.items()}
        small = self.bag.streams([topic for topic, (_, name) in roles.items() if name != IMAGE])
        streams = [(small[topic], 0) if topic in small else (self.bag.messages(topic), image_delay) for topic in roles]
        time = None
        for placed in in_stamp_order(streams):
            camera, name = roles[placed.message.topic]
            if name == CAMERA_INFO:
                infos[camera] = placed.message
                continue
            # Only these move the clock: the others may be stamped long ago, or by a satellite.
            time = placed.time if name in (IMAGE, ODOM) else time
            if time is None:
                continue
            if transforms:
                yield Arrival(time, TF_STATIC, "", transforms.pop())
            if name == IMAGE and infos[camera]:
                yield Arrival(time, CAMERA_INFO, camera, infos[camera])
            yield Arrival(time, name, camera, placed.message)

    def _find(self, camera: str, name: str, *kinds: str, beside: str = "") -> None:
        named = self._named.get(camera_topic(camera, name), "")
        if topic := find_topic(self.bag, list(kinds), named, self._how(camera, name), beside):
            self.sources[camera, name] = topic

    def _find_fix(self) -> None:
        try:
            self._find("", FIX, messages.FIX)
        except WeedError as error:
            if FIX in self._named:
                raise
            self.notes.append(f"no satellite fixes are logged: {error}")

    def _find_images(self, camera: str) -> Topic:
        named = self._named.get(camera_topic(camera, IMAGE), "")
        return find_image_topic(self.bag, named, self._how(camera, IMAGE), camera if len(self.cameras) > 1 else "")

    def _first_info(self, camera: str) -> Any:
        if (topic := self.sources.get((camera, CAMERA_INFO))) and (first := next(self.bag.messages(topic), None)):
            return first
        for message in islice(self.bag.messages(self.sources[camera, IMAGE]), 100 * self.moves):
            try:
                picture = read_picture(image := messages.decode(message))
            except WeedError:
                continue
            self.notes.append(f"no camera_info for {message.topic.name}, so the rig's field_of_view_deg is used")
            info = CameraInfo(width=picture.width, height=picture.height)
            info.header.frame_id = image.header.frame_id
            return info
        return None

    def _static_transforms(self) -> list[Message]:
        """All in one message, or in none."""
        links: dict[str, Any] = {}
        for topic in self.bag.counts:
            if topic.type == messages.TRANSFORMS and topic.name.endswith("tf_static"):
                for message in self.bag.messages(topic):
                    try:
                        links |= {link.child_frame_id: link for link in messages.decode(message).transforms}
                    except WeedError as error:
                        self.notes += [str(error)] * (str(error) not in self.notes)
        store = messages.typestore()
        data = store.serialize_cdr(store.types[messages.TRANSFORMS](list(links.values())), messages.TRANSFORMS)
        return [Message(Topic(TF_STATIC, messages.TRANSFORMS), 0, bytes(data))] if links else []

    def _check_clock(self, images: Topic) -> None:
        odometry = self.sources.get(("", ODOM))
        first = [next(self.bag.messages(topic), None) for topic in (images, odometry) if topic]
        lags = [(message.recorded - message.stamp) * 1e-9 for message in first if message and message.stamp > 0]
        if len(lags) == 2 and abs(lag := lags[0] - lags[1]) > CLOCKS_APART:
            self.notes.append(
                f"{images.name} is stamped {lag:.3g} s behind the odometry; see the stamp_offset parameter"
            )

    def _how(self, camera: str, name: str) -> str:
        if (len(self.cameras) > 1 and camera) or name == FIX:
            return f"{self._flag('remap')} {camera_topic(camera, name)}:=TOPIC".replace(":= ", ":=")
        return self._flag("image" if name == IMAGE else name)

    def _flag(self, argument: str) -> str:
        return self._option.format(argument.replace("_", "-") if self._option.startswith("--") else argument)


def named_topics(cameras: Sequence[str], image: str, camera_info: str, odom: str, remaps: Mapping[str, str]) -> dict:
    if (image or camera_info) and len(cameras) > 1:
        raise WeedError("with several cameras, remap each one's topics, such as left/image_raw:=/cam0/image_raw")
    camera = cameras[0] if cameras else ""
    given = {camera_topic(camera, IMAGE): image, camera_topic(camera, CAMERA_INFO): camera_info, ODOM: odom}
    return {name: topic for name, topic in {**given, **remaps}.items() if topic}
