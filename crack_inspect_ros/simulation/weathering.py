"""Cracks as years of weather leave them: ragged, from hairline to gaping, part filled with grit."""

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.simulation.cracks import NARROWEST_LABEL_PX, Line, coverage
from crack_inspect_ros.simulation.noise import log_uniform, smooth_noise


def lay_weathered_crack(
    rng: Generator, albedo: Array, lines: list[Line]
) -> tuple[Array, Array, Array]:
    """The cracked surface, how the crack covers each pixel, and its label, over 0.5 on it."""
    width, height = size = size_of(albedo)
    width_px = float(np.median(lines[0].widths_px))
    grain_px, ragged_px = 3 + 0.6 * width_px, rng.uniform(0.05, 0.2) * (width_px + 1.5)
    x, y = (ragged_px * smooth_noise(rng, size, grain_px) for _ in "xy")
    x += np.arange(width, dtype=np.float32)
    y += np.arange(height, dtype=np.float32)[:, None]
    label = cv2.remap(coverage(lines, size, NARROWEST_LABEL_PX + 0.2), x, y, cv2.INTER_LINEAR)
    cover = label if width_px > 4 else cv2.remap(coverage(lines, size), x, y, cv2.INTER_LINEAR)

    grit = rng.uniform(0.1, 0.55) * (smooth_noise(rng, size, 3.5) + smooth_noise(rng, size, 30))
    floor = np.minimum(log_uniform(rng, 0.03, 0.5) * np.exp(grit), 0.8) * cv2.blur(albedo, (9, 9))
    beside = cv2.GaussianBlur(cover, (0, 0), 1 + 0.3 * width_px)
    lip = np.maximum(np.roll(cover, tuple(rng.integers(-2, 3, 2)), (0, 1)) - cover, 0)
    stained = (
        albedo * (1 - rng.uniform(0, 0.5) * beside) * (1 + max(rng.uniform(-0.5, 0.6), 0) * lip)
    )
    return stained + cover * (floor - stained), cover, label
