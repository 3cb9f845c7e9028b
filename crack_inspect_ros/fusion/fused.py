"""Which cameras of a pair the network gets to see."""

from dataclasses import replace

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import Array, Size, resizing
from crack_inspect_ros.frames.lens import undistort
from crack_inspect_ros.fusion.channels import NEUTRAL
from crack_inspect_ros.fusion.methods import Fusion
from crack_inspect_ros.fusion.warp import Warp
from crack_inspect_ros.registration.result import Registration, Status


def cameras_used(pair: Pair, registration: Registration | None) -> list[str]:
    """Those with signal. A misplaced thermal image would draw a ghost beside each crack, so
    without a trusted homography it is used only when there is nothing else."""
    cameras = ["rgb"] if pair.rgb_has_signal else []
    trusted = registration and (registration.status is not Status.UNCALIBRATED or not cameras)
    if trusted and pair.thermal and pair.thermal.has_signal:
        cameras.append("thermal")
    return cameras


def fuse(fusion: Fusion, pair: Pair, registration: Registration | None) -> Array:
    """H×W×C uint8 in the RGB frame's geometry, wholly flat if neither camera has signal."""
    cameras = cameras_used(pair, registration)
    if not cameras:
        return np.full((*pair.rgb.size[::-1], fusion.channels), NEUTRAL, np.uint8)
    visible = pair.rgb.grey if "rgb" in cameras else None
    if pair.thermal and registration and "thermal" in cameras:
        return fusion.fuse(visible, pair.thermal.grey, warp_of(registration, pair.rgb.size))
    return fusion.fuse(visible, None, Warp(np.eye(3), pair.rgb.size))


def warp_of(registration: Registration, rgb_size: Size) -> Warp:
    return Warp(
        registration.rgb_from_thermal, rgb_size, registration.rgb_lens, registration.thermal_lens
    )


def placed(pair: Pair, registration: Registration | None) -> Pair:
    """The pair with a plain `rgb_from_thermal`, free of lenses, or without its thermal frame."""
    if not (pair.thermal and registration) or registration.status is Status.UNCALIBRATED:
        return replace(pair, thermal=None)
    thermal, homography = Frame(pair.thermal.pixels), registration.rgb_from_thermal
    if registration.rgb_lens:
        warp = warp_of(registration, pair.rgb.size)
        homography = resizing(thermal.size, pair.rgb.size)
        thermal = Frame(cv2.resize(warp(thermal.grey, None), thermal.size))
    elif registration.thermal_lens:
        thermal = Frame(undistort(thermal.grey, registration.thermal_lens))
    return replace(pair, thermal=thermal, rgb_from_thermal=homography)


def is_usable(fused: Array) -> bool:
    """If not, an empty mask means "saw nothing", never "sound concrete"."""
    return bool(fused.min() < fused.max())


def other_polarity(fused: Array) -> Array | None:
    """If thermal is all that it holds: the same with warm and cold swapped."""
    if fused.shape[2] != 2 or any((fused[::step, ::step, 0] != NEUTRAL).any() for step in (32, 1)):
        return None
    return cv2.LUT(fused, np.clip(2 * NEUTRAL - np.arange(256), 0, 255).astype(np.uint8))
