"""The sensor's own counts, which a FLIR radiometric JPEG carries beside its palette picture."""

import io
import struct

import numpy as np
from PIL import Image

from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.files import check_size, decode_file
from crack_inspect_ros.frames.geometry import Array

_RAW_RECORD, _ENTRY_BYTES = 1, 32


def decode_thermal_file(data: bytes) -> Array:
    """As `decode_file`, but the counts where there are any."""
    picture = decode_file(data)
    with Image.open(io.BytesIO(data)) as header:
        segments = [content for _, content in getattr(header, "applist", [])]
    container = b"".join(each[8:] for each in segments if each.startswith(b"FLIR\0"))
    try:
        counts = _counts(container) if container.startswith(b"FFF\0") else None
    except (struct.error, ValueError) as error:
        raise BadFrameError("its radiometric data is damaged") from error
    return picture if counts is None else counts


def _counts(container: bytes) -> Array | None:
    order = ">" if struct.unpack_from(">I", container, 20)[0] < 1000 else "<"  # the version
    directory, entries = struct.unpack_from(order + "II", container, 24)
    for at in range(directory, directory + entries * _ENTRY_BYTES, _ENTRY_BYTES):
        kind, start, length = struct.unpack_from(order + "H10xII", container, at)
        if kind == _RAW_RECORD:
            return _raw_image(container[start : start + length])
    return None


def _raw_image(record: bytes) -> Array:
    order = "<" if record[:2] == b"\2\0" else ">"
    width, height = struct.unpack_from(order + "HH", record, 2)
    check_size(width, height)
    if not record[32:].startswith(b"\x89PNG"):
        counts = np.frombuffer(record, order + "u2", width * height, 32).reshape(height, width)
        return counts.astype(np.uint16)
    # Most of these cameras write the PNG's bytes in the wrong order. The right one is smooth.
    counts = decode_file(record[32:])
    return min(counts, counts.byteswap(), key=lambda each: np.abs(np.diff(each.astype(int))).mean())
