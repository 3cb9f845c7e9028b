"""What is flown. Free of NumPy, so that the command can describe it at once."""

from dataclasses import dataclass

SURFACES = ("concrete", "weathered", "masonry")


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
