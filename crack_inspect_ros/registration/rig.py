"""What stays true of two cameras that are bolted together."""

from dataclasses import dataclass, replace

from crack_inspect_ros.frames.geometry import Array, Size, resizing, same_shape
from crack_inspect_ros.frames.lens import Lens


@dataclass(frozen=True)
class Rig:
    rgb_from_thermal: Array
    rgb_size: Size
    thermal_size: Size
    rgb_lens: Lens | None = None
    thermal_lens: Lens | None = None
    range_m: float | None = None
    """The distance at which the homography holds, if a range sensor told."""
    parallax_px_m: Array | None = None
    """RGB pixels (x, y) to add for each 1/m by which the surface is nearer than that."""

    def with_lenses(self, rgb: Lens | None, thermal: Lens | None) -> "Rig":
        """A camera's own calibration, where it sends one, wins over the rig's."""
        return replace(
            self, rgb_lens=rgb or self.rgb_lens, thermal_lens=thermal or self.thermal_lens
        )

    def resized(self, rgb: Size, thermal: Size) -> "Rig | None":
        """For the same views at other resolutions. None if a shape differs: that is a crop."""
        if not (same_shape(self.rgb_size, rgb) and same_shape(self.thermal_size, thermal)):
            return None
        enlarge, reduce = resizing(self.rgb_size, rgb), resizing(thermal, self.thermal_size)
        return replace(
            self,
            rgb_from_thermal=enlarge @ self.rgb_from_thermal @ reduce,
            rgb_size=rgb,
            thermal_size=thermal,
            parallax_px_m=None
            if self.parallax_px_m is None
            else enlarge[0, 0] * self.parallax_px_m,
        )
