"""A video as a bag of one camera, so that it replays as any other."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rclpy.serialization import serialize_message
from std_msgs.msg import Header

from weed_bringup.calibration_file import read_calibration
from weed_core.errors import WeedError
from weed_core.images import Bgr, picture_files
from weed_core.video import Video
from weed_ros.messages import stamp_from_nanoseconds
from weed_tools.bags.bag import Bag, Message, is_bag, typestore
from weed_tools.bags.messages import CAMERA_INFO, IMAGE
from weed_tools.bags.storage import Topic

START = 10**9  # ns, the first frame's stamp; zero would mean none
_FRAME = "camera"
_IMAGES, _INFO = Topic("/video/image_raw", IMAGE), Topic("/video/camera_info", CAMERA_INFO)


def is_video(path: Path) -> bool:
    """Any file that is neither a bag nor a picture is tried as one."""
    return path.is_file() and not is_bag(path) and not picture_files(path)


class VideoBag(Bag):
    def __init__(self, path: Path, calibration: Path | None) -> None:
        contextlib.ExitStack.__init__(self)
        self.path, self._damage = path, list[str]()
        self._video = Video(path, self._damage.append)
        self.counts = Counter({_IMAGES: 1})  # at least; only decoding tells how many
        if calibration:
            self._info = read_calibration(calibration).camera_info()
            self._info.header = Header(stamp=stamp_from_nanoseconds(START), frame_id=_FRAME)
            self.counts[_INFO] = 1
            if (size := (self._info.width, self._info.height)) != self._video.size:
                sizes = ("×".join(map(str, each)) for each in (size, self._video.size))
                raise WeedError(f"{calibration} is for {next(sizes)}, but the frames of {path} are {next(sizes)}")

    def messages(self, *topics: Topic) -> Iterator[Message]:
        if _INFO in topics:
            yield Message(_INFO, START, serialize_message(self._info))
        for seconds, bgr in self._video.timed() if _IMAGES in topics else ():
            stamp = START + round(seconds * 1e9)
            yield Message(_IMAGES, stamp, _image(stamp, bgr))

    def damage(self) -> list[str]:
        return self._damage[-1:]


def _image(stamp: int, bgr: Bgr) -> bytes:
    """By rosbags, which copies the pixels once; rclpy takes several times as long."""
    types, (height, width) = typestore().types, bgr.shape[:2]
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9)), _FRAME)
    return typestore().serialize_cdr(types[IMAGE](header, height, width, "bgr8", 0, 3 * width, bgr.ravel()), IMAGE)
