"""The default fusion: each camera's local contrast, in a channel of its own."""

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.fusion.warp import Warp

NEUTRAL = 128
"""No contrast here, or no camera."""


def fuse_channels(visible: Array | None, thermal: Array | None, warp: Warp) -> Array:
    """H×W×2 uint8, visible then thermal, from float32 grey images in any units."""
    flat = np.full(warp.rgb_size[::-1], NEUTRAL, np.uint8)
    first = flat if visible is None else visible_contrast(visible)
    second = flat if thermal is None else warp(thermal_contrast(thermal), NEUTRAL)
    return cv2.merge([first, second])


def visible_contrast(grey: Array) -> Array:
    """Independent of the light level and of the lamp's falloff."""
    # The root evens out shot noise, and keeps glints from drowning the dark side, where cracks are.
    detail, mean, spread = _local_statistics(cv2.sqrt(np.maximum(grey, 0)), cell_px=8)
    # Without the share of the mean, a smooth wall's grain would be stretched to look like gravel.
    # The last term is a fraction of one count, for frames that have only a few.
    return _quantised(detail, spread + 0.035 * mean + 0.1 / (mean + 0.3), gain=21)


def thermal_contrast(grey: Array) -> Array:
    """Independent of offset and gain, and of dead pixels or something hot elsewhere in view."""
    level = grey - float(np.median(grey[::8, ::8]))
    median = cv2.medianBlur(level, 3)
    spikes = level - median
    limit = 5 * float(np.percentile(np.abs(spikes[::4, ::4]), 80))
    cleaned = median + np.clip(spikes, -limit, limit)
    detail, _, spread = _local_statistics(cleaned, cell_px=max(grey.shape) / 64)
    floor = max(float(np.median(spread)), 0.01 * float(spread.mean()), 1e-12)
    contrast = _quantised(detail, spread + floor, gain=30)
    # Fade out, so that the edge of the thermal view is not a line in the fused image.
    for ring, share in enumerate((0.0, 0.35, 0.7)):
        for edge in (contrast[ring], contrast[~ring], contrast[:, ring], contrast[:, ~ring]):
            edge[:] = NEUTRAL + share * (edge.astype(np.float32) - NEUTRAL)
    return contrast


def _local_statistics(grey: Array, cell_px: float) -> tuple[Array, Array, Array]:
    """The image less its local mean; that mean and the mean absolute deviation, one a cell."""
    size = size_of(grey)
    cells = (max(round(size[0] / cell_px), 1), max(round(size[1] / cell_px), 1))
    mean = cv2.GaussianBlur(cv2.resize(grey, cells, interpolation=cv2.INTER_AREA), (0, 0), 3)
    detail = grey - cv2.resize(mean, size)
    spread = cv2.resize(np.abs(detail), cells, interpolation=cv2.INTER_AREA)
    return detail, mean, cv2.GaussianBlur(spread, (0, 0), 4)


def _quantised(detail: Array, unit: Array, gain: float) -> Array:
    detail *= cv2.resize(gain / unit, size_of(detail))
    return cv2.addWeighted(detail, 1, detail, 0, NEUTRAL, dtype=cv2.CV_8U)
