"""Which cameras of a pair the network gets to see."""

import numpy as np

from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.fusion.channels import NEUTRAL
from crack_inspect_ros.fusion.methods import Fusion
from crack_inspect_ros.fusion.warp import Warp
from crack_inspect_ros.registration.result import Registration, Status


def cameras_used(pair: Pair, registration: Registration | None) -> list[str]:
    """Those with signal. A misplaced thermal image would draw a ghost beside each crack, so
    without a trusted homography it is used only when there is nothing else."""
    cameras = ["rgb"] if pair.rgb.has_signal else []
    placed = registration and (registration.status is not Status.UNCALIBRATED or not cameras)
    if placed and pair.thermal and pair.thermal.has_signal:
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


def is_usable(fused: Array) -> bool:
    """If not, an empty mask means "saw nothing", never "sound concrete"."""
    return bool(fused.min() < fused.max())
