"""Homographies between pixel grids. (0, 0) is the centre of the top-left pixel."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Size = tuple[int, int]
"""Width and height in pixels, in OpenCV's order."""


def size_of(image: Array) -> Size:
    return image.shape[1], image.shape[0]


def same_shape(first: Size, second: Size) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) < 0.01


def translation(shift: Array) -> Array:
    return np.array([[1, 0, shift[0]], [0, 1, shift[1]], [0, 0, 1]], float)


def project(homography: Array, points: Array) -> Array:
    """Map N×2 points (x, y)."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    result: Array = mapped[:, :2] / mapped[:, 2:]
    return result


def centre_of(size: Size) -> Array:
    return (np.array(size, float) - 1) / 2


def similarity(source: Array, target: Array, scale: float = 1, angle_deg: float = 0) -> Array:
    """Scale and turn about the point `source`, then move it to `target`."""
    matrix = np.eye(3)
    matrix[:2, :2] = cv2.getRotationMatrix2D((0, 0), angle_deg, scale)[:, :2]
    matrix[:2, 2] = target - matrix[:2, :2] @ source
    return matrix


def resizing(source: Size, target: Size) -> Array:
    """What `cv2.resize` does to coordinates: both images show the same view."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def corners(size: Size) -> Array:
    """Clockwise from the top left."""
    right, bottom = size[0] - 1, size[1] - 1
    return np.array([(0, 0), (right, 0), (right, bottom), (0, bottom)], float)


def cell_centres(size: Size, count: int) -> Array:
    """The middles of count×count equal cells, row by row."""
    rows, columns = np.divmod(np.arange(count**2), count)
    return (np.column_stack([columns, rows]) + 0.5) * size / count - 0.5


def distance_px(first: Array, second: Array, source: Size) -> float:
    """RMS distance between where two homographies put their source image's 10×10 cell centres."""
    points = cell_centres(source, 10)
    return float(np.sqrt(((project(first, points) - project(second, points)) ** 2).sum(1).mean()))
