"""What the robot's other sensors say of a frame: how far the surface is, and where it was taken."""

from collections.abc import Callable
from dataclasses import dataclass

from crack_inspect_ros.frames.geometry import Array


@dataclass(frozen=True)
class Depth:
    read: Callable[[], Array]
    """H×W along the optical axis: whole millimetres, or metres as floats. 0 or NaN is unknown."""
    aligned: bool = True
    """It shows the RGB camera's view, at any resolution. If not, it only gives a distance."""


@dataclass(frozen=True)
class Pose:
    frame_id: str
    position_m: tuple[float, float, float]
    orientation: tuple[float, float, float, float]
    """A quaternion: x, y, z and w."""


@dataclass(frozen=True)
class Fix:
    latitude: float
    longitude: float
    altitude_m: float | None
