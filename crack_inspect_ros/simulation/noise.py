"""Random fields, and what a sensor does to light."""

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.frames.geometry import Array, Size


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(rng: Generator, size: Size, grain_px: float) -> Array:
    """float32 with a deviation near 1 and features about `grain_px` across."""
    cells = (int(size[1] / grain_px) + 2, int(size[0] / grain_px) + 2)
    coarse = rng.standard_normal(cells, np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def fractal_noise(rng: Generator, size: Size, finest_px: float, coarsest_px: float) -> Array:
    """Equal parts of every octave between two grains."""
    grains = np.geomspace(finest_px, coarsest_px, int(np.log2(coarsest_px / finest_px)) + 1)
    total: Array = np.sum([smooth_noise(rng, size, grain) for grain in grains], axis=0)
    return total / len(grains) ** 0.5


def gravel(rng: Generator, size: Size, grain_px: float) -> Array:
    """Exposed aggregate, deviation 1: bright stones, dark gaps, and shadows to one side."""
    height = smooth_noise(rng, size, grain_px) + 0.6 * smooth_noise(rng, size, grain_px / 1.7)
    stones = np.tanh(np.abs(height) if rng.random() < 0.3 else height)
    shadows = stones - np.roll(stones, tuple(rng.integers(-2, 3, 2)), (0, 1))
    texture = stones + rng.uniform(0, 0.8) * shadows
    result: Array = ((texture - texture.mean()) / (texture.std() + 1e-6)).astype(np.float32)
    return result


def expose(
    rng: Generator,
    light: Array,
    grey_level: float,
    electrons: float,
    gamma: float = 2.2,
    denoise_px: float = 0.0,
) -> Array:
    """The uint8 picture of linear `light`, with shot noise, read noise and quantisation.

    Where light is 1, a pixel collects `electrons` and reads `grey_level`. `denoise_px` is the
    smoothing in a camera's own processing, which makes its noise blotchy.
    """
    read_noise = 2.0
    signal = np.maximum(light, 0) * np.float32(electrons)
    signal += np.sqrt(signal + read_noise**2) * rng.standard_normal(light.shape, np.float32)
    if denoise_px:
        signal = cv2.GaussianBlur(signal, (0, 0), denoise_px)
    coded = cv2.pow(np.maximum(signal, 0) / np.float32(electrons), 1 / gamma)
    return cv2.convertScaleAbs(coded, alpha=grey_level)


def photograph(rng: Generator, light: Array, grey_level: float) -> Array:
    """By the simulator's camera, whose noise grows as the picture darkens."""
    return expose(rng, light, grey_level, 1 + grey_level**1.3)
