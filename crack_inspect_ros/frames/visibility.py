"""What an RGB frame shows of the surface, part by part."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, Size, size_of

CELLS = 160
"""Along a frame's longer side."""


class Cause(IntEnum):
    """Why a cell does not count as inspected. msg/Visibility.msg has the same numbers."""

    SEEN = 0
    FIXED_TO_THE_CAMERA = 1
    BLANK = 2
    GLARE = 3
    TOO_DARK = 4
    BLURRED = 5
    NO_SIGNAL = 6

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Quality:
    noise: float
    """Of one pixel, as a share of its light, in the dimmer parts of the frame."""
    blur_px: float
    """The standard deviation of its sharpest edges, in the direction that is worse."""

    @property
    def narrowest_px(self) -> float:
        """Cracks this wide are found over nine tenths of their length, in the simulator."""
        return math.hypot(1.75 * max(self.blur_px, 1), 7 * self.noise)

    @property
    def likely_blur_px(self) -> float:
        """Noise hides sharp edges, so in the dark `blur_px` is only an upper bound."""
        return min(self.blur_px, float(np.interp(self.noise, (0.1, 0.3), (6, 1.2))))

    @property
    def resolution_px(self) -> float:
        """A narrower crack looks just like a fainter one of this width."""
        return max(1.2, self.likely_blur_px) + self.noise


@dataclass(frozen=True, eq=False)
class Visibility:
    """Both arrays are a grid of equal cells over the whole frame."""

    causes: Array
    """uint8, a `Cause` for each cell."""
    hidden: Array
    """True where a mark would be false. These cells are left out of masks and of tracking."""
    quality: Quality | None
    """Of the cells that are seen. None if the camera has no signal."""
    repeats: int = 0
    """How many frames in a row, up to this one, have only repeated an earlier one."""
    reduction: int = 1
    """A soft photograph is worked on at this fraction of its size. `quality` is for that size."""

    @cached_property
    def shares(self) -> dict[Cause, float]:
        """Of the frame's area, for each cause that it has."""
        counts = np.bincount(self.causes.ravel()).tolist()
        return {Cause(code): n / self.causes.size for code, n in enumerate(counts) if n}

    @property
    def seen_share(self) -> float:
        return self.shares.get(Cause.SEEN, 0.0)

    def causes_at(self, points: Array, size: Size) -> Array:
        """For N×2 pixels of a frame of that size. Points outside it take the nearest cell."""
        return self.causes[cells_at(points, size, size_of(self.causes))]

    def cleared(self, mask: Array) -> Array:
        """The mask without its marks in hidden cells."""
        if not self.hidden.any():
            return mask
        return mask & spread(~self.hidden, size_of(mask))


def grid_of(size: Size) -> Size:
    """The columns and rows of cells for a frame. A cell has at least 2×2 pixels."""
    shrink = min(CELLS / max(size), 0.5)
    return max(round(size[0] * shrink), 1), max(round(size[1] * shrink), 1)


def cells_at(points: Array, size: Size, grid: Size) -> tuple[Array, Array]:
    """The rows and the columns."""
    x, y = np.clip((np.nan_to_num(points) + 0.5) * grid / size, 0, np.array(grid) - 1).astype(int).T
    return y, x


def spread(cells: Array, size: Size) -> Array:
    """True cells as 255, and false ones as 0, at any resolution."""
    return cv2.resize(cells * np.uint8(255), size, interpolation=cv2.INTER_NEAREST)


def grown(cells: Array, reach: int) -> Array:
    """Every cell within so many of a true one."""
    return cv2.dilate(cells.astype(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0


def broad(cells: Array, reach: int) -> Array:
    """The true cells that lie in a square of them which extends so far from its middle."""
    return grown(~grown(~cells, reach), reach) if cells.any() else cells
