"""How noisy and how blurred a frame is, and so the narrowest crack that it could show."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array

_SLOPES = [np.diff(cv2.getGaussianKernel(2 * round(3 * px) + 3, px).T) for px in (1, 2.5)]
_BLUR_PX_BY_RATIO = (1.0, 1.1, 1.33, 1.52, 1.67, 2.0), (6.0, 4.0, 2.1, 1.3, 0.95, 0.65)
"""From simulated frames of known blur."""
_STRIPS = 30
NOISIEST, SOFTEST_PX = 0.8, 3.5


@dataclass(frozen=True)
class Quality:
    noise: float
    """Of one pixel, as a share of its light, in the dimmer parts of the frame."""
    blur_px: float
    """The standard deviation of its sharpest edges, in the direction that is worse."""

    @property
    def fault(self) -> str | None:
        """Why the frame does not count as inspected."""
        if self.noise > NOISIEST or (self.noise > 0.3 and self.blur_px > SOFTEST_PX):
            return "too dark"
        return "blurred" if self.blur_px > SOFTEST_PX else None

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


def quality_of(frame: Frame, gamma: float) -> Quality:
    across, down = (_strips(grey) for grey in (frame.grey, frame.grey.T))
    # The corners are often so dark that their noise would pass for sharp edges.
    middles = (each[:, 3:-3, each.shape[2] // 6 : -each.shape[2] // 6] for each in (across, down))
    blurs_px, grains = zip(*map(_sharpness, middles), strict=True)
    # A long streak of motion has sharp ends, but it wipes out the grain in its direction.
    uneven = max(grains) / (min(grains) + 1e-20)
    blur_px = max(*blurs_px, 0.42 * uneven**2)
    return Quality(gamma * _noise(across, frame), min(blur_px, _BLUR_PX_BY_RATIO[1][0]))


def _strips(grey: Array) -> Array:
    """3×30×W: thin strips from all over the frame, so that the cost hardly grows with its size."""
    return grey[np.linspace(0, len(grey) - 3, _STRIPS).astype(int) + np.arange(3)[:, None]]


def _finest(strips: Array) -> Array:
    """Second differences both ways leave little of a surface. Their mean is the noise."""
    return np.abs(np.diff(strips[0] - 2 * strips[1] + strips[2], 2)) * np.float32(1.25 / 6)


def _noise(strips: Array, frame: Frame) -> float:
    noise, level = (
        cv2.resize(each, (8, 6), interpolation=cv2.INTER_AREA)
        for each in (_finest(strips), strips[1])
    )
    # A dark frame's rounding, or its compression, can hide noise along with the cracks.
    rounding = 0.4 if frame.pixels.dtype.kind in "ui" else 0
    shares = np.maximum(noise, rounding) / np.maximum(level, 1e-6)
    return float(np.sort(shares, None)[3 * shares.size // 4])


def _sharpness(strips: Array) -> tuple[float, float]:
    """The blur in px, and how much fine grain there is.

    A sharp edge's slope falls more under further blur than a soft one's does.
    """
    rows, noise = strips.mean(0), _finest(strips).mean() / 3**0.5
    slopes = [cv2.filter2D(rows, -1, kernel) for kernel in _SLOPES]
    # An edge looks soft to a strip that crosses it at a slant.
    sideways, along = (
        cv2.dilate(np.abs(each), np.ones((1, 17), np.uint8))
        for each in (cv2.blur(strips[2] - strips[0], (9, 1)) / 2, slopes[1])
    )
    squareness = along / (np.hypot(along, np.maximum(sideways - noise, 0)) + 1e-20)
    square = squareness > 0.6
    slant = np.average(squareness, weights=(slopes[1] * square) ** 4 + 1e-20)
    steepest = []
    for slope, kernel in zip(slopes, _SLOPES, strict=True):
        top = np.partition(np.abs(slope) * square, at := int(0.985 * slope.size), None)[at:].mean()
        by_noise = 2.7 * noise * np.linalg.norm(kernel)
        steepest.append(max(top**2 - by_noise**2, 0) ** 0.5)
    has_edges = steepest[1] > 0.7 * by_noise  # a capped lens has none
    ratio = steepest[0] / steepest[1] if has_edges else 0
    bends = np.abs(slopes[0][:, 2::2] - slopes[0][:, :-2:2])
    grain = np.partition(bends, at := bends.size // 2, None)[at] + 5e-4 * rows[:, ::8].mean()
    return float(
        np.interp(ratio, *_BLUR_PX_BY_RATIO) * (min(slant / 0.8, 1) ** 2 if has_edges else 1)
    ), float(grain)
