"""Lens distortion, from camera_info. Undistorted pixels keep the camera's own matrix and size."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.geometry import Array, Size, project, resizing

_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8,), "equidistant": (4,)}


@dataclass(frozen=True)
class Lens:
    size: Size
    k: tuple[float, ...]
    d: tuple[float, ...]
    model: str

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
