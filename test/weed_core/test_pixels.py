import contextlib
import json
import subprocess
from array import array

import cv2
import numpy as np
import pytest
from camera_frames import BAYER, COLOUR_ENCODINGS, PLAIN, encode, painted_ground
from hypothesis import given, settings
from hypothesis import strategies as st
from sensor_msgs.msg import CompressedImage, Image

from weed_core.errors import WeedError
from weed_core.pixels import read_picture

GROUND = painted_ground(640, 368)

# cv_bridge fails under NumPy 2, so the system's Python runs it.
CV_BRIDGE = """
import json, sys, cv_bridge, numpy, sensor_msgs.msg
for path, fields in json.load(sys.stdin):
    message = sensor_msgs.msg.Image(data=open(path, "rb").read(), **fields)
    numpy.save(path + ".npy", cv_bridge.CvBridge().imgmsg_to_cv2(message, "bgr8"))
"""


def difference(first, second):
    assert (first.shape, first.dtype) == (second.shape, np.uint8)
    return np.abs(first.astype(int) - second)


@pytest.mark.parametrize("encoding", COLOUR_ENCODINGS)
def test_every_encoding_gives_the_picture_whole_or_shrunk_whatever_its_padding_and_byte_order(encoding):
    plain = read_picture(encode(GROUND, encoding))
    assert difference(plain.bgr, GROUND).mean() <= (0 if encoding in PLAIN else 1.5)
    for size in ((128, 96), (416, 256)):
        assert difference(plain.resized(*size), cv2.resize(GROUND, size)).mean() < 2
    for padding, big_endian in ((3, False), (16, True)):
        awkward = read_picture(encode(GROUND, encoding, padding=padding, big_endian=big_endian))
        assert difference(awkward.bgr, plain.bgr).max() == 0
        assert difference(awkward.resized(128, 96), plain.resized(128, 96)).max() == 0


@pytest.mark.parametrize("encoding", ["mono8", "mono16"])
def test_mono_becomes_grey(encoding):
    grey = cv2.cvtColor(GROUND, cv2.COLOR_BGR2GRAY)
    assert difference(read_picture(encode(GROUND, encoding, padding=5)).bgr, np.dstack([grey] * 3)).max() == 0


def test_conversions_agree_with_cv_bridge(tmp_path):
    python = ["/usr/bin/python3", "-I", "-c"]
    if subprocess.run([*python, "import cv_bridge, sensor_msgs.msg"], capture_output=True, env={}).returncode:
        pytest.skip("the system's Python has no cv_bridge (Debian: python3-cv-bridge and python3-sensor-msgs)")
    messages = {tmp_path / name: encode(GROUND, name) for name in [*PLAIN, *BAYER, "mono8", "mono16", "yuv422"]}
    jobs = []
    for path, message in messages.items():
        path.write_bytes(message.data)
        jobs.append((str(path), {key: getattr(message, key) for key in ("height", "width", "step", "encoding")}))
    subprocess.run([*python, CV_BRIDGE], input=json.dumps(jobs), text=True, check=True, env={})
    for path, message in messages.items():
        assert difference(read_picture(message).bgr, np.load(f"{path}.npy")).max() <= 1, message.encoding


def test_a_compressed_mosaic_is_demosaiced():
    raw = encode(GROUND, "bayer_grbg8")
    png = cv2.imencode(".png", np.reshape(raw.data, GROUND.shape[:2]))[1].tobytes()
    message = CompressedImage(format="bayer_grbg8; png compressed ", data=array("B", png))
    assert difference(read_picture(message).bgr, read_picture(raw).bgr).max() == 0


def transported(encoding, codec):
    """What ROS 2's compressed_image_transport makes of a camera's frame."""
    raw = encode(GROUND, encoding)
    pixels = np.frombuffer(raw.data, np.uint16 if encoding.endswith("16") else np.uint8).reshape(*GROUND.shape[:2], -1)
    target = ""
    if encoding in PLAIN and codec != "tiff":
        target = "bgr16" if encoding.endswith("16") and codec == "png" else "bgr8"
        pixels = GROUND.astype(np.uint16) * 257 if target == "bgr16" else GROUND
    elif codec == "jpeg":
        target, pixels = "mono8", cv2.cvtColor(GROUND, cv2.COLOR_BGR2GRAY)
    elif pixels.shape[2] == 4:
        pixels = pixels * np.array([1, 1, 1, 0], pixels.dtype)  # as some cameras leave their fourth byte
    data = cv2.imencode(f".{codec}", pixels)[1].tobytes()
    return CompressedImage(format=f"{encoding}; {codec} compressed {target}", data=array("B", data))


@pytest.mark.parametrize("codec", ["jpeg", "png", "tiff"])
@pytest.mark.parametrize("encoding", [*PLAIN, "bayer_rggb8", "bayer_gbrg16", "mono8", "mono16"])
def test_the_stock_compressed_transport_gives_the_raw_frame_or_says_that_it_lost_the_colour(encoding, codec):
    picture, raw = read_picture(transported(encoding, codec)), read_picture(encode(GROUND, encoding))
    if codec == "jpeg" and encoding in BAYER:
        with pytest.raises(WeedError, match="dropped its colour"):
            picture.resized(80, 46)
    else:
        assert difference(picture.bgr, raw.bgr).mean() < 2
        assert difference(picture.resized(80, 46), raw.resized(80, 46)).mean() < 5


def changed(encoding, **fields):
    message = encode(GROUND, encoding)
    for name, value in fields.items():
        setattr(message, name, value(message) if callable(value) else value)
    return message


def halved(message):
    return message.data[: len(message.data) // 2]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (Image(encoding="16UC1"), "16UC1 is a depth image"),
        (Image(encoding="32FC1"), "32FC1 is a depth image"),
        (CompressedImage(format="16UC1; compressedDepth png"), "depth image"),
        (Image(encoding="hsv8"), "'hsv8' is not supported"),
        (CompressedImage(format="h264", data=[0, 0, 0, 1]), "'h264' is not a picture"),
        (changed("rgb8", data=halved), "truncated"),
        (changed("nv12", data=lambda message: message.data[: 640 * 368]), "truncated"),
        (changed("jpeg", data=halved), "truncated"),
        (changed("jpeg", data=lambda message: halved(message) + array("B", b"\xff\xd9")), "truncated"),
        (transported("yuv422_yuy2", "jpeg"), "dropped its colour"),
        (changed("png", data=halved), "truncated"),
        (changed("rgb8", step=640), "needs a step of 1920"),
        (changed("yuyv", width=639), "must be even"),
        (changed("rgb8", width=0), "outside the limits"),
        (changed("png", data=lambda m: m.data[:16] + array("B", [0, 1, 0, 0] * 2) + m.data[24:]), "outside the limits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_images_are_refused_by_cause(message, cause):
    with pytest.raises(WeedError, match=cause):
        read_picture(message).resized(64, 32)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(COLOUR_ENCODINGS[:-2]), st.tuples(*[st.integers(0, 12)] * 2), st.integers(0, 99), st.booleans())
def test_any_geometry_gives_a_picture_or_a_plain_error(encoding, size, step, big_endian):
    message = Image(encoding=encoding, width=size[0], height=size[1], step=step, is_bigendian=int(big_endian))
    message.data.frombytes(bytes(700))
    with contextlib.suppress(WeedError):
        picture = read_picture(message)
        assert (picture.bgr.shape, picture.resized(2, 2).shape) == ((size[1], size[0], 3), (2, 2, 3))
