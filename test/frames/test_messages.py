import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.messages import decode

BGR = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


def image(pixels, encoding, padding=0, big=False, **changes):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big else "<"), order="C")
    data = np.pad(rows.reshape(len(rows), -1).view(np.uint8), ((0, 0), (0, padding)))
    fields = {"height": len(rows), "width": rows.shape[1], "step": data.shape[1]}
    return SimpleNamespace(
        **fields | changes, encoding=encoding, is_bigendian=big, data=data.tobytes()
    )


@given(st.integers(0, 9), st.booleans())
def test_padding_and_byte_order_change_nothing(padding, big):
    deep = BGR.astype(np.uint16) * 200
    for pixels, encoding, expected in [
        (BGR, "bgr8", BGR),
        (BGR, "8UC3", BGR),
        (BGR[..., ::-1], "rgb8", BGR),
        (BGR[..., [2, 1, 0, 0]], "rgba8", BGR),
        (deep[..., ::-1], "rgb16", deep),
        (deep[..., 0], "mono16", deep[..., 0]),
        (BGR[..., 0].astype(np.int16) - 99, "16SC1", BGR[..., 0].astype(int) - 99),
        (BGR[..., 0].astype(np.float32) / 4, "32FC1", BGR[..., 0] / 4),
    ]:
        assert np.array_equal(decode(image(pixels, encoding, padding, big)), expected), encoding


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_pattern_is_named_by_its_first_row(pattern):
    level = {"b": 10, "g": 100, "r": 200}
    mosaic = np.tile(np.uint8([level[each] for each in pattern]).reshape(2, 2), (4, 4))
    assert decode(image(mosaic, f"bayer_{pattern}8"))[4, 4].tolist() == [10, 100, 200]


@pytest.mark.parametrize(
    ("encoding", "red"), [("yuv422", [90, 81, 240, 81]), ("yuv422_yuy2", [81, 90, 81, 240])]
)
def test_packed_yuv(encoding, red):
    pixels = np.tile(np.uint8(red).reshape(1, 2, 2), (2, 2, 1))
    assert decode(image(pixels, encoding))[0, 0] == pytest.approx([0, 0, 255], abs=2)


def test_a_compressed_image_keeps_sixteen_bits():
    deep = BGR[..., 0].astype(np.uint16) * 250
    message = SimpleNamespace(format="mono16; png", data=cv2.imencode(".png", deep)[1].tobytes())
    assert np.array_equal(decode(message), deep)


def huge_png():
    small = cv2.imencode(".png", BGR)[1].tobytes()
    header = b"IHDR" + struct.pack(">II", 11_000, 11_000) + small[24:29]
    return small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image(BGR, "bgr8", height=7), "too short"),
        (image(BGR, "bgr8", step=3), "too short"),
        (image(BGR, "bgr8", width=0), "size is 0×6"),
        (image(BGR, "bgr8", width=20_000, height=20_000), "100 M"),
        (image(BGR, "hsv"), "'hsv' is unknown"),
        (SimpleNamespace(format="jpeg", data=b"junk"), "not a JPEG"),
        (SimpleNamespace(format="jpeg", data=cv2.imencode(".jpg", BGR)[1][:-9]), "cut short"),
        (SimpleNamespace(format="png", data=huge_png()), "100 M"),
    ],
)
def test_a_bad_image_is_named(message, cause):
    with pytest.raises(BadFrameError, match=cause):
        decode(message)
