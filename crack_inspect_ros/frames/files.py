"""Image files, and the bytes of compressed image messages."""

import io
import os
import re
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import get_native_id
from typing import TextIO

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin, UnidentifiedImageError

from crack_inspect_ros.errors import BadFrameError, InspectError
from crack_inspect_ros.frames.geometry import Array

SUFFIXES = {
    *(".jfif", ".jpe", ".jpeg", ".jpg", ".tif", ".tiff"),
    *(".bmp", ".pgm", ".png", ".ppm", ".webp"),
}
RAW_SUFFIXES = {".3fr", ".arw", ".cr2", ".cr3", ".dng", ".iiq", ".nef", ".orf", ".raf", ".rw2"}
"""Most of these are TIFF files, and a TIFF reader would give their small preview."""
BAG_SUFFIXES = {".db3", ".mcap", ".zstd"}
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4"}
MAX_PIXELS = 100_000_000
_MAKE, _ORIENTATION, _DNG_VERSION = 271, 274, 50706
"""TIFF and EXIF tags."""
_PARSER_ERRORS = LookupError, SyntaxError, TypeError, ValueError, struct.error
"""What Pillow raises for damaged tags."""
_RAW = "it is a camera's raw file; export it as JPEG or 16-bit TIFF"


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise BadFrameError(f"its size is {width}×{height}; images must have 1 to 100 M pixels")


def decode_file(data: bytes) -> Array:
    """Grey or BGR at the file's own depth, turned as its EXIF says."""
    try:
        if data.startswith((b"II*\0", b"MM\0*")):
            _check_tiff(io.BytesIO(data))
        with Image.open(stream := io.BytesIO(data)) as header:
            check_size(*header.size)
            # OpenCV 4 would make up the rest of the picture, and it would pass as sound concrete.
            if header.format == "JPEG" and data.find(b"\xff\xd9", stream.tell()) < 0:
                raise BadFrameError("it is cut short")
    except Image.DecompressionBombError as error:
        raise BadFrameError("its header claims over 100 M pixels") from error
    except (UnidentifiedImageError, OSError) as error:
        cause = "it is not a JPEG, PNG, TIFF, BMP or WebP image" if data else "it is empty"
        raise BadFrameError(cause) from error
    except _PARSER_ERRORS as error:
        raise BadFrameError("its header is damaged") from error
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise BadFrameError("its image data is damaged")
    return pixels


def _check_tiff(stream: io.BytesIO) -> None:
    """Refuse the kinds that OpenCV reads wrongly, or only in part."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(stream.read(8).ljust(8, b"\0"))
    stream.seek(tags.next or 0)
    tags.load(stream)
    bits = tags.get(TiffImagePlugin.BITSPERSAMPLE, (1,))
    if _DNG_VERSION in tags:
        raise BadFrameError(_RAW)
    if tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1) > 1 and bits[0] > 8:
        if bits[0] > 16 or 3 in tags.get(TiffImagePlugin.SAMPLEFORMAT, ()):
            raise BadFrameError("it is a colour TIFF of floats or 32 bits; save it with 8 or 16")
        if tags.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2:
            raise BadFrameError("it is a planar 16-bit TIFF; save it with interleaved channels")


def read_image(path: Path, unpack: Callable[[bytes], Array] = decode_file) -> Array:
    try:
        if path.suffix.lower() in RAW_SUFFIXES:
            raise BadFrameError(_RAW)
        return unpack(path.read_bytes())
    except BadFrameError as error:
        raise BadFrameError(f"Cannot read {path}: {error}.") from error


def exif_of(path: Path) -> tuple[int, bool]:
    """A readable image's EXIF orientation, and whether it names the camera that took it."""
    with suppress(*_PARSER_ERRORS), Image.open(path) as header:
        tags = header.getexif() if header.format != "PNG" or "exif" in header.info else {}
        return tags.get(_ORIENTATION, 1), _MAKE in tags
    return 1, False  # damaged tags do not spoil the picture


def encoded(suffix: str, pixels: Array) -> bytes:
    return cv2.imencode(suffix, pixels)[1].tobytes()


def jpeg(pixels: Array, quality: int = 70) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def write_image(path: Path, pixels: Array) -> None:
    """Unlike cv2.imwrite, this raises on a full disk."""
    path.write_bytes(encoded(path.suffix, pixels))


@contextmanager
def replacing(path: Path, before: Callable[[Path], None] = lambda _: None) -> Iterator[TextIO]:
    """A text file that takes the old one's place only once it is whole and on the disk.

    `before` is called with the new file just before that.
    """
    partial = path.with_name(f"{path.name}.{get_native_id()}.part")
    try:
        with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        before(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def listed(folder: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """A folder's images, or other files, in natural order (2 before 10). It need not exist."""
    found = (path for path in folder.glob("*") if not path.name.startswith("."))
    return sorted((p for p in sorted(found) if p.suffix.lower() in suffixes), key=natural)


def natural(path: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", path.name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def new_folder(path: Path) -> None:
    """Make a folder for output. Earlier results are never overwritten or mixed in."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InspectError(f"{path} already holds something. Name a new folder, or remove it.")
    path.mkdir(parents=True, exist_ok=True)
