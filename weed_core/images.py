"""Picture files, and folders of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.decoding import (
    DECODE_FLAGS,
    JPEG_START,
    PNG_START,
    Size,
    check_size,
    decode,
    is_heif,
    jpeg_reduction,
    opened,
    stored_size,
)
from weed_core.errors import WeedError

IMAGE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .bmp .tif .tiff .webp .heic .heif .hif .avif .jp2 .ppm .pgm .pnm".split()  # noqa: SIM905
)
# Most of these hold a small preview, which a decoder would take for the picture.
RAW_SUFFIXES = frozenset(".dng .cr2 .cr3 .nef .arw .raf .orf .rw2 .pef .srw .gpr .iiq .3fr".split())  # noqa: SIM905
OTHER_MEDIA_SUFFIXES = frozenset(".gif .jxl .exr .hdr .psd .mp4 .mov .avi .mkv .webm .mts".split())  # noqa: SIM905
ANNOTATED = ".boxes.jpg"  # ends the name of a picture that we drew on, which is no input to a later run
MAX_FILE_BYTES = 1 << 30
_ORIENTATION, _BITS_PER_SAMPLE = 0x0112, 258  # tags of EXIF and TIFF

Bgr = NDArray[np.uint8]


class Frame(NamedTuple):
    """`name` is the file's path within the source, or None in a video; `number` counts from 0."""

    name: str | None
    number: int
    bgr: Bgr


def natural_order(path: Path) -> list[int | str]:
    """A sort key that puts frame_2 before frame_10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", str(path)))]


def visible_files(folder: Path) -> list[Path]:
    """Every file below a folder, less hidden ones and what macOS adds to archives."""
    files = (path for path in folder.rglob("*") if path.is_file())
    shown = (p for p in files if not any(part.startswith((".", "__MACOSX")) for part in p.relative_to(folder).parts))
    return sorted(shown, key=natural_order)


def find_images(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.suffix.lower() in IMAGE_SUFFIXES]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Makes the file the subject of what goes wrong in decoding it."""
    try:
        yield
    except OSError as error:
        raise WeedError(f"cannot read {path}: {error.strerror}") from None
    except WeedError as error:
        raise WeedError(f"{path} {error}") from None


def picture_size(path: Path) -> tuple[int, int, int]:
    """Width and height as `read_image` gives them, and the EXIF orientation that turned them, from the header alone."""
    with naming(path), path.open("rb") as file, opened(file) as picture:
        check_size(*picture.size)
        (width, height), orientation = picture.size, picture.getexif().get(_ORIENTATION, 1)
        turned = orientation in (5, 6, 7, 8) and picture.format != "TIFF"  # Pillow turns a TIFF's size itself
    return (height, width, orientation) if turned else (width, height, orientation)


def read_image(path: Path, upright: bool = True) -> Bgr:
    """The picture as a viewer shows it: 8-bit BGR, turned upright by its EXIF tag."""
    return read_reduced(path, lambda width, height: (width, height), upright)[0]


def read_reduced(path: Path, size_for: Callable[[int, int], Size], upright: bool = True) -> tuple[Bgr, int]:
    """The picture, made smaller by the factor that comes with it, but no smaller than `size_for` its size."""
    with naming(path):
        if path.stat().st_size > MAX_FILE_BYTES:
            raise WeedError(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MB for one picture")
        content = path.read_bytes()
        if not content.startswith(JPEG_START):
            return _read_with_pillow(content, upright), 1
        check_size(*(size := stored_size(content)))
        factor = jpeg_reduction(size, size_for(*size))
        return decode(content, DECODE_FLAGS[factor] | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)), factor


def _read_with_pillow(content: bytes, upright: bool) -> Bgr:
    """OpenCV differs between versions and formats in what it does with orientation and alpha, and lacks HEIC."""
    from PIL import ImageOps

    with opened(content) as picture:
        check_size(*picture.size)
        if _has_more_pages(picture):
            raise WeedError("holds several pages or frames; save each as a picture of its own")
        is_deep = picture.mode.startswith("I") or 16 in getattr(picture, "tag_v2", {}).get(_BITS_PER_SAMPLE, ())
        is_deep |= content.startswith(PNG_START) and content[24] == 16
        if picture.mode == "F" or (picture.mode == "I" and picture.format == "TIFF"):
            raise WeedError("holds measurements such as depth or reflectance, not colours of 8 or 16 bits")
        if upright:
            ImageOps.exif_transpose(picture, in_place=True)
        bgr = _as_bgr(picture)
    if is_deep and bgr.max() < 64:
        raise WeedError("uses under a quarter of its 16-bit range, as depth and 10- to 14-bit data do; scale it up")
    return bgr


def _has_more_pages(picture: Any) -> bool:
    if picture.format != "TIFF":
        return getattr(picture, "n_frames", 1) > 1
    if not picture.is_animated:
        return False
    picture.seek(1)
    is_page = not picture.tag_v2.get(254, 0) & 0b101  # NewSubfileType: neither an overview nor a mask
    picture.seek(0)
    return is_page


def _as_bgr(picture: Any) -> Any:
    if picture.mode.startswith("I"):
        return cv2.cvtColor((np.asarray(picture) >> 8).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    if not picture.has_transparency_data:
        return cv2.cvtColor(np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB")), cv2.COLOR_RGB2BGR)
    rgba = np.asarray(picture.convert("RGBA"))
    bgr, hidden = cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGR), rgba[..., 3] == 0
    if not hidden.all():  # some cameras leave their fourth byte zero
        bgr[hidden] = 0
    return bgr


def picture_files(source: Path, warn: Callable[[str], None] = lambda _: None) -> dict[str, Path]:
    """The pictures that a file or folder names, by their path within it; empty for any other file."""
    if not source.exists():
        raise WeedError(f"{source} does not exist")
    if not source.is_dir():
        if source.suffix.lower() in RAW_SUFFIXES:
            raise WeedError(f"{source} is a camera's raw file; develop it to JPEG, PNG or TIFF")
        return {source.name: source} if source.suffix.lower() in IMAGE_SUFFIXES or _is_still(source) else {}
    files = visible_files(source)
    found = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    if others := [path for path in files if path.suffix.lower() in RAW_SUFFIXES | OTHER_MEDIA_SUFFIXES]:
        kinds = ", ".join(sorted({path.suffix.lower() for path in others}))
        warn(f"passed over {len(others)} files of kinds that are not read in a folder ({kinds}), first {others[0]}")
    if not (paths := [path for path in found if not path.name.endswith(ANNOTATED)] or found):
        raise WeedError(f"{source} holds no pictures ({', '.join(sorted(IMAGE_SUFFIXES))})")
    return {path.relative_to(source).as_posix(): path for path in paths}


def _is_still(path: Path) -> bool:
    """For a picture with no ending, or a wrong one. A JPEG may be the first frame of an MJPEG video."""
    if not path.is_file():
        return False
    with naming(path), path.open("rb") as file:
        start = file.read(12)
    return (
        is_heif(start)
        or start.startswith((PNG_START, b"II*\0", b"MM\0*"))
        or (start.startswith(JPEG_START) and not path.suffix)
    )


def require_bgr(image: object) -> None:
    if not isinstance(image, np.ndarray):
        raise WeedError(f"a frame must be a NumPy array of BGR pixels, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise WeedError(f"a frame must be uint8 BGR of shape (height, width, 3), not {image.dtype} {image.shape}")
