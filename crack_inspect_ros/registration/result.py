"""What registration says of a pair."""

from dataclasses import dataclass
from enum import Enum

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.lens import Lens


class Status(Enum):
    UNCALIBRATED = "uncalibrated"
    """Nothing is trustworthy yet. The homography is the best guess."""
    HELD = "held"
    """Taken from the rig or from earlier frames."""
    MEASURED = "measured"
    """This pair supports it."""


@dataclass(frozen=True)
class Registration:
    rgb_from_thermal: Array
    status: Status
    residual_px: float | None = None
    """If measured: in a sequence, how far this pair lay from what earlier ones predicted; for a
    still, the RMS miss of its matches. In RGB pixels."""
    rgb_lens: Lens | None = None
    thermal_lens: Lens | None = None
    """Where a camera has a lens here, the homography is for its undistorted pixels."""
    lag_ms: float = 0.0
    """How much later than the RGB camera the thermal camera stamps the same instant."""
