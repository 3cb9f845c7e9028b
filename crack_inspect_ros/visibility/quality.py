"""How noisy and how blurred the seen part of a frame is."""

from typing import NamedTuple

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.frames.levels import quantile
from crack_inspect_ros.frames.visibility import Quality, spread

_SLOPES = [np.diff(cv2.getGaussianKernel(2 * round(3 * px) + 3, px).T) for px in (1, 2.5)]
_BLUR_PX_BY_RATIO = (1.0, 1.1, 1.33, 1.52, 1.67, 2.0), (6.0, 4.0, 2.1, 1.3, 0.95, 0.65)
"""From simulated frames of known blur."""
_STRIPS = 30
_MEDIAN_BEND = 0.6745 * np.linalg.norm(np.convolve(_SLOPES[0][0], (1, 0, -1)))
"""Of the finer slope over 2 px, for a noise of 1."""
COARSE_NOISE = 0.0017, 0.0078
"""The least and the most that is assumed, as shares of the grey level. Grain that is no stronger
than that says nothing of the focus."""
ROUNDING = 0.4
"""The least noise of whole numbers. Rounding or compression hides noise along with the cracks."""


class _Sharpness(NamedTuple):
    """In one direction."""

    blur_px: float
    grain: float
    is_smooth: bool
    """It is well lit, and its grain is no more than its noise."""
    has_edges: bool


def quality_of(frame: Frame, gamma: float, usable: Array) -> tuple[Quality, float]:
    """Of the usable cells, and their blur in the direction that is better."""
    across, down = (
        (_strips(grey), _usable_on_strips(cells, grey))
        for grey, cells in ((frame.grey, usable), (frame.grey.T, usable.T))
    )
    better, worse = sorted(_sharpness(*_middle(*each)) for each in (across, down))
    # One straight crack on a smooth wall has edges in one direction only.
    plain = better.is_smooth and worse.is_smooth and better.has_edges and not worse.has_edges
    # A long streak of motion has sharp ends, but it wipes out the grain in its direction.
    uneven = max(better.grain, worse.grain) / (min(better.grain, worse.grain) + 1e-20)
    blur_px = max((better if plain else worse).blur_px, 0.42 * uneven**2)
    quality = Quality(gamma * _noise(*across, frame), min(blur_px, _BLUR_PX_BY_RATIO[1][0]))
    return quality, better.blur_px


def _strips(grey: Array) -> Array:
    """3×30×W: thin strips from all over the frame, so that the cost hardly grows with its size."""
    return grey[np.linspace(0, len(grey) - 3, _STRIPS).astype(int) + np.arange(3)[:, None]]


def _usable_on_strips(cells: Array, grey: Array) -> Array:
    rows = np.linspace(0, len(cells) - 1, _STRIPS).round().astype(int)
    return spread(cells[rows], (grey.shape[1], _STRIPS)) > 0


def _middle(strips: Array, usable: Array) -> tuple[Array, Array]:
    """The corners are often so dark that their noise would pass for sharp edges."""
    middle = np.s_[..., 3:-3, strips.shape[2] // 6 : -strips.shape[2] // 6]
    if usable[middle].mean() > 0.2:
        return strips[middle], usable[middle]
    return strips, usable | ~usable.any()


def _finest(strips: Array) -> Array:
    """Second differences both ways leave little of a surface. Their mean is the noise."""
    return np.abs(np.diff(strips[0] - 2 * strips[1] + strips[2], 2)) * np.float32(1.25 / 6)


def _noise(strips: Array, usable: Array, frame: Frame) -> float:
    weight = usable.astype(np.float32)
    noise, level, share = (
        cv2.resize(each, (8, 6), interpolation=cv2.INTER_AREA)
        for each in (_finest(strips) * weight[:, 1:-1], strips[1] * weight, weight)
    )
    rounding = ROUNDING * share if frame.pixels.dtype.kind in "ui" else 0
    shares = (np.maximum(noise, rounding) / np.maximum(level, 1e-6))[share >= share.max() / 2]
    return float(np.sort(shares)[3 * shares.size // 4])


def _sharpness(strips: Array, usable: Array) -> _Sharpness:
    """Along the strips. A sharp edge's slope falls more under further blur than a soft one's."""
    rows = strips.mean(0)
    slopes = [cv2.filter2D(rows, -1, kernel) for kernel in _SLOPES]
    level = np.average(rows[:, ::8], weights=usable[:, ::8] + 1e-9)
    bends = np.abs(slopes[0][:, 2::2] - slopes[0][:, :-2:2])[usable[:, 1:-1:2]]
    grain = quantile(bends, 0.5) if bends.size else 0
    # JPEG leaves a noise that is too coarse for `_finest`, and that would pass for sharp grain.
    noise = cv2.mean(_finest(strips), usable[:, 1:-1].astype(np.uint8))[0] / 3**0.5
    least, most = (share * level for share in COARSE_NOISE)
    noise = max(noise, np.clip(1.1 * grain / _MEDIAN_BEND, least, most))
    # An edge looks soft to a strip that crosses it at a slant.
    sideways, along = (
        _greatest_near(each, 17)
        for each in (cv2.blur(strips[2] - strips[0], (9, 1)) / 2, slopes[1])
    )
    squareness = along / (cv2.magnitude(along, np.maximum(sideways - np.float32(noise), 0)) + 1e-20)
    square = (squareness > 0.6) & usable
    slant = np.average(squareness, weights=np.square(np.square(slopes[1] * square)) + 1e-20)
    steepest, first = [], square.size - max(round(0.015 * np.count_nonzero(usable)), 1)
    for slope, kernel in zip(slopes, _SLOPES, strict=True):
        top = np.partition(np.abs(slope) * square, first, None)[first:].mean()
        by_noise = 2.7 * noise * np.linalg.norm(kernel)
        steepest.append(max(top**2 - by_noise**2, 0) ** 0.5)
    blur_px = _BLUR_PX_BY_RATIO[1][0]
    if steepest[1] > 0.7 * by_noise:  # a capped lens has no edges
        blur_px = (
            np.interp(steepest[0] / steepest[1], *_BLUR_PX_BY_RATIO) * min(slant / 0.8, 1) ** 2
        )
    if blur_px > 2.5:
        floor = 0.006 * rows + 4 * noise * np.linalg.norm(_SLOPES[0])
        blur_px = min(blur_px, _blur_of_faint_edges(slopes, floor, usable & (squareness > 0.7)))
    return _Sharpness(
        float(blur_px),
        float(grain + 5e-4 * level),
        is_smooth=grain < 1.2 * _MEDIAN_BEND * min(noise, 1.5 * most),
        has_edges=steepest[1] > 0.0015 * level,
    )


def _blur_of_faint_edges(slopes: list[Array], floor: Array, square: Array) -> float:
    """On a smooth wall the strongest edges may be those of a soft stain.

    The wall is sharp all the same if most of the edges that are steeper than `floor` are sharp.
    """
    fine, coarse = (_greatest_near(each, 9) for each in slopes)
    peaks = (np.abs(slopes[0]) == fine) & (fine > floor) & square
    if peaks.sum() < size_of(peaks)[1]:
        return np.inf
    typical_px = float(np.interp(np.median(fine[peaks] / coarse[peaks]), *_BLUR_PX_BY_RATIO))
    return 1.5 * typical_px if typical_px < 1.4 else np.inf


def _greatest_near(values: Array, span: int) -> Array:
    return cv2.dilate(np.abs(values), np.ones((1, span), np.uint8))
