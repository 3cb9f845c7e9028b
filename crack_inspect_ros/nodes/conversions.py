"""The core's results as messages, and back."""

import array
import math
from typing import Any

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from crack_inspect_ros.frames.files import jpeg
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.lens import Lens
from crack_inspect_ros.frames.messages import decode, lens_of
from crack_inspect_ros.frames.visibility import Quality, Visibility
from crack_inspect_ros.msg import Homography
from crack_inspect_ros.msg import Visibility as VisibilityMessage
from crack_inspect_ros.registration.result import Registration, Status


def image_message(header: Any, pixels: Array) -> Image:
    """mono8 or bgr8."""
    height, width = pixels.shape[:2]
    encoding = "bgr8" if pixels.size == 3 * width * height else "mono8"
    message = Image(
        header=header, height=height, width=width, encoding=encoding, step=pixels.size // height
    )
    message.data = _bytes(pixels)
    return message


def preview_message(header: Any, picture: Array, width_px: int) -> CompressedImage:
    if (shrink := width_px / picture.shape[1]) < 1:
        size = (width_px, max(round(picture.shape[0] * shrink), 1))
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    data = array.array("B", jpeg(picture))
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=data)


def fused_message(header: Any, fused: Array) -> Image:
    """Two channels show in rviz as magenta for visible and green for thermal."""
    return image_message(header, fused if fused.shape[2] == 1 else fused[..., [0, 1, 0]])


def fused_of(message: Image) -> Array:
    pixels = decode(message)
    return pixels[..., None] if pixels.ndim == 2 else cv2.merge(cv2.split(pixels)[:2])


def homography_message(
    header: Any, thermal_header: Any, pair: Pair, registration: Registration | None
) -> Homography:
    message = Homography(header=header, status=Status.UNCALIBRATED.value, residual_px=math.nan)
    message.rgb_width, message.rgb_height = pair.rgb.size
    message.rgb_from_thermal = (
        registration.rgb_from_thermal if registration else np.eye(3)
    ).ravel()
    if registration and pair.thermal:
        message.thermal_header = thermal_header
        message.thermal_width, message.thermal_height = pair.thermal.size
        message.rgb_lens = _lens_message(registration.rgb_lens)
        message.thermal_lens = _lens_message(registration.thermal_lens)
        message.status, message.lag_ms = registration.status.value, registration.lag_ms
        if registration.residual_px is not None:
            message.residual_px = registration.residual_px
    return message


def registration_of(message: Homography) -> Registration | None:
    if not message.thermal_width:
        return None
    return Registration(
        np.reshape(message.rgb_from_thermal, (3, 3)),
        Status(message.status),
        None if math.isnan(message.residual_px) else message.residual_px,
        lens_of(message.rgb_lens),
        lens_of(message.thermal_lens),
        message.lag_ms,
    )


def visibility_message(
    header: Any, visibility: Visibility, counts: tuple[int, int]
) -> VisibilityMessage:
    (rows, columns), quality = visibility.causes.shape, visibility.quality
    message = VisibilityMessage(
        header=header, columns=columns, rows=rows, repeats=visibility.repeats
    )
    message.causes, message.hidden = (
        _bytes(visibility.causes),
        _bytes(visibility.hidden.view(np.uint8)),
    )
    message.noise, message.blur_px = (
        (quality.noise, quality.blur_px) if quality else (math.nan,) * 2
    )
    message.received_before, message.unreadable_before = counts
    return message


def visibility_of(message: VisibilityMessage) -> Visibility:
    causes, hidden = (
        np.frombuffer(each, np.uint8).reshape(message.rows, message.columns)
        for each in (message.causes, message.hidden)
    )
    quality = None if math.isnan(message.noise) else Quality(message.noise, message.blur_px)
    return Visibility(causes, hidden > 0, quality, message.repeats)


def _lens_message(lens: Lens | None) -> CameraInfo:
    if lens is None:
        return CameraInfo()
    width, height = lens.size
    return CameraInfo(width=width, height=height, distortion_model=lens.model, k=lens.k, d=lens.d)


def _bytes(pixels: Array) -> "array.array[int]":
    # Given anything else, rclpy checks every element.
    data = array.array("B")
    data.frombytes(np.ascontiguousarray(pixels).reshape(-1).data)
    return data
