"""Structure maps: what the two cameras have in common, on one small grid."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array, Size, corners, project, resizing, size_of
from crack_inspect_ros.frames.lens import Lens, undistort


class Pyramid:
    """An undistorted frame at a few small sizes, so that any camera costs the same."""

    def __init__(self, frame: Frame, lens: Lens | None = None, quick: bool = False) -> None:
        """`quick` samples a large frame rather than averaging it, and so keeps more noise."""
        self.size = frame.size
        self.stamp_ns = frame.stamp_ns
        small = frame.small
        if not quick and size_of(small) != frame.size:
            small = cv2.resize(frame.grey, size_of(small), interpolation=cv2.INTER_AREA)
        self._levels = [undistort(small, lens) if lens else small]
        while min(self._levels[-1].shape) >= 48:
            width, height = size_of(self._levels[-1])
            half = (width // 2, height // 2)
            self._levels.append(cv2.resize(self._levels[-1], half, interpolation=cv2.INTER_AREA))

    @property
    def blank(self) -> bool:
        return not np.ptp(self._levels[-1])

    def at_least(self, width_px: float) -> Array:
        """The smallest level that is this wide, or the largest."""
        wide_enough = [level for level in self._levels if level.shape[1] >= width_px]
        return wide_enough[-1] if wide_enough else self._levels[0]

    def structure(self, grid_from_frame: Array, size: Size) -> Array:
        """The structure map on another grid, zero where the frame does not reach."""
        outline = project(grid_from_frame, corners(self.size))
        level = self.at_least(float(np.linalg.norm(outline[1] - outline[0])))
        matrix = grid_from_frame @ resizing(size_of(level), self.size)
        grey = cv2.warpPerspective(level, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        inside = np.zeros(size[::-1], np.uint8)
        cv2.fillConvexPoly(inside, np.rint(outline).astype(np.int32), (1,))
        return structure(grey, inside)


@dataclass(frozen=True)
class Sighting:
    """A pair as evidence about the rig."""

    rgb: Pyramid
    thermal: Pyramid
    offset: Array = field(default_factory=lambda: np.eye(3))
    """What motion and parallax add: the pair's homography is `offset @ rig`."""


@dataclass(frozen=True)
class Overlap:
    """A grid over the part of the thermal image that the RGB camera sees too."""

    from_thermal: Array
    size: Size

    @classmethod
    def of(cls, sighting: Sighting, rig: Array, side_px: float) -> "Overlap":
        """`side_px` is the side of a square with as many pixels."""
        thermal_size = np.array(sighting.thermal.size)
        outline = project(np.linalg.inv(rig), corners(sighting.rgb.size))
        low = np.clip(outline.min(0), 0, 0.75 * thermal_size)
        extent = np.maximum(np.minimum(outline.max(0), thermal_size) - low, 0.25 * thermal_size)
        # Much finer than the thermal pixels, and the two maps would no longer look alike.
        scale = min(side_px / np.sqrt(extent.prod()), 1.5)
        width, height = (
            8 * cv2.getOptimalDFTSize(max(round(side * scale / 8), 4)) for side in extent
        )
        x, y = width / extent[0], height / extent[1]
        return cls(np.array([[x, 0, -x * low[0]], [0, y, -y * low[1]], [0, 0, 1]]), (width, height))

    def maps(self, sighting: Sighting, rig: Array) -> tuple[Array, Array]:
        """The RGB and the thermal structure, which coincide if the rig is right."""
        from_rgb = self.from_thermal @ np.linalg.inv(sighting.offset @ rig)
        return (
            sighting.rgb.structure(from_rgb, self.size),
            sighting.thermal.structure(self.from_thermal, self.size),
        )


def structure(grey: Array, inside: Array) -> Array:
    """H×W×2: the gradient with its angle doubled, so that polarity does not matter.

    Strength saturates relative to the neighbourhood, so a faint edge in the dark counts about as
    much as a bright one. The local mean is removed, since any two scenes share broad directions.
    """
    smooth = cv2.GaussianBlur(grey, (5, 5), 0.6)
    x, y = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
    xx, yy = x * x, y * y
    energy = xx + yy
    around = cv2.blur(energy, (9, 9))
    kept = cv2.erode(inside, np.ones((5, 5), np.uint8), borderValue=(0,))
    weight = kept / (energy + 2 * around + (0.05 * float(around.mean()) + 1e-20))
    doubled = cv2.merge([(xx - yy) * weight, 2 * x * y * weight])
    return cv2.subtract(doubled, cv2.blur(doubled, (11, 11)), np.zeros_like(doubled), kept)
