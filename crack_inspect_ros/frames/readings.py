"""The inputs beside the two cameras, matched to RGB frames by stamp."""

import math
import struct
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from crack_inspect_ros.errors import BadFrameError, InspectError
from crack_inspect_ros.frames.bearings import Depth, Fix, Pose
from crack_inspect_ros.frames.files import decode_file
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.lens import Lens
from crack_inspect_ros.frames.messages import checked_camera_of, decode, stamp_ns

STALE_S = {"range": 0.5, "depth/image": 0.2, "pose": 0.5, "gps": 1.5}


class Readings:
    """One thread may receive while another asks. `noted` is told of what cannot be used."""

    def __init__(self, noted: Callable[[str, str], None]) -> None:
        self._noted = noted
        self._camera: Lens | None = None
        self._recent: dict[str, deque[tuple[int, Any]]] = {
            name: deque(maxlen=8 if name == "depth/image" else 64) for name in STALE_S
        }

    def receive(self, name: str, message: Any) -> None:
        if name in self._recent:
            self._recent[name].append((stamp_ns(message.header), message))
            return
        try:
            self._camera = checked_camera_of(message, rectified=name == "rgb/rectified_info")
        except InspectError as error:
            self._camera = None
            self._noted("rgb", f"{name} is ignored. {error}")

    def onto(self, pair: Pair, header: Any) -> Pair:
        """The pair with all that is fresh at its RGB header's stamp."""
        reading, depth, pose, fix = (self._nearest(name, stamp_ns(header)) for name in STALE_S)
        return replace(
            pair,
            camera=self._camera,
            range_m=reading and self._range_m(reading),
            depth=depth and self._depth(depth, header.frame_id),
            pose=pose and _pose(pose),
            fix=fix and _fix(fix),
        )

    def _nearest(self, name: str, at_ns: int) -> Any:
        # Newest first, so that equal stamps match by arrival.
        found = reversed(self._recent[name].copy())
        then_ns, message = min(found, key=lambda each: abs(each[0] - at_ns), default=(0, None))
        if (apart_s := abs(then_ns - at_ns) / 1e9) <= STALE_S[name]:
            return message
        if message and name in ("range", "depth/image") and apart_s > 2 * STALE_S[name]:
            self._noted(
                f"stale {name}",
                f"Some frames get no scale from {name}: its nearest stamp was {apart_s:.1f} s "
                "from theirs. Check that it keeps coming, and is on the camera's clock.",
            )
        return None

    def _range_m(self, reading: Any) -> float | None:
        if max(reading.min_range, 0) < reading.range < reading.max_range:
            return float(reading.range)
        self._noted(
            "range",
            f"A range of {reading.range:g} m is not used: its message allows only "
            f"{reading.min_range:g} to {reading.max_range:g} m. Check min_range and max_range.",
        )
        return None

    def _depth(self, message: Any, rgb_frame_id: str) -> Depth:
        frames = {name.lstrip("/") for name in (message.header.frame_id, rgb_frame_id) if name}
        if len(frames) > 1:
            self._noted(
                "depth",
                "The depth image has another frame_id than the RGB image, so it only gives a "
                "distance. Use the one that is aligned to the RGB camera.",
            )
        return Depth(cache(partial(_depth_pixels, message)), aligned=len(frames) < 2)


def _pose(message: Any) -> Pose | None:
    pose = getattr(message.pose, "pose", message.pose)  # Odometry wraps it with a covariance
    at, turn = pose.position, pose.orientation
    position, orientation = (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w)
    sound = all(map(math.isfinite, position + orientation))
    return Pose(message.header.frame_id, position, orientation) if sound else None


def _fix(message: Any) -> Fix | None:
    latitude, longitude, altitude = message.latitude, message.longitude, message.altitude
    # Some receivers send zeros with a good status until they have a fix.
    known = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
    if message.status.status < 0 or not known:
        return None
    return Fix(latitude, longitude, altitude if math.isfinite(altitude) else None)


def _depth_pixels(message: Any) -> Array:
    if "compressedDepth" not in getattr(message, "format", ""):
        return decode(message)
    if "rvl" in message.format:
        raise BadFrameError("RVL compression is not read; set compressedDepth's format to png")
    # A PNG after a format number and the two terms that code floats as whole inverse depths.
    coded = decode_file(bytes(message.data[12:]))
    if not message.format.startswith("32F"):
        return coded
    _, scale, offset = struct.unpack("<iff", bytes(message.data[:12]))
    if not scale > 0:
        raise BadFrameError("its compression header is damaged")
    return np.where(coded > 0, scale / (coded - np.float32(offset) + 1e-9), 0)
