import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from camera_frames import painted_ground
from PIL import Image

from weed_core.errors import WeedError
from weed_core.images import picture_files, picture_size, read_image

BGR = painted_ground(160, 96, plants=3)
RGB = Image.fromarray(BGR[..., ::-1])


def saved(picture, kind, **options):
    picture.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def by_opencv(pixels, ending):
    return cv2.imencode(ending, pixels)[1].tobytes()


def with_alpha(alpha):
    return Image.fromarray(np.dstack([BGR[..., ::-1], np.broadcast_to(np.uint8(alpha), BGR.shape[:2])]))


def turned(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(RGB.rotate(90, expand=True), kind, exif=exif)


def png_claiming(width, height):
    content = saved(RGB, "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def half(content):
    return content[: len(content) // 2]


def read(folder, content):
    (path := folder / "picture.jpg").write_bytes(content)  # the content decides, not the name
    return read_image(path)


ALIKE = {
    **{f"turned {kind}": turned(kind) for kind in ("JPEG", "PNG", "TIFF", "WEBP", "AVIF")},
    **{f"CMYK {kind}": saved(RGB.convert("CMYK"), kind) for kind in ("JPEG", "TIFF")},
    **{f"alpha {value} {kind}": saved(with_alpha(value), kind) for kind in ("PNG", "TIFF") for value in (0, 128)},
    **{f"16-bit {ending}": by_opencv(BGR.astype(np.uint16) * 257, ending) for ending in (".png", ".tif")},
    "palette": saved(RGB.quantize(), "PNG"),
    "progressive": saved(RGB, "JPEG", progressive=True),
    "a phone's JPEG with a gain map": saved(RGB, "MPO", save_all=True, append_images=[RGB.resize((40, 24))]),
    "PPM": saved(RGB, "PPM"),
}
REFUSED = {
    "pages": (saved(RGB, "TIFF", save_all=True, append_images=[RGB]), "several pages"),
    "animation": (saved(RGB, "WEBP", save_all=True, append_images=[RGB.rotate(180)]), "several pages"),
    "12 bits in 16": (by_opencv(BGR.astype(np.uint16) * 16, ".tif"), "16-bit range"),
    "depth in mm": (by_opencv(np.full((9, 9), 1000, np.uint16), ".png"), "16-bit range"),
    "depth in m": (by_opencv(np.ones((9, 9), np.float32), ".tif"), "measurements"),
    "reflectance": (by_opencv(BGR.astype(np.float32), ".tif"), "not a picture in colour or grey of 8 or 16 bits"),
    "a JPEG that lost its middle": (half(saved(RGB, "JPEG", quality=95)) + b"\xff\xd9", "truncated"),
    **{f"half a {kind}": (half(saved(RGB, kind)), "truncated") for kind in ("JPEG", "PNG", "TIFF", "WEBP", "AVIF")},
    "empty": (b"", "not a picture"),
    "one row": (saved(RGB.resize((9, 1)), "PNG"), "outside the limits"),
    "huge": (png_claiming(20_000, 20_000), "outside the limits"),
    "vast": (png_claiming(60_000, 60_000), "outside the limits"),
}


@pytest.mark.parametrize("kind", ALIKE)
def test_a_picture_reads_as_a_viewer_shows_it(tmp_path, kind):
    assert np.abs(read(tmp_path, ALIKE[kind]).astype(int) - BGR).mean() < 3
    assert picture_size(tmp_path / "picture.jpg")[:2] == (160, 96)


@pytest.mark.parametrize("kind", REFUSED)
def test_what_would_be_misread_is_refused_by_name(tmp_path, kind):
    content, cause = REFUSED[kind]
    with pytest.raises(WeedError, match=rf"picture\.jpg .*{cause}"):
        read(tmp_path, content)


def test_a_whole_jpeg_with_grey_borders_is_not_taken_for_a_cut_one(tmp_path):
    boxed = np.pad(BGR, ((32, 32), (0, 0), (0, 0)), constant_values=128)
    assert (read(tmp_path, by_opencv(boxed, ".jpg"))[-1] == 128).all()


def test_what_is_transparent_is_not_seen(tmp_path):
    bgr = read(tmp_path, saved(with_alpha(np.arange(160) // 80 * 255), "PNG"))
    assert not bgr[:, :80].any() and (bgr[:, 80:] == BGR[:, 80:]).all()


def test_a_tiff_with_overviews_is_one_picture(tmp_path):
    overview = RGB.resize((80, 48))
    overview.encoderinfo = {"tiffinfo": {254: 1}}
    assert (read(tmp_path, saved(RGB, "TIFF", save_all=True, append_images=[overview])) == BGR).all()


def test_a_phones_heic_is_read_with_all_its_tiles(shared_data):
    assert read_image(path := shared_data.parent / "cases/field.heic").shape == (972, 1728, 3)
    assert picture_size(path)[:2] == (1728, 972)


def test_a_folder_names_what_it_passes_over_and_a_picture_is_no_video(tmp_path):
    for name in ("a.HEIC", "b.avif", "c.DNG", "d.mp4", "notes.txt"):
        (tmp_path / name).touch()
    warnings = []
    assert list(picture_files(tmp_path, warnings.append)) == ["a.HEIC", "b.avif"]
    assert "2 files" in warnings[0] and "(.dng, .mp4)" in warnings[0]
    with pytest.raises(WeedError, match="raw file"):
        picture_files(tmp_path / "c.DNG")
    (tmp_path / "download").write_bytes(saved(RGB, "AVIF"))
    assert picture_files(tmp_path / "download") and not picture_files(tmp_path / "d.mp4")
