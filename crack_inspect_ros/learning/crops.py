"""A square cut from a sample, with look-alikes and simulated cracks laid on it."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import (
    Array,
    centre_of,
    corners,
    project,
    resizing,
    similarity,
    size_of,
    translation,
)
from crack_inspect_ros.learning.samples import Sample
from crack_inspect_ros.simulation.clutter import CLUTTER
from crack_inspect_ros.simulation.cracks import grow_crack, stroke
from crack_inspect_ros.simulation.lookalikes import Bond, groove, lay_cable, patch, tie_hole
from crack_inspect_ros.simulation.noise import log_uniform
from crack_inspect_ros.simulation.weathering import lay_weathered_crack

COARSE_GRAIN = 0.25
"""On asphalt and bare aggregate, cracks can be straight, and look just like streaks or grooves."""


@dataclass
class Crop:
    """float32 images of one size. All but `grey` and `tint` run from 0 to 1."""

    grey: Array
    target: Array
    trust: Array
    lookalike: Array
    """Where something was laid on that could be taken for a crack."""
    tint: Array | None = None
    """Blue, green and red, each as a share of `grey`."""
    ambiguous: bool = False
    """It is so coarse or so blurred that a look-alike cannot be told from a crack close up."""


def view_around(
    rng: Generator, sample: Sample, point: Array | None, side: int, scale: float, angle_deg: float
) -> Array:
    """`crop_from_rgb` for a crop that holds the point, or for one anywhere. Half are mirrored."""
    size = np.array(size_of(sample.pixels))
    margin = np.minimum(side / scale, size) / 2
    centre = rng.uniform(margin, size - margin + 1e-6)
    if point is not None:
        centre = np.clip(point + rng.uniform(-0.8, 0.8, 2) * margin, margin, size - margin)
    view = similarity(np.floor(centre) - 0.5, centre_of((side, side)), scale, angle_deg)
    mirror = np.array([[-1, 0, side - 1], [0, 1, 0], [0, 0, 1]])
    return mirror @ view if rng.random() < 0.5 else view


def warped(
    image: Array, crop_from_rgb: Array, side: int, convert: Callable[[Array], Array] = np.asarray
) -> Array:
    """Only the part that the crop needs is converted. Beyond the image's edges it is mirrored.

    Where it is much reduced it is averaged, or a hairline would fall between the pixels.
    """
    outline = project(np.linalg.inv(crop_from_rgb), corners((side, side)))
    left, top = corner = np.maximum(outline.min(0) - 4, 0).astype(int)
    right, bottom = (outline.max(0) + 5).astype(int)
    fine = side * max(round(1 / np.hypot(*crop_from_rgb[0, :2])), 1)
    fine_from_part = resizing((side, side), (fine, fine)) @ crop_from_rgb @ translation(corner)
    part = convert(image[top:bottom, left:right])
    part = cv2.warpAffine(part, fine_from_part[:2], (fine, fine), borderMode=cv2.BORDER_REFLECT)
    return cv2.resize(part, (side, side), interpolation=cv2.INTER_AREA)


def cut(sample: Sample, crop_from_rgb: Array, side: int, in_colour: bool = False) -> Crop:
    grey = warped(sample.pixels, crop_from_rgb, side, lambda part: Frame(part).grey)
    target, trust = (warped(image, crop_from_rgb, side) for image in (sample.target, sample.trust))
    tint = _tint_of(warped(sample.pixels, crop_from_rgb, side)) if in_colour else None
    least = 127 * min(1.4 * np.hypot(*crop_from_rgb[0, :2]), 1)  # a reduced hairline stays whole
    target = (target > least).astype(np.float32)
    return Crop(grey, target, trust / np.float32(255), np.zeros_like(grey), tint)


def _tint_of(pixels: Array) -> Array:
    if pixels.ndim == 2:
        return np.ones((*pixels.shape, 3), np.float32)
    smooth = cv2.blur(np.nan_to_num(pixels.astype(np.float32)), (3, 3))
    smooth += 0.01 * smooth.mean() + 1e-9
    return smooth / cv2.cvtColor(smooth, cv2.COLOR_BGR2GRAY)[..., None]


def add_features(rng: Generator, crop: Crop, clutter: float) -> None:
    """Real sets have few cables, joints, bricks and stains, and tunnels are full of them.

    `clutter` is the chance of each of two layers of that kind.
    """
    level = float(crop.grey.mean()) + 1e-3
    light = cv2.pow(crop.grey / level, 2.2)
    crop.ambiguous = _grain_of(light) > COARSE_GRAIN
    if rng.random() < 0.3:
        light = _with_construction(rng, crop, light)
    chance = 0.04 + 0.08 * crop.ambiguous if crop.target.any() else 0.25
    if rng.random() < chance:  # real grain, and an exact label
        light = _with_crack(rng, crop, light)
    for _ in range(rng.binomial(2, clutter)):
        layer = CLUTTER[rng.integers(len(CLUTTER))](rng, size_of(light))
        light = layer.on_light(light)
        crop.tint = None if crop.tint is None else layer.on_tint(crop.tint)
        _cover(crop, layer.cover, layer.opaque)
    crop.grey = level * cv2.pow(np.maximum(light, 0), 1 / 2.2)


def add_blur(rng: Generator, crop: Crop) -> None:
    """Motion, defocus and a video codec make a crack as smooth as paint.

    A blur that would wipe out the crack is left off. So is half of it on sound crops, to match.
    """
    half = log_uniform(rng, 1.5, 11) * np.exp(2j * np.pi * rng.random())
    streak = stroke([12 + np.outer((-1, 1), (half.real, half.imag))], 1, (25, 25))
    grey = cv2.filter2D(crop.grey, -1, streak / streak.sum())
    grey = cv2.GaussianBlur(grey, (0, 0), log_uniform(rng, 0.7, 2.5))
    level = cv2.blur(grey, (25, 25))
    darkness = (1 - grey / (level + 1e-3))[crop.target > 0]
    shows = np.median(darkness) > 0.06 if darkness.size else rng.random() < 0.5
    if shows:
        crop.grey, crop.ambiguous = np.maximum(grey, 0), True


def _grain_of(light: Array) -> float:
    """The fine texture of linear light whose mean is about 1."""
    return float(np.abs(light - cv2.blur(light, (7, 7))).mean())


def _with_construction(rng: Generator, crop: Crop, light: Array) -> Array:
    kind = rng.choice(5, p=(0.21, 0.24, 0.21, 0.08, 0.26))
    if kind == 0:
        light, cable = lay_cable(rng, light)
        _cover(crop, cable, opaque=True)
        return light
    shading = (groove, patch, tie_hole, Bond.random(rng).shading)[kind - 1](rng, size_of(light))
    _cover(crop, np.clip(4 * (cv2.blur(shading, (15, 15)) - shading), 0, 1), opaque=False)
    return light * np.exp(shading - np.maximum(shading, 0) * crop.target * (kind == 4))


def _with_crack(rng: Generator, crop: Crop, light: Array) -> Array:
    """From under a pixel wide, where the surface is smooth enough to show that, to gaping."""
    narrowest_px = min(0.3 + 9 * _grain_of(light), 1.4)
    widths_px = ((narrowest_px, 1.5), (1.2, 14), (12, 36))[rng.choice(3, p=(0.35, 0.5, 0.15))]
    lines = grow_crack(rng, size_of(light), widths_px, 0.1 if crop.ambiguous else 0.5)
    light, _, label = lay_weathered_crack(rng, light, lines)
    crop.target, crop.trust = np.maximum(crop.target, label > 0.5), np.maximum(crop.trust, label)
    return light


def _cover(crop: Crop, cover: Array, opaque: bool) -> None:
    crop.lookalike = np.maximum(crop.lookalike, cover)
    if opaque:
        crop.target, crop.trust = crop.target * (cover < 0.5), np.maximum(crop.trust, cover)
