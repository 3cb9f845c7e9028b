import os
import pickle
import re
import struct
import subprocess
import zlib
from contextlib import suppress
from itertools import chain
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.frame import Frame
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
        (image(BGR[:, :7, :2], "yuyv"), "cannot be 7×6"),
        (image(BGR, "hsv"), "'hsv' is unknown"),
        (SimpleNamespace(format="jpeg", data=b"junk"), "not a JPEG"),
        (SimpleNamespace(format="jpeg", data=cv2.imencode(".jpg", BGR)[1][:-9]), "cut short"),
        (SimpleNamespace(format="h264", data=b"junk"), "read from bags only"),
        (SimpleNamespace(format="png", data=huge_png()), "100 M"),
    ],
)
def test_a_bad_image_is_named(message, cause):
    with pytest.raises(BadFrameError, match=cause):
        decode(message)


NUMERIC = [
    f"{kind}C{n}" for kind in ("8U", "8S", "16U", "16S", "32S", "32F", "64F") for n in (1, 3, 4)
]
NAMED = [
    f"{name}{bits}"
    for name in (
        "mono",
        "rgb",
        "bgr",
        "rgba",
        "bgra",
        "bayer_rggb",
        "bayer_bggr",
        "bayer_gbrg",
        "bayer_grbg",
    )
    for bits in (8, 16)
]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv21", "nv24"]


@settings(max_examples=400)
@given(
    st.sampled_from(NUMERIC + NAMED + YUV),
    st.integers(0, 9),
    st.integers(0, 9),
    st.integers(0, 80),
    st.binary(min_size=300),
    st.booleans(),
)
def test_any_message_decodes_to_its_stated_size_or_is_named(
    encoding, width, height, step, data, big
):
    message = SimpleNamespace(
        encoding=encoding, width=width, height=height, step=step, data=data, is_bigendian=big
    )
    with suppress(BadFrameError), np.errstate(all="ignore"):
        assert Frame(decode(message)).grey.shape == (height, width)


@pytest.mark.parametrize(
    ("encoding", "rows"), [("nv21", [[240, 90] * 2]), ("nv24", [[90, 240] * 2] * 4)]
)
def test_planar_yuv(encoding, rows):
    message = image(np.uint8([[81] * 4] * 2 + rows), encoding, height=2)
    assert decode(message)[1, 3].tolist() == pytest.approx([0, 0, 255], abs=2)


def test_every_encoding_of_sensor_msgs_is_known():
    headers = [
        Path(prefix).glob("include/**/image_encodings.hpp")
        for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(":")
    ]
    header = next(chain(*headers), None)
    if not header:
        pytest.skip("sensor_msgs' headers are not installed")
    defined = set(re.findall(r'const char \w+\[\] = "(\w+)"', header.read_text()))
    assert "bgr8" in defined
    for encoding in defined - {each for each in defined if each.endswith("C2")}:  # not a picture
        message = SimpleNamespace(
            encoding=encoding, width=4, height=4, step=128, data=bytes(9999), is_bigendian=0
        )
        assert decode(message).shape[:2] == (4, 4)


ORACLE = """
import pickle, sys, cv_bridge, sensor_msgs.msg
cases = pickle.load(sys.stdin.buffer)
convert = cv_bridge.CvBridge().imgmsg_to_cv2
decoded = [convert(sensor_msgs.msg.Image(**each), to) for each, to in cases]
pickle.dump([each.tolist() for each in decoded], sys.stdout.buffer)
"""


def test_decoding_agrees_with_cv_bridge():
    system = {"env": None if "/opt/ros" in os.environ.get("AMENT_PREFIX_PATH", "") else {}}
    if subprocess.run(
        ["/usr/bin/env", "/usr/bin/python3", "-c", "import cv_bridge, sensor_msgs.msg"],
        capture_output=True,
        **system,
    ).returncode:
        pytest.skip("the system's Python has no cv_bridge")
    rng, cases = np.random.default_rng(0), []
    for encoding in [*NAMED, "yuv422"]:
        bits = 16 if encoding.endswith("16") else 8
        channels = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4, "yuv": 2}.get(
            encoding.rstrip("0123456789"), 1
        )
        message = image(rng.integers(0, 2**bits, (6, 8, channels), f"u{bits // 8}"), encoding)
        cases.append((vars(message), encoding if "mono" in encoding else f"bgr{bits}"))
    answer = subprocess.check_output(
        ["/usr/bin/python3", "-c", ORACLE], input=pickle.dumps(cases), **system
    )
    for (fields, _), expected in zip(cases, pickle.loads(answer), strict=True):
        assert np.abs(decode(SimpleNamespace(**fields)) - np.array(expected)).max() <= 1, fields[
            "encoding"
        ]
