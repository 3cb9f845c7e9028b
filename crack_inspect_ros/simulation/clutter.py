"""What real structures carry: wet streaks, paint, writing, pipes, shadows, spalls and plants.

The simulator builds its `cluttered` walls with these layers, and training lays them on photographs.
"""

import string
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.simulation.cracks import STEP_PX, stroke, wander, wobble
from crack_inspect_ros.simulation.lookalikes import across_line, offsets
from crack_inspect_ros.simulation.noise import gravel, log_uniform, smooth_noise

_LETTERS = list(string.ascii_letters + 3 * string.digits + ".,-+/=")
_GREY, _RUST, _LEAF = (1.0, 1.0, 1.0), (0.68, 0.95, 1.25), (0.5, 1.2, 0.8)


@dataclass(frozen=True)
class Layer:
    cover: Array
    """H×W, from 0 to 1."""
    shade: Array | float
    """What it multiplies linear light by."""
    tint: Array
    """Its blue, green and red, each as a share of its grey."""
    opaque: bool = False
    """It hides the surface's grain and any crack."""

    def on_light(self, light: Array) -> Array:
        beneath = float(light.mean()) if self.opaque else light
        return (light + self.cover * (self.shade * beneath - light)).astype(np.float32)

    def on_tint(self, tint: Array) -> Array:
        return tint + self.cover[..., None] * (self.tint - tint)


