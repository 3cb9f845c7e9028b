"""sensor_msgs images as arrays, whether the message is rclpy's or read from a bag."""

import re
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from crack_inspect_ros.errors import BadFrameError, InspectError
from crack_inspect_ros.frames.files import check_size, decode_file
from crack_inspect_ros.frames.flir import decode_thermal_file
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.lens import Lens, distorting
from crack_inspect_ros.frames.thermal import plain_thermal

# ROS names a Bayer pattern by its first row and OpenCV by its second.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_COLOUR = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
} | {f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()}
_LAYOUTS: dict[str, tuple[str, int, int | None]] = {
    f"{name}{bits}": (f"u{bits // 8}", channels, code)
    for name, (channels, code) in _COLOUR.items()
    for bits in (8, 16)
} | {
    "yuv422": ("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "nv12": ("u1", 1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2BGR_NV21),
    "nv24": ("u1", 1, None),
}
_PLANES = {"nv12": 1.5, "nv21": 1.5, "nv24": 3}


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


class Incoming:
    """An image message, decoded only if it is used."""

    def __init__(self, message: Any, lens: Lens | None = None, arrival_ns: int = 0) -> None:
        self.message, self.lens, self.arrival_ns = message, lens, arrival_ns
        self.header = message.header
        self.stamp_ns = stamp_ns(message.header)
        self.time_ns = self.stamp_ns or arrival_ns

    def decoded(self) -> Frame:
        return Frame(decode(self.message), self.time_ns, self.lens)

    def thermal(self, clock_offset_ns: int = 0) -> Frame:
        pixels = plain_thermal(decode(self.message, decode_thermal_file))
        return Frame(pixels, self.time_ns - clock_offset_ns, self.lens)


def video_codec(message: Any) -> str | None:
    """FFmpeg's name for it, if the message is a packet of video rather than an image."""
    named = (
        ""
        if hasattr(message, "step")
        else getattr(message, "format", getattr(message, "encoding", ""))
    )
    codecs = (("h264", r"[hx]\.?264|avc"), ("hevc", r"[hx]\.?265|hevc"))
    return next((codec for codec, pattern in codecs if re.search(pattern, named, re.I)), None)


def is_deep_grey(message: Any) -> bool:
    """Whether it has one channel of over 8 bits, as raw thermal does."""
    try:
        pixels = decode(message) if message else None
    except BadFrameError:
        return False
    return pixels is not None and pixels.ndim == 2 and pixels.itemsize > 1


def lens_of(info: Any) -> Lens | None:
    return distorting(camera_of(info))


def camera_of(info: Any, rectified: bool = False) -> Lens | None:
    """From a CameraInfo, whose fields are capitals in ROS 1.

    Its size and matrix are those of the whole sensor, before any region of interest and binning.
    """
    k, d, p = (info.k, info.d, info.p) if hasattr(info, "k") else (info.K, info.D, info.P)
    if rectified:
        k, d = np.reshape(p, (3, 4))[:, :3].ravel(), ()
    lens, roi = Lens.calibrated(info.width, info.height, k, d, info.distortion_model), info.roi
    if not lens or lens.fault or not roi.width * roi.height or (roi.width, roi.height) == lens.size:
        return lens
    if roi.x_offset + roi.width > info.width or roi.y_offset + roi.height > info.height:
        raise InspectError("Its region of interest lies outside its image. Check the driver.")
    binning = np.maximum((info.binning_x, info.binning_y), 1)
    return lens.region(np.array([roi.x_offset, roi.y_offset]), (roi.width, roi.height), binning)


def checked_camera_of(info: Any, rectified: bool = False) -> Lens | None:
    """As `camera_of`, but it raises for a camera that cannot be."""
    lens = camera_of(info, rectified)
    if lens and lens.fault:
        raise InspectError(f"No camera can have it: {lens.fault}. Calibrate the camera again.")
    return lens


def decode(message: Any, unpack: Callable[[bytes], Array] = decode_file) -> Array:
    """Grey or BGR at the camera's depth, from an Image or a CompressedImage."""
    if video_codec(message):
        raise BadFrameError("it is video, which is read from bags only; publish raw or JPEG images")
    if not hasattr(message, "step"):
        if "zstd" in message.format:
            raise BadFrameError("the zstd image transport is not read; record raw, JPEG or PNG")
        return unpack(bytes(message.data))
    check_size(message.width, message.height)
    kind, channels, conversion = _layout(message.encoding)
    _check_blocks(message.encoding, message.width, message.height)
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    rows = int(message.height * _PLANES.get(message.encoding, 1))
    pixel_bytes = channels * dtype.itemsize
    if message.step < message.width * pixel_bytes or len(message.data) < rows * message.step:
        raise BadFrameError(
            f"its data is too short for {message.width}×{message.height} {message.encoding}"
        )
    strides = (message.step, pixel_bytes, dtype.itemsize)
    view: Array = np.ndarray((rows, message.width, channels), dtype, message.data, 0, strides)
    view = view if conversion is not None else view[..., :3]
    pixels = np.require(view[..., 0] if channels == 1 else view, np.dtype(kind), ["C", "A"])
    if message.encoding == "nv24":
        return _nv24(message)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _check_blocks(encoding: str, width: int, height: int) -> None:
    """OpenCV 4.5 writes past its buffer when a size does not fit the colour blocks."""
    if encoding.startswith("bayer"):
        fits = min(width, height) >= 4
    elif encoding in ("nv12", "nv21"):
        fits = width % 2 == height % 2 == 0
    else:
        fits = not encoding.startswith(("yu", "uy")) or width % 2 == 0
    if not fits:
        raise BadFrameError(f"{encoding} cannot be {width}×{height}")


def _nv24(message: Any) -> Array:
    """Its colour planes are full size, which OpenCV has no conversion for."""
    height, width, step = message.height, message.width, message.step
    luma = np.ndarray((height, width), np.uint8, message.data, 0, (step, 1))
    chroma = np.ndarray((height, width, 2), np.uint8, message.data, height * step, (2 * step, 2, 1))
    # As YUYV of twice the width, so that its colours come out as the other YUV encodings' do.
    doubled = np.dstack([luma, chroma[..., 0], luma, chroma[..., 1]]).reshape(height, 2 * width, 2)
    return np.ascontiguousarray(cv2.cvtColor(doubled, cv2.COLOR_YUV2BGR_YUY2)[:, ::2])


def _layout(encoding: str) -> tuple[str, int, int | None]:
    """The sample type, the channels, and OpenCV's conversion to BGR."""
    if generic := re.fullmatch(r"(8U|8S|16U|16S|32S|32F|64F)C([134])", encoding):
        depth, channels = generic[1], int(generic[2])
        kind = {"U": "u", "S": "i", "F": "f"}[depth[-1]] + str(int(depth[:-1]) // 8)
        return kind, channels, None
    if encoding not in _LAYOUTS:
        raise BadFrameError(f"its encoding {encoding!r} is unknown; publish bgr8, rgb8 or mono16")
    return _LAYOUTS[encoding]
