"""What thermal cameras add to their pictures, taken off: telemetry, palettes and dead pixels."""

from functools import cache

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array

SENSOR_ROWS = {80: 60, 160: 120, 320: 256, 640: 512}
"""Of Leptons and Bosons, by width. They send up to four more, at the top or at the bottom."""
RAINBOWS = (cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_RAINBOW, cv2.COLORMAP_HSV)
"""Palettes whose brightness does not rise with warmth."""


def plain_thermal(pixels: Array) -> Array:
    """The sensor's rows alone, with a grey level that rises or falls steadily with warmth."""
    pixels = _without_telemetry(pixels)
    if pixels.ndim == 3:
        return _without_palette(pixels) if pixels.dtype == np.uint8 else pixels
    return _without_dead_pixels(pixels)


def _without_dead_pixels(pixels: Array) -> Array:
    """A few that are far off the scale would outweigh a scene that spans a tenth of a kelvin."""
    grey = pixels if pixels.dtype.kind == "u" else Frame(pixels).grey
    low, high = np.percentile(grey[:: 1 + len(grey) // 32, ::7], (5, 95))
    low, high = low - 4 * (high - low), high + 4 * (high - low)
    if low == high or (low <= grey.min() and grey.max() <= high):
        return pixels
    return np.where((grey < low) | (grey > high), cv2.medianBlur(grey, 3), grey)


def _without_telemetry(pixels: Array) -> Array:
    extra = len(pixels) - SENSOR_ROWS.get(pixels.shape[1], len(pixels))
    if not 0 < extra <= 4:
        return pixels
    top, bottom = (
        np.abs(np.nan_to_num(rows[:extra].astype(float) - rows[extra])).mean()
        for rows in (pixels, pixels[::-1])
    )
    return pixels[extra:] if top > bottom else pixels[:-extra]


def _without_palette(picture: Array) -> Array:
    sample = cv2.resize(picture, (24, 24), interpolation=cv2.INTER_NEAREST)
    colours = sample.reshape(-1, 3).astype(np.float32)
    if np.ptp(colours, axis=1).mean() < 8:
        return picture
    misses = {each: np.percentile(_squared(colours, each).min(1), 90) for each in RAINBOWS}
    if misses[best := min(misses, key=misses.__getitem__)] < 14**2:
        return _levels(best)[tuple(cv2.split(picture >> 2))]
    # Every maker has a rainbow of its own, but all of them run along the hues.
    by_grey, by_hue = (
        _unexplained(colours, each)
        for each in (cv2.cvtColor(sample, cv2.COLOR_BGR2GRAY), _hue(sample))
    )
    return _along_hues(picture) if by_hue < 0.5 * by_grey else picture


def _squared(colours: Array, palette: int) -> Array:
    """N×256 squared distances to a palette's colours."""
    entries = (
        cv2.applyColorMap(np.arange(256, dtype=np.uint8), palette).reshape(-1, 3).astype(np.float32)
    )
    return (colours**2).sum(1)[:, None] - 2 * colours @ entries.T + (entries**2).sum(1)


@cache
def _levels(palette: int) -> Array:
    """The level of each colour, by its top six bits."""
    planes = (4 * np.indices((64, 64, 64), np.float32) + 1.5).reshape(3, 64, -1).transpose(1, 2, 0)
    return np.array([_squared(each, palette).argmin(1) for each in planes], np.uint8).reshape(
        64, 64, 64
    )


def _hue(picture: Array) -> Array:
    """From magenta round to magenta, which no rainbow crosses."""
    return np.uint8(213) - cv2.cvtColor(picture, cv2.COLOR_BGR2HSV_FULL)[..., 0]


def _along_hues(picture: Array) -> Array:
    """The distance along the picture's own run of colours: hue alone rises very unevenly."""
    hue = _hue(picture)
    bins, colours = hue[::3, ::3].ravel() // 4, picture[::3, ::3].reshape(-1, 3)
    counts = np.bincount(bins)
    used = np.flatnonzero(counts)
    means = np.array([np.bincount(bins, each)[used] / counts[used] for each in colours.T])
    distance = np.cumsum([0, *np.linalg.norm(np.diff(means), axis=0)])
    return np.interp(np.arange(256), 4 * used + 1.5, distance).astype(np.float32)[hue]


def _unexplained(colours: Array, level: Array) -> float:
    """How much colours differ that are neighbours by `level`."""
    return float(np.abs(np.diff(colours[np.argsort(level.ravel())], axis=0)).mean())