def wet_streak(rng: Generator, size: Size) -> Layer:
    """Water, rust or lime that has run down the wall. The grain still shows in it."""
    x, y = offsets(rng.uniform(0, 1, 2) * size, size)
    half_px, rows = log_uniform(rng, 2.5, 40), size[1]
    cover = np.zeros(size[::-1], np.float32)
    fray = rng.uniform(0.05, 0.3) * cv2.resize(smooth_noise(rng, (size[0], rows // 8), 4), size)
    for _ in range(rng.integers(1, 4)):
        middle = rng.normal(0, 3 * half_px) + rng.uniform(0, 4) * wobble(rng, rows, 40)[:, None]
        taper = np.clip(1 - (y / rng.uniform(150, 700)) ** 2, 1e-3, 1)
        half = half_px * taper * np.exp(0.25 * wobble(rng, rows, 35)[:, None])
        inside = 1 + fray - np.abs(x - middle.astype(np.float32)) / half.astype(np.float32)
        cover = np.maximum(cover, np.clip(inside * log_uniform(rng, 0.7, 5), 0, 1))
    shade = rng.uniform(1.3, 2) if rng.random() < 0.12 else log_uniform(rng, 0.15, 0.7)
    return Layer(cover, shade, _tint(rng, _RUST if rng.random() < 0.35 else _GREY, 0.03))


def paint(rng: Generator, size: Size) -> Layer:
    """Smooth strokes and loops of a spray can, a crayon or a pencil."""
    width_px, paths = log_uniform(rng, 1, 45), []
    for _ in range(rng.integers(1, 4)):
        bends = log_uniform(rng, 0.01, 0.25) * wobble(rng, 100, rng.uniform(4, 20))
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(bends)
        path = np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), 0)
        paths.append(
            (path - path[50]) * (1.5 + width_px / 8) * rng.uniform(0.7, 2)
            + rng.uniform(0, 1, 2) * size
        )
    return _painted(rng, stroke(paths, width_px, size), width_px)


def writing(rng: Generator, size: Size) -> Layer:
    """An inspector's note, a tag, or a date that the camera has burnt in."""
    canvas, width_px = np.zeros(size[::-1], np.uint8), round(log_uniform(rng, 1, 12))
    x, y = (rng.uniform((-0.1, 0.2), (0.6, 1)) * size).astype(int).tolist()
    text, scale = "".join(rng.choice(_LETTERS, rng.integers(2, 10))), rng.uniform(1, 4.5)
    cv2.putText(canvas, text, (x, y), int(rng.integers(8)), scale, (255,), width_px, cv2.LINE_AA)
    columns, rows = (
        each + rng.uniform(0, 5) * smooth_noise(rng, size, 45)
        for each in offsets(np.zeros(2), size)
    )
    cover = cv2.remap(canvas, columns, rows, cv2.INTER_LINEAR) / np.float32(255)
    return _painted(rng, cover, width_px)


def pipe(rng: Generator, size: Size) -> Layer:
    """A round pipe or a rail, with a highlight along it and its shadow on one side."""
    radius_px = log_uniform(rng, 3, 60)
    across = across_line(rng, size) / radius_px
    gap = 1 + log_uniform(rng, 2, 12) / radius_px
    cover = np.interp(across, (-1 - 1 / radius_px, -1, gap, gap + 3 / radius_px), (0, 1, 1, 0))
    body, glint = log_uniform(rng, 0.08, 1.6), rng.uniform(-0.6, 0.2)
    knots = (-1, glint - 0.2, glint, glint + 0.2, 0.95, 1.05)
    shades = (0.4 * body, body, body + rng.uniform(0, 1), body, 0.3 * body, rng.uniform(0.03, 0.5))
    shade = np.interp(across, knots, shades).astype(np.float32)
    return Layer(cover.astype(np.float32), shade, _tint(rng, _GREY, 0.2), opaque=True)


def shadow(rng: Generator, size: Size) -> Layer:
    """Of a cable, a railing or a beam."""
    width_px = log_uniform(rng, 4, 200)
    inside = width_px / 2 - np.abs(across_line(rng, size) + 4 * smooth_noise(rng, size, 200))
    cover = np.clip(0.5 + inside / log_uniform(rng, 2, 14), 0, 1)
    return Layer(cover, rng.uniform(0.12, 0.6), _tint(rng, (1.12, 1, 0.93), 0.04))


def spall(rng: Generator, size: Size) -> Layer:
    """A hollow with bare aggregate, shaded along one rim, and sometimes a rusty bar."""
    radius_px = log_uniform(rng, 12, 110)
    x, y = offsets(rng.uniform(0.1, 0.9, 2) * size, size)
    outline = 0.3 * smooth_noise(rng, size, radius_px) + 0.06 * smooth_noise(rng, size, 8)
    cover = np.clip(radius_px * (1 + outline) - np.hypot(x * rng.uniform(0.5, 1.5), y), 0, 1)
    rim = cv2.blur(cover - cover * np.roll(cover, tuple(rng.integers(-6, 7, 2)), (0, 1)), (5, 5))
    bar = (rng.random() < 0.4) * np.clip(rng.uniform(3, 10) - np.abs(y), 0, 1)
    stones = rng.uniform(0.2, 0.7) * gravel(rng, size, log_uniform(rng, 3, 12))
    shade = np.exp(stones + rng.uniform(-0.7, 0.3) - rng.uniform(0.3, 1.6) * rim - 1.2 * bar)
    return Layer(cover, shade, _tint(rng, _RUST if rng.random() < 0.2 else _GREY, 0.03), True)


def plant(rng: Generator, size: Size) -> Layer:
    """Twigs and leaves, or blades of grass, in front of the wall."""
    canvas, leaf_px = np.zeros(size[::-1], np.uint8), log_uniform(rng, 3, 22)
    root, heading = rng.uniform(0, 1, 2) * size, rng.uniform(0, 2 * np.pi)
    leaves, slender = rng.integers(0, 25), log_uniform(rng, 1.3, 9)
    for _ in range(rng.integers(8, 30)):
        twig = wander(rng, root, heading + rng.normal(0, 0.8), rng.uniform(60, 260), 0.25)
        twig = twig[:: int(4 / STEP_PX)].astype(np.int32)
        cv2.polylines(canvas, [twig], False, (int(rng.integers(10, 70)),), int(rng.integers(1, 5)))
        for x, y in rng.choice(twig, leaves) + rng.normal(0, leaf_px, (leaves, 2)):
            leaf = (x, y), (leaf_px * slender**0.5, leaf_px / slender**0.5), rng.uniform(0, 180)
            cv2.ellipse(canvas, leaf, (int(rng.integers(15, 255)),), -1)
        root = rng.choice(twig) if rng.random() < 0.5 else root
    cover = cv2.GaussianBlur((canvas > 0).astype(np.float32), (0, 0), 0.7)
    shade = cv2.GaussianBlur(canvas / np.float32(rng.uniform(150, 400)), (0, 0), 0.7) ** 1.5
    return Layer(cover, shade, _tint(rng, _LEAF if leaves > 3 else _GREY, 0.15), opaque=True)


CLUTTER = (wet_streak, wet_streak, paint, paint, writing, pipe, shadow, spall, plant)
"""Those that are named twice are twice as common."""


def _painted(rng: Generator, cover: Array, width_px: float) -> Layer:
    cover = cv2.GaussianBlur(cover, (0, 0), 0.4 + rng.uniform(0, 0.25) * width_px)
    worn = rng.uniform(0, 0.25) * smooth_noise(rng, cover.shape[::-1], log_uniform(rng, 2, 25))
    tint = _tint(rng, _GREY, 0.04 if rng.random() < 0.5 else 0.45)
    return Layer(cover * np.clip(0.9 + worn, 0, 1), log_uniform(rng, 0.05, 0.7), tint)


def _tint(rng: Generator, typical: tuple[float, float, float], spread: float) -> Array:
    tint = np.array(typical) * np.exp(rng.normal(0, spread, 3))
    return (tint / (tint @ (0.114, 0.587, 0.299))).astype(np.float32)
