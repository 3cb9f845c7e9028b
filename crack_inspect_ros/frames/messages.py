"""sensor_msgs images as arrays, whether the message is rclpy's or read from a bag."""

import re
from typing import Any

import cv2
import numpy as np

from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.files import check_size, decode_file
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.lens import Lens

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
}


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


class Incoming:
    """An image message, decoded only if it is used."""

    def __init__(self, message: Any, lens: Lens | None = None) -> None:
        self.message = message
        self._lens = lens
        self.header = message.header
        self.stamp_ns = stamp_ns(message.header)

    def decoded(self) -> Frame:
        return Frame(decode(self.message), self.stamp_ns, self._lens)


def lens_of(info: Any) -> Lens | None:
    """From a CameraInfo, whose fields are capitals in ROS 1."""
    k, d = (info.k, info.d) if hasattr(info, "k") else (info.K, info.D)
    return Lens.of(info.width, info.height, k, d, info.distortion_model)


def decode(message: Any) -> Array:
    """Grey or BGR at the camera's depth, from an Image or a CompressedImage."""
    if hasattr(message, "format"):
        return decode_file(bytes(message.data))
    check_size(message.width, message.height)
    kind, channels, conversion = _layout(message.encoding)
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    rows = message.height * 3 // 2 if message.encoding.startswith("nv") else message.height
    pixel_bytes = channels * dtype.itemsize
    if message.step < message.width * pixel_bytes or len(message.data) < rows * message.step:
        raise BadFrameError(
            f"its data is too short for {message.width}×{message.height} {message.encoding}"
        )
    strides = (message.step, pixel_bytes, dtype.itemsize)
    view: Array = np.ndarray((rows, message.width, channels), dtype, message.data, 0, strides)
    pixels = np.require(view[..., 0] if channels == 1 else view, np.dtype(kind), ["C", "A"])
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error as error:
        raise BadFrameError(
            f"{message.encoding} cannot be {message.width}×{message.height}"
        ) from error


def _layout(encoding: str) -> tuple[str, int, int | None]:
    """The sample type, the channels, and OpenCV's conversion to BGR."""
    if generic := re.fullmatch(r"(8U|8S|16U|16S|32S|32F|64F)C([134])", encoding):
        depth, channels = generic[1], int(generic[2])
        kind = {"U": "u", "S": "i", "F": "f"}[depth[-1]] + str(int(depth[:-1]) // 8)
        return kind, channels, cv2.COLOR_BGRA2BGR if channels == 4 else None
    if encoding not in _LAYOUTS:
        raise BadFrameError(f"its encoding {encoding!r} is unknown; publish bgr8, rgb8 or mono16")
    return _LAYOUTS[encoding]
