"""The picture that every stage works on."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from crack_inspect_ros.frames.bearings import Depth, Fix, Pose
from crack_inspect_ros.frames.geometry import Array, Size, size_of
from crack_inspect_ros.frames.lens import Lens
from crack_inspect_ros.frames.visibility import Visibility

SMALL_PX = 640
USUAL_GAMMA = 2.2
DROPPED, UNREADABLE = "dropped", "unreadable"


@dataclass(frozen=True, eq=False)
class Frame:
    """One image: H×W grey or H×W×3 BGR, at the camera's own depth."""

    pixels: Array
    stamp_ns: int = 0
    lens: Lens | None = None
    gamma: float = 0
    """The power that turns its values into light, if its file says. Otherwise 0."""

    def __post_init__(self) -> None:
        if self.lens and not self.lens.fits(self.size):
            object.__setattr__(self, "lens", None)

    @property
    def size(self) -> Size:
        return size_of(self.pixels)

    def reduced(self, factor: int) -> "Frame":
        """At that fraction of its width and height."""
        if factor == 1:
            return self
        source = self.pixels if self.pixels.dtype in (np.uint8, np.uint16) else self.grey
        size = self.size[0] // factor, self.size[1] // factor
        return replace(self, pixels=cv2.resize(source, size, interpolation=cv2.INTER_AREA))

    @cached_property
    def grey(self) -> Array:
        """H×W finite float32 in the camera's units."""
        return _grey(self.pixels)

    @cached_property
    def small(self) -> Array:
        """`grey` at no more than 640 px a side. It samples, so its cost is the same at any size."""
        shrink = SMALL_PX / max(self.size)
        if shrink >= 1:
            return self.grey
        source = self.pixels if self.pixels.dtype in (np.uint8, np.uint16) else self.grey
        width, height = (max(round(side * shrink), 1) for side in self.size)
        return _grey(cv2.resize(source, (width, height)))

    @cached_property
    def has_signal(self) -> bool:
        """Whether the camera sees anything: false for a black, saturated or pure-noise frame.

        Noise averages out over larger blocks at a known rate, and a scene does not.
        """
        width, height = size_of(self.small)
        if min(width, height) < 32:
            return False
        fine = block_means(self.small - self.small[0, 0], min(max(min(width, height) // 48, 1), 8))
        # Second differences cancel shading. The median sees a sensor's stripes, but not one crack.
        grain = np.diff(np.diff(fine, axis=0), axis=1).std() / 2
        stripes = [0.6 * np.median(np.abs(np.diff(fine.mean(axis), 2))) for axis in (0, 1)]
        noise = np.linalg.norm([grain / 4, stripes[0] / 2, stripes[1] / 2])
        scene = block_means(fine, 4).std()
        faintest = 0.1 if self.pixels.dtype.kind in "ui" else 0.0  # of one count
        return bool(scene > 1.4 * noise and scene > faintest)


def _grey(pixels: Array) -> Array:
    # Float first: a dark frame has a few levels a channel, and rounding their mix loses half.
    if pixels.ndim == 2:
        grey: Array = pixels.astype(np.float32)
    else:
        grey, rows = np.empty(pixels.shape[:2], np.float32), 1 + 30_000 // pixels.shape[1]
        for top in range(0, len(grey), rows):  # in strips that stay in the processor's cache
            strip = slice(top, top + rows)
            cv2.cvtColor(pixels[strip].astype(np.float32), cv2.COLOR_BGR2GRAY, grey[strip])
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(grey)).all():
        grey[~finite] = np.median(grey[finite]) if finite.any() else 0
    return grey


def block_means(image: Array, block: int) -> Array:
    """The mean of each whole block×block square. Spare rows and columns are left out."""
    rows, columns = image.shape[0] // block, image.shape[1] // block
    whole = image[: rows * block, : columns * block]
    return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)


def shrunk(image: Array, size: Size) -> Array:
    """By halves, which averages nearly as well as INTER_AREA and is far quicker."""
    while size_of(image) != size:
        halves = (max(-(-now // 2), side) for now, side in zip(size_of(image), size, strict=True))
        image = cv2.resize(image, tuple(halves))
    return image


@dataclass(frozen=True)
class Missed:
    """RGB frames that came in, but that never get to the survey."""

    state: str
    """`UNREADABLE` or `DROPPED`."""
    frames: int = 1
    name: str = ""


@dataclass(frozen=True)
class Pair:
    """An RGB frame, and the thermal frame that goes with it if there is one."""

    rgb: Frame
    thermal: Frame | None = None
    name: str = ""
    range_m: float | None = None
    """The distance to the surface."""
    rgb_from_thermal: Array | None = None
    """If the two are registered already."""
    camera: Lens | None = None
    """The RGB camera's calibration, even if it does not distort. Millimetres need it."""
    depth: Depth | None = None
    pose: Pose | None = None
    fix: Fix | None = None
    visibility: Visibility | None = None
    """What the RGB frame shows. The pipeline fills it in."""
    missed: tuple[Missed, ...] = ()
    """Between the pair before and this one."""

    @property
    def rgb_has_signal(self) -> bool:
        return self.visibility.quality is not None if self.visibility else self.rgb.has_signal

    def reduced(self) -> "Pair":
        """At the size that is worked on. See `Visibility.reduction`."""
        factor = self.visibility.reduction if self.visibility else 1
        return replace(self, rgb=self.rgb.reduced(factor))
