"""Lens distortion, from camera_info. Undistorted pixels keep the camera's own matrix and size."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.geometry import Array, Size, project, resizing, same_shape

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8,), "equidistant": (4,)}
FARTHEST_OFF_CENTRE = 0.12
"""Of the principal point, as a share of the image. Real lenses are within about 0.05."""


@dataclass(frozen=True)
class Lens:
    size: Size
    k: tuple[float, ...]
    d: tuple[float, ...]
    model: str
    cropped: bool = field(default=False, compare=False)
    """It is for a region of the sensor, and so for images of just its own size."""

    @classmethod
    def of(cls, width: int, height: int, k: Any, d: Any, model: str) -> "Lens | None":
        """None for a camera that is not calibrated or does not distort."""
        return distorting(cls.calibrated(width, height, k, d, model))

    @classmethod
    def calibrated(
        cls, width: int, height: int, k: Any, d: Any = (), model: str = "plumb_bob"
    ) -> "Lens | None":
        """None for a camera that is not calibrated."""
        lens = cls((int(width), int(height)), tuple(map(float, k)), tuple(map(float, d)), model)
        if not any(lens.k):
            return None
        if not lens.distorts:
            lens = replace(lens, d=(0.0,) * 5, model="plumb_bob")
        if len(lens.d) not in _COEFFICIENTS.get(lens.model, ()):
            raise InspectError(
                f"The distortion model {model!r} with {len(lens.d)} coefficients is unknown. "
                f"Calibrate the camera as one of {', '.join(_COEFFICIENTS)}."
            )
        sound = len(lens.k) == 9 and min(*lens.size, lens.k[0], lens.k[4]) > 0
        if not sound or not np.isfinite([*lens.k, *lens.d]).all():
            raise InspectError("The camera's size or matrix is impossible. Calibrate it again.")
        return lens

    @property
    def distorts(self) -> bool:
        return any(self.d) or self.model == "equidistant"

    def fits(self, size: Size) -> bool:
        """A calibration scales to another resolution, but not to a crop."""
        return size == self.size if self.cropped else same_shape(self.size, size)

    def misfit(self, size: Size) -> str | None:
        """Why it cannot be used for images of that size."""
        if self.fits(size):
            return self.fault
        return "it is for {}×{} images, not {}×{}".format(*self.size, *size)

    @property
    def fault(self) -> str | None:
        """Why no real camera of its size has this matrix."""
        (fx, _, x, _, fy, y, *_), (width, height) = self.k, self.size
        if self.cropped:
            return None
        if max(abs(x / width - 0.5), abs(y / height - 0.5)) > FARTHEST_OFF_CENTRE:
            return (
                f"its principal point ({x:.0f}, {y:.0f}) is far from the middle of its "
                f"{width}×{height} image, so its matrix is for another size"
            )
        if not 1 < math.degrees(2 * math.atan(width / 2 / fx)) < 150:
            return f"its focal length of {fx:g} is impossible in pixels"
        if not 0.7 < fx / fy < 1 / 0.7:
            return f"its two focal lengths, {fx:g} and {fy:g}, differ too much"
        return None

    def region(self, corner: Array, size: Size, binning: Array) -> "Lens":
        """For the image that a camera sends from that part of its sensor."""
        matrix = np.reshape(self.k, (3, 3)).copy()
        matrix[:2, 2] -= corner
        binned = max(size[0] // int(binning[0]), 1), max(size[1] // int(binning[1]), 1)
        k = tuple((resizing(size, binned) @ matrix).ravel().tolist())
        return replace(self, size=binned, k=k, cropped=True)

    def oriented(self, orientation: int) -> "Lens":
        """For its images once they are turned or mirrored as that EXIF orientation says."""
        (fx, _, x, _, fy, y, *_), (width, height), d = self.k, self.size, list(self.d)
        tangential = d[2:4] if self.model != "equidistant" else [0.0, 0.0]
        if orientation in (5, 6, 7, 8):
            fx, fy, x, y, width, height = fy, fx, y, x, height, width
            tangential.reverse()
        if orientation in (2, 3, 6, 7):
            x, tangential[1] = width - 1 - x, -tangential[1]
        if orientation in (3, 4, 7, 8):
            y, tangential[0] = height - 1 - y, -tangential[0]
        if self.model != "equidistant":
            d[2:4] = tangential
        return replace(self, size=(width, height), k=(fx, 0, x, 0, fy, y, 0, 0, 1), d=tuple(d))

    def undistorted(self, points: Array, size: Size) -> Array:
        """N×2 pixels of an image of that size."""
        model = _opencv(self)
        matrix = self.matrix(size)
        found = model.undistortPoints(points.reshape(-1, 1, 2), matrix, np.array(self.d), P=matrix)
        return found.reshape(points.shape) if points.size else points

    def distorted(self, points: Array, size: Size) -> Array:
        """The reverse. Far outside the image it means nothing."""
        if not points.size:
            return points
        matrix, still = self.matrix(size), np.zeros(3)
        rays = np.column_stack([project(np.linalg.inv(matrix), points), np.ones(len(points))])
        model = _opencv(self)
        return model.projectPoints(rays[:, None], still, still, matrix, np.array(self.d))[0][:, 0]

    def matrix(self, size: Size) -> Array:
        """The camera matrix for the same view at another resolution."""
        return resizing(self.size, size) @ np.reshape(self.k, (3, 3))


def distorting(camera: Lens | None) -> Lens | None:
    """Only a camera that distorts has pixels to move."""
    return camera if camera and camera.distorts else None


def _opencv(lens: Lens) -> Any:
    return cv2.fisheye if lens.model == "equidistant" else cv2


def undistort(image: Array, lens: Lens) -> Array:
    maps = _raw_of_undistorted(lens, (image.shape[1], image.shape[0]))
    return cv2.remap(image, maps[0], maps[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@lru_cache(4)
def _raw_of_undistorted(lens: Lens, size: Size) -> tuple[Array, Array]:
    model = _opencv(lens)
    matrix = lens.matrix(size)
    x, y = model.initUndistortRectifyMap(
        matrix, np.array(lens.d), np.eye(3), matrix, size, cv2.CV_32FC1
    )
    return x, y


@lru_cache(2)
def undistorted_of_raw(lens: Lens, size: Size) -> Array:
    """H×W×2 float32: where each of the camera's pixels lies once undistorted."""
    pixels = np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))
    return lens.undistorted(pixels, size)
