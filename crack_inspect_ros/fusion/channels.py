"""The default fusion: each camera's local contrast, in a channel of its own."""

from collections import deque
from functools import partial

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import shrunk
from crack_inspect_ros.frames.geometry import Array, Size, size_of
from crack_inspect_ros.frames.levels import quantile
from crack_inspect_ros.fusion.warp import Warp

NEUTRAL = 128
"""No contrast here, or no camera."""
LAMP_SPREADS = 15
"""So many times the surface's usual difference from its median is no part of the surface."""
_recent: deque[tuple[Array, Array]] = deque(maxlen=2)


def fuse_channels(visible: Array | None, thermal: Array | None, warp: Warp) -> Array:
    """H×W×2 uint8, visible then thermal, from float32 grey images in any units."""
    flat = partial(np.full, warp.rgb_size[::-1], NEUTRAL, np.uint8)
    first = flat() if visible is None else visible_contrast(visible)
    second = flat() if thermal is None else warp(_thermal_contrast_once(thermal), NEUTRAL)
    return cv2.merge([first, second])


def _thermal_contrast_once(grey: Array) -> Array:
    """Several RGB frames share one thermal frame."""
    for source, contrast in _recent.copy():
        if source is grey:
            return contrast
    _recent.append((grey, contrast := thermal_contrast(grey)))
    return contrast


def visible_contrast(grey: Array) -> Array:
    """Independent of the light level and of the lamp's falloff."""
    # The root evens out shot noise, and keeps glints from drowning the dark side, where cracks are.
    detail = np.maximum(grey, 0)
    mean, spread, spare = _take_out_mean(cv2.sqrt(detail, detail), cell_px=8)
    # Without the share of the mean, a smooth wall's grain would be stretched to look like gravel.
    # The last term is a fraction of one count, for frames that have only a few.
    return _quantised(detail, spread + 0.035 * mean + 0.1 / (mean + 0.3), 21, spare)


def thermal_contrast(grey: Array) -> Array:
    """Independent of offset and gain, and of dead pixels or something hot elsewhere in view."""
    level = grey - float(np.median(grey[::8, ::8]))
    lamps = _lamps(level)
    if lamps is not None:
        level = _filled(level, lamps)
    median = cv2.medianBlur(level, 3)
    spikes = level - median
    limit = 5 * float(np.percentile(np.abs(spikes[::4, ::4]), 80))
    detail = median + np.clip(spikes, -limit, limit)
    _, spread, spare = _take_out_mean(detail, cell_px=max(grey.shape) / 64)
    floor = max(float(np.median(spread)), 0.01 * float(spread.mean()), 1e-12)
    contrast = _quantised(detail, spread + floor, 30, spare)
    if lamps is not None:
        hidden = cv2.blur(cv2.dilate(lamps, np.ones((15, 15), np.uint8)).astype(np.float32), (9, 9))
        contrast = np.rint(contrast + hidden * (np.float32(NEUTRAL) - contrast)).astype(np.uint8)
    # Fade out, so that the edge of the thermal view is not a line in the fused image.
    for ring, share in enumerate((0.0, 0.35, 0.7)):
        for edge in (contrast[ring], contrast[~ring], contrast[:, ring], contrast[:, ~ring]):
            edge[:] = NEUTRAL + share * (edge.astype(np.float32) - NEUTRAL)
    return contrast


def _lamps(level: Array) -> Array | None:
    """uint8, 1 on and around broad things that are far hotter or colder than the surface."""
    limit = LAMP_SPREADS * quantile(np.abs(level[::8, ::8]), 0.6)
    if not 0 < limit < cv2.norm(level, cv2.NORM_INF):
        return None
    side = max(level.shape) // 80 * 2 + 3
    square = np.ones((side, side), np.uint8)
    cores = cv2.morphologyEx((np.abs(level) > limit).astype(np.uint8), cv2.MORPH_OPEN, square)
    if not cores.any():
        return None
    glow = cv2.dilate(cores, square, iterations=4) & (np.abs(level) > limit / 3)
    return cv2.dilate(glow, square)


def _filled(level: Array, holes: Array) -> Array:
    """Each hole gets the level of the surface around it, so that it has no edge."""
    small = max(level.shape[1] // 8, 1), max(level.shape[0] // 8, 1)
    kept = (holes == 0).astype(np.float32)
    total, weight = (shrunk(each, small) for each in (level * kept, kept))
    near, far = (
        [cv2.GaussianBlur(each, (0, 0), sigma) for each in (total, weight)] for sigma in (0.8, 5)
    )
    around = (near[0] + 0.01 * far[0]) / (near[1] + 0.01 * far[1] + 1e-12)
    share = cv2.blur(cv2.dilate(1 - kept, np.ones((7, 7), np.uint8)), (7, 7))
    return level + share * (cv2.resize(around, size_of(level)) - level)


def _take_out_mean(image: Array, cell_px: float) -> tuple[Array, Array, Array]:
    """In place. That local mean and the mean absolute deviation, one a cell, and a spare image.

    A large frame's time goes into fetching new memory, so two arrays do for everything.
    """
    size = size_of(image)
    cells = (max(round(size[0] / cell_px), 1), max(round(size[1] / cell_px), 1))
    mean = cv2.GaussianBlur(_means(image, cells), (0, 0), 3)
    spare = cv2.resize(mean, size)
    image -= spare
    spread = _means(np.abs(image, out=spare), cells)
    return mean, cv2.GaussianBlur(spread, (0, 0), 4), spare


def _means(image: Array, cells: Size) -> Array:
    if size_of(image) == (8 * cells[0], 8 * cells[1]):
        return shrunk(image, cells)  # the same, and quicker
    return cv2.resize(image, cells, interpolation=cv2.INTER_AREA)


def _quantised(detail: Array, unit: Array, gain: float, spare: Array) -> Array:
    detail *= cv2.resize(gain / unit, size_of(detail), spare)
    return cv2.addWeighted(detail, 1, detail, 0, NEUTRAL, dtype=cv2.CV_8U)
