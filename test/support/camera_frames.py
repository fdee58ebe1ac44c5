"""Pictures of plants, and image messages in every encoding, written without the code under test."""

from array import array
from pathlib import Path

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage, Image

PLAIN = [f"{layout}{bits}" for layout in ("bgr", "rgb", "bgra", "rgba") for bits in (8, 16)]
BAYER = [f"bayer_{pattern}{bits}" for pattern in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24"]
COLOUR_ENCODINGS = [*PLAIN, *BAYER, *YUV, "8UC3", "jpeg", "png"]


def painted_ground(width=1024, height=576, plants=10, seed=0):
    """Soil with rosettes of leaves."""
    random = np.random.default_rng(seed)
    clods = cv2.resize(random.normal(0, 14, (height // 8, width // 8)), (width, height), interpolation=cv2.INTER_CUBIC)
    bgr = np.clip(np.array([80, 105, 140]) + clods[..., None], 0, 255).astype(np.uint8)
    for x, y in random.uniform(0.08, 0.92, (plants, 2)) * (width, height):
        for angle in np.arange(0, 360, 60) + random.uniform(0, 60):
            reach = random.uniform(14, 24)
            centre = (round(x + reach * np.cos(np.radians(angle))), round(y + reach * np.sin(np.radians(angle))))
            green = (np.array([70, 160, 95]) * random.uniform(0.75, 1.2)).tolist()
            cv2.ellipse(bgr, centre, (round(reach), round(reach / 2)), angle, 0, 360, green, -1, cv2.LINE_AA)
    return cv2.GaussianBlur(bgr, (0, 0), 1.2)


def real_frame(shared_data: Path):
    return cv2.imread(str(shared_data / "soy/test/20230103-GX010195_01080.jpg"))


def write_video(path, frames, rate=25):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def encode(bgr, encoding="bgr8", *, padding=0, big_endian=False, stamp=None, jpeg_quality=98):
    if encoding in ("jpeg", "png"):
        data = cv2.imencode(f".{encoding}", bgr, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] * (encoding == "jpeg"))[1]
        message = CompressedImage(format=f"bgr8; {encoding} compressed bgr8", data=array("B", data.tobytes()))
    else:
        rows = _rows(bgr, encoding)
        if encoding.endswith("16"):
            # The low byte is off by a little, so that a swap of the two cannot go unnoticed.
            rows = np.clip(rows.astype(int) * 257 + 100, 0, 65535).astype(">u2" if big_endian else "<u2").view(np.uint8)
        height, width = bgr.shape[:2]
        if encoding == "nv24":  # chroma rows are twice as long, padding included
            chroma = np.pad(rows[height:].reshape(height, -1), ((0, 0), (0, 2 * padding)))
            rows = np.vstack([np.pad(rows[:height], ((0, 0), (0, padding))), chroma.reshape(2 * height, -1)])
        else:
            rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
        message = Image(height=height, width=width, encoding=encoding, step=rows.shape[1], is_bigendian=int(big_endian))
        message.data.frombytes(rows.tobytes())
    message.header.frame_id = "camera"
    if stamp is not None:
        message.header.stamp = stamp
    return message


def _rows(bgr, encoding):
    height, width = bgr.shape[:2]
    planes = {"b": bgr[..., 0], "g": bgr[..., 1], "r": bgr[..., 2], "a": np.full((height, width), 255, np.uint8)}
    layout = "bgr" if encoding == "8UC3" else encoding.rstrip("168")
    if encoding in YUV:
        return _yuv_rows(bgr, encoding)
    if layout == "mono":
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    if layout.startswith("bayer_"):
        mosaic = np.empty((height, width), np.uint8)
        for place, colour in enumerate(layout[6:]):
            mosaic[place // 2 :: 2, place % 2 :: 2] = planes[colour][place // 2 :: 2, place % 2 :: 2]
        return mosaic
    return np.dstack([planes[colour] for colour in layout]).reshape(height, -1)


def _yuv_rows(bgr, encoding):
    height, width = bgr.shape[:2]
    bt601 = np.array([[24.966, 128.553, 65.481], [112.0, -74.203, -37.797], [-18.214, -93.786, 112.0]]) / 255
    yuv = (bgr @ bt601.T + (16, 128, 128)).round().astype(np.uint8)
    luma, chroma = yuv[..., 0], np.ascontiguousarray(yuv[..., 1:])
    if encoding.startswith("nv"):
        if encoding != "nv24":
            chroma = cv2.resize(chroma, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
        return np.vstack([luma, chroma[..., :: -1 if encoding == "nv21" else 1].reshape(-1, width)])
    chroma = cv2.resize(chroma, (width // 2, height), interpolation=cv2.INTER_AREA).reshape(height, width)
    return np.dstack([chroma, luma] if encoding in ("yuv422", "uyvy") else [luma, chroma]).reshape(height, -1)
