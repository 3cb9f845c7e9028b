"""Correlating two structure maps, and reading a shift off the peak."""

from dataclasses import dataclass

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array


def spectrum(structure: Array) -> Array:
    return cv2.dft(structure)  # the two channels are taken as one complex number


def cross_spectrum(rgb: Array, thermal: Array) -> Array:
    return cv2.mulSpectrums(rgb, thermal, 0, conjB=True)


def scores(cross: Array) -> Array:
    """The correlation at every shift of the RGB map from the thermal one, wrapping around.

    Nearly all shifts are wrong, so they show what chance gives, and that is the unit.
    """
    surface = np.ascontiguousarray(cv2.idft(cross)[..., 0])
    return surface / (float(cv2.meanStdDev(surface)[1][0, 0]) + 1e-20)


def window(surface: Array, shift: Array | int, radius: Array | int) -> Array:
    """The part of a wrapping surface around a whole-pixel shift (x, y), with that in its middle."""
    (left, top), (right, bottom) = (
        np.zeros(2, int) + shift - radius,
        np.ones(2, int) + shift + radius,
    )
    rows = surface.take(np.arange(top, bottom), 0, mode="wrap")
    return rows.take(np.arange(left, right), 1, mode="wrap")


def best_elsewhere(surface: Array, shift: Array | int, radius: int) -> float:
    """The highest score outside that `window`, and at least 0."""
    x, y = np.zeros(2, int) + radius - shift
    others = np.roll(surface, (y, x), (0, 1))
    others[: 2 * radius + 1, : 2 * radius + 1] = 0
    return float(others.max())


@dataclass(frozen=True)
class Peaks:
    heights: Array
    shifts: Array
    """N×2, from the middle of each surface."""
    curvatures: Array
    """N×2×2. A straight crack has curvature only across itself: it says nothing along."""


def find_peaks(surfaces: Array) -> Peaks:
    """The highest point of each of N surfaces, to a fraction of a pixel."""
    count, height, width = surfaces.shape
    y, x = np.divmod(surfaces[:, 1:-1, 1:-1].reshape(count, -1).argmax(1), width - 2)
    near = np.arange(3)
    p = surfaces[
        np.arange(count)[:, None, None], y[:, None, None] + near[:, None], x[:, None, None] + near
    ]
    slope = np.column_stack([p[:, 1, 2] - p[:, 1, 0], p[:, 2, 1] - p[:, 0, 1]]) / 2
    xx, yy = 2 * p[:, 1, 1] - p[:, 1, 0] - p[:, 1, 2], 2 * p[:, 1, 1] - p[:, 0, 1] - p[:, 2, 1]
    xy = (p[:, 0, 2] + p[:, 2, 0] - p[:, 0, 0] - p[:, 2, 2]) / 4
    values, axes = np.linalg.eigh(np.stack([xx, xy, xy, yy], 1).reshape(-1, 2, 2).astype(float))
    along_axes = np.einsum("nij,ni->nj", axes, slope) / np.maximum(values, 1e-12)
    # Where the true top lies beyond the window, the surface is a slope and tells nothing.
    # Nor does a slight bump along a ridge.
    values = np.where(np.abs(along_axes) < 1, np.maximum(values - 0.1 * values[:, 1:], 0), 0)
    step = np.einsum("nij,nj->ni", axes, np.clip(along_axes, -1, 1) * (values > 0))
    shifts = np.column_stack([x + 1 - width // 2, y + 1 - height // 2]) + step
    return Peaks(p[:, 1, 1], shifts, np.einsum("nij,nj,nkj->nik", axes, values, axes))
