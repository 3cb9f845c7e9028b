"""What is flown. Free of NumPy, so that the command can describe it at once."""

from dataclasses import dataclass

SURFACES = ("concrete", "weathered", "masonry", "cluttered")


@dataclass(frozen=True)
class Scenario:
    """The seed picks the wall, the path and how the thermal camera is mounted."""

    seed: int = 0
    surface: str = "concrete"
    """One of SURFACES."""
    rgb_size: tuple[int, int] = (640, 512)
    thermal_size: tuple[int, int] = (320, 256)
    rgb_hz: float = 15.0
    thermal_hz: float = 8.7
    grey_level: float = 14.0
    """In the middle of the beam, of 255."""
    thermal_zoom: float = 1.08
    """How much narrower the thermal view is."""
    thermal_k1: float = 0.0
    """Radial distortion, negative for a barrel."""
    thermal_roll_deg: float = 0.0
    """180 for a camera that is upside down."""
    thermal_lag_ms: float = 0.0
    """How late thermal frames are stamped."""
    sway: float = 0.05
    """How much the distance to the wall varies, as a share."""
    yaw_deg: float = 0.0
    """How obliquely the rig faces the wall."""
    blur_px: float = 0.5
    """The RGB lens's, as a standard deviation. Resampling and motion add to it."""
    wall_frames: float = 3.0
    cracks: int = 0
    """So many that do not touch and that the camera sees whole, on concrete. 0 for chance."""
    crack_px: tuple[float, float] = (1.4, 10)
    """The range of their typical widths, on concrete."""
    depth_hz: float = 0.0
