"""A grey picture under another lamp, through another camera."""

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.simulation.noise import expose, gravel, log_uniform, smooth_noise

DARK_LEVEL = 25


def relit(rng: Generator, grey: Array, crack: Array) -> Array:
    """Another surface finish, lamp, focus and exposure. Frames that are dark get no darker."""
    size, level = size_of(grey), float(grey.mean()) + 1e-3
    if level < DARK_LEVEL or rng.random() < 0.35:
        return (
            level * log_uniform(rng, 0.7, 1.4) * cv2.pow(grey / level, log_uniform(rng, 0.8, 1.25))
        )
    light = cv2.pow(grey / level, 2.2 * log_uniform(rng, 0.65, 1.4))
    light *= np.exp(rng.uniform(0, 0.5) * smooth_noise(rng, size, 150))
    dark = rng.random() < 0.6
    if rng.random() < (0.55 if dark else 0.15):
        light = _lamp_beside_lens(rng, light, crack)
    if rng.random() < 0.25:
        along, across = rng.permutation([rng.uniform(0.5, 1.8), rng.uniform(0.3, 1)])
        light = cv2.GaussianBlur(light, (0, 0), sigmaX=along, sigmaY=across)
    if dark:
        denoise_px = rng.uniform(0.5, 1.1) if rng.random() < 0.6 else 0
        electrons = log_uniform(rng, 3 if denoise_px else 6, 400)
        gamma = rng.uniform(1.2, 2.2)
        pixels = expose(rng, light, log_uniform(rng, 3, 40), electrons, gamma, denoise_px)
    else:
        pixels = expose(rng, light, rng.uniform(60, 160), log_uniform(rng, 300, 20_000))
    if rng.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 98))]
        pixels = np.asarray(cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], 0))
    return pixels.astype(np.float32)


def _lamp_beside_lens(rng: Generator, light: Array, crack: Array) -> Array:
    """It reaches into wide cracks, throws every stone into relief, and makes some of them glint."""
    size = size_of(light)
    if rng.random() < 0.6:
        hollows = cv2.GaussianBlur(light, (0, 0), 2.5) / (cv2.blur(light, (31, 31)) + 1e-3)
        light = light / cv2.pow(np.clip(hollows, 0.1, 1), rng.uniform(0.3, 0.75))
    relief = rng.uniform(0.1, 0.75) * gravel(rng, size, log_uniform(rng, 2.2, 7))
    if rng.random() < 0.6:
        facets = smooth_noise(rng, size, log_uniform(rng, 2, 5)) - rng.uniform(1, 2)
        relief += np.clip(3 * facets, 0, rng.uniform(1, 3))
    no_stones = rng.uniform(0, 0.8) * cv2.GaussianBlur(crack, (0, 0), 1.2)
    result: Array = light * np.exp(relief - no_stones * np.maximum(relief, 0))
    return result


def blinded(rng: Generator, grey: Array) -> Array:
    """So dark that it is mostly noise, which the network must not prefer to thermal."""
    light = cv2.pow(grey / (float(grey.mean()) + 1e-3), 2.2)
    electrons = log_uniform(rng, 0.3, 6)
    return expose(rng, light, log_uniform(rng, 0.4, 4), electrons).astype(np.float32)


def as_published(rng: Generator, grey: Array) -> Array:
    """Contrast, brightness and noise. The paper gives no ranges."""
    level = float(grey.mean())
    changed = (level + (grey - level) * rng.uniform(0.7, 1.3)) * rng.uniform(0.7, 1.3)
    noise = rng.uniform(0, 0.05) * level * rng.standard_normal(grey.shape, np.float32)
    return np.maximum(changed + noise, 0)
