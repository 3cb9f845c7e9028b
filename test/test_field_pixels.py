"""However a camera packs or spoils its picture, the same cracks come out."""

import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from matplotlib import colormaps

from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.flir import decode_thermal_file
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import resizing, translation
from crack_inspect_ros.frames.levels import stretched
from crack_inspect_ros.frames.messages import decode
from crack_inspect_ros.frames.thermal import plain_thermal
from crack_inspect_ros.learning.metrics import count
from crack_inspect_ros.pipeline import Pipeline

rng = np.random.default_rng(0)


@pytest.fixture(scope="module")
def mask_of(flight):
    """With no RGB given it is black, so that the mask rests on thermal alone."""
    pipeline = Pipeline(sequence=False)

    def mask_of(rgb=None, thermal=None, homography=None):
        rgb = Frame(np.zeros((512, 640), np.uint8) if rgb is None else rgb)
        thermal = None if thermal is None else Frame(plain_thermal(thermal))
        placed = flight.rgb_from_thermal(1, 1) if homography is None else homography
        return pipeline.process(Pair(rgb, thermal, rgb_from_thermal=placed)).mask > 0

    return mask_of


def spoilt(counts, *values):
    result = counts.astype(np.float32)
    for value in values:
        result[rng.random(counts.shape) < 0.001] = value
    return result


def coloured(name):
    return lambda counts: colormaps[name](stretched(counts.astype("f4")), bytes=True)[
        ..., 2::-1
    ].copy()


def telemetry(top, bottom):
    def padded(counts):
        words = rng.integers(0, 65536, (2, counts.shape[1]), np.uint16) * (
            rng.random(counts.shape[1]) < 0.3
        )
        return np.vstack([words[:top], counts, words[:bottom]])

    return padded


THERMAL = {
    "14 bits": lambda counts: (counts - 20_000) * 1,
    "signed": lambda counts: (counts.astype(int) - 29_000).astype(np.int16),
    "celsius": lambda counts: counts.astype(np.float32) / 100 - 273.15,
    "8 bits": lambda counts: stretched(counts.astype("f4")),
    "black-hot": lambda counts: 255 - stretched(counts.astype("f4")),
    "bad pixels": lambda counts: spoilt(counts, np.nan, np.inf, -np.inf, 0, 65535),
    "telemetry above": telemetry(2, 0),
    "telemetry below": telemetry(0, 2),
    **{name: coloured(name) for name in ("inferno", "jet", "turbo", "rainbow", "gist_rainbow")},
    "OpenCV's rainbow": lambda counts: cv2.applyColorMap(
        stretched(counts.astype("f4")), cv2.COLORMAP_RAINBOW
    ),
}


@pytest.mark.parametrize("name", THERMAL)
def test_thermal(flight, mask_of, name):
    counts = flight.thermal(1).pixels
    clean = mask_of(thermal=counts)
    assert clean.sum() > 1000
    assert count(mask_of(thermal=THERMAL[name](counts)), clean).centreline_f1 > 0.88


@pytest.mark.parametrize(("centre", "radius", "counts_up"), [(25, 14, 15_000), (0, 70, 1500)])
def test_a_lamp_in_the_thermal_view_is_no_crack_and_changes_nothing_elsewhere(
    flight, mask_of, centre, radius, counts_up
):
    counts = flight.thermal(1).pixels
    lamp = cv2.circle(np.zeros_like(counts), (centre, centre), radius, (counts_up,), -1)
    with_lamp, clean = mask_of(thermal=counts + cv2.blur(lamp, (3, 3))), mask_of(thermal=counts)
    assert count(with_lamp[:, 220:], clean[:, 220:]).centreline_f1 > 0.95
    assert np.count_nonzero(with_lamp > cv2.dilate(np.uint8(clean), np.ones((9, 9)))) < 100


def bayer(bgr, scale):
    mosaic = np.zeros(bgr.shape[:2], np.uint16)
    for y, x, channel in ((0, 0, 2), (0, 1, 1), (1, 0, 1), (1, 1, 0)):
        mosaic[y::2, x::2] = bgr[y::2, x::2, channel]
    return mosaic * scale if scale > 1 else mosaic.astype(np.uint8)


RGB = {
    "mono16": lambda bgr: (Frame(bgr).grey * 256).astype(np.uint16),
    "bayer_rggb8": lambda bgr: bayer(bgr, 1),
    "bayer_rggb16": lambda bgr: bayer(bgr, 16),
    "yuyv": lambda bgr: np.dstack(
        [np.rint(16 + Frame(bgr).grey * 219 / 255), np.full(bgr.shape[:2], 128)]
    ).astype(np.uint8),
}


@pytest.mark.parametrize("encoding", RGB)
def test_rgb(flight, mask_of, encoding):
    bgr = flight.rgb(1).pixels
    packed = RGB[encoding](bgr)
    message = SimpleNamespace(
        encoding=encoding,
        width=640,
        height=512,
        step=packed.strides[0],
        is_bigendian=0,
        data=packed.tobytes(),
    )
    assert count(mask_of(decode(message)), mask_of(bgr)).centreline_f1 > 0.9


@pytest.mark.parametrize("size", [(80, 60), (333, 251), (1280, 1024)])
def test_the_edge_of_a_small_thermal_view_is_no_crack(flight, mask_of, size):
    counts = cv2.resize(flight.thermal(1).pixels[60:160, 100:220], size)
    inset = translation((100, 100)) @ resizing(size, (400, 300))
    edge = cv2.rectangle(np.zeros((512, 640), np.uint8), (100, 100), (499, 399), (1,), 9) > 0
    for rgb in (None, flight.rgb(1).pixels):
        added = mask_of(rgb, counts, inset) & ~mask_of(rgb)
        assert added[edge].mean() < 0.03


def radiometric_jpeg(raw):
    record = struct.pack("<HHH26x", 2, 8, 6) + raw
    container = (
        struct.pack(">4s16xIII32xH10xII12x", b"FFF", 100, 64, 1, 1, 96, len(record)) + record
    )
    picture, segments = cv2.imencode(".jpg", np.zeros((48, 64, 3), np.uint8))[1].tobytes(), b""
    for index, part in enumerate((container[:70], container[70:])):
        segments += struct.pack(">HH6sBB", 0xFFE1, len(part) + 10, b"FLIR\0\1", index, 1) + part
    return picture[:2] + segments + picture[2:]


def test_a_radiometric_jpeg_gives_its_counts():
    counts = np.arange(15_000, 15_048, dtype=np.uint16).reshape(6, 8)
    pngs = [cv2.imencode(".png", each)[1].tobytes() for each in (counts, counts.byteswap())]
    for raw in (counts.tobytes(), *pngs):
        assert np.array_equal(decode_thermal_file(radiometric_jpeg(raw)), counts)
    with pytest.raises(BadFrameError, match="radiometric data is damaged"):
        decode_thermal_file(radiometric_jpeg(b"short"))
