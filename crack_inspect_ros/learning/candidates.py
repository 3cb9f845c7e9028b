"""One training crop for the second look: a crack or a false mark, in colour and in context."""

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.inference.windows import context_factor, reduction_for, toned
from crack_inspect_ros.learning.augment import Example
from crack_inspect_ros.learning.crops import Crop, add_blur, add_features, cut, view_around, warped
from crack_inspect_ros.learning.metrics import distance_to
from crack_inspect_ros.learning.relight import DARK_LEVEL, relit
from crack_inspect_ros.learning.samples import Sample
from crack_inspect_ros.simulation.noise import log_uniform

BACKGROUND_WEIGHT = 0.03
"""Of a pixel that nothing marks. The second look is never asked about those."""


def candidate_crop(rng: Generator, sample: Sample, side: int) -> Example:
    assert sample.marks is not None
    choices = [each for each in (sample.on_crack, sample.on_false_mark) if len(each)]
    point = rng.choice(choices[rng.integers(len(choices))]) if choices else None
    wider = context_factor(size_of(sample.label)) if rng.random() < 0.35 else 1
    scale, angle_deg = 1 / max(_reduction_at(sample, point), wider), 90.0 * rng.integers(4)
    if rng.random() < 0.7:
        scale *= log_uniform(rng, 0.7, 1.5)
        angle_deg += rng.uniform(-45, 45) if rng.random() < 0.5 else 0
    crop_from_rgb = view_around(rng, sample, point, side, scale, angle_deg)
    crop = cut(sample, crop_from_rgb, side, in_colour=True)
    crop.lookalike = (warped(sample.marks, crop_from_rgb, side) > 60).astype(np.float32)
    if crop.grey.mean() >= DARK_LEVEL:
        add_features(rng, crop, clutter=0.17)
        if rng.random() < 0.15:
            add_blur(rng, crop)
    grey = relit(rng, crop.grey, crop.target) if rng.random() < 0.65 else crop.grey
    assert crop.tint is not None
    window = toned(grey[..., None] * _through_a_camera(rng, crop.tint, float(grey.mean())))
    return window, *_target_and_weight(crop, grey)


def _reduction_at(sample: Sample, point: Array | None) -> int:
    """As a run would choose it, from the width of the marks around the point."""
    if point is None or sample.marks is None:
        return 1
    x, y = np.maximum(point - 48, 0)
    marked = (sample.marks[y : y + 96, x : x + 96] | sample.target[y : y + 96, x : x + 96]) > 0
    depths = distance_to(~np.pad(marked, 1))[1:-1, 1:-1][marked]
    return int(reduction_for(np.percentile(depths, 90) + 0.5)) if depths.size else 1


def _through_a_camera(rng: Generator, tint: Array, level: float) -> Array:
    """Another saturation and white balance, with blotches of colour in the dark, or no colour."""
    if rng.random() < 0.2:
        return np.ones(3, np.float32)
    tint = (1 + (tint - 1) * rng.uniform(0.5, 1.4)) * np.exp(rng.normal(0, 0.06, 3), dtype="f")
    if level < 45:
        cells = len(tint) // int(rng.choice([1, 2, 6]))
        blotches = cv2.resize(rng.standard_normal((cells, cells, 3), np.float32), size_of(tint))
        tint += rng.uniform(0, 1.2) / (level + 2) * blotches
    return tint


def _target_and_weight(crop: Crop, grey: Array) -> tuple[Array, Array]:
    """A band along each crack. Lines count by their length, however wide they are.

    What lies close beside a crack is left open, and a crack that the light has hidden counts less.
    """

    def grown(region: Array, px: int) -> Array:
        return cv2.dilate(region.astype(np.uint8), np.ones((2 * px + 1,) * 2, np.uint8)) > 0

    def by_length(region: Array) -> Array:
        return region * np.minimum(0.25 / (cv2.blur(region.astype(np.float32), (25, 25)) + 1e-3), 1)

    band, false = grown(crop.target > 0, 2), grown(crop.lookalike > 0.3, 1)
    weight = np.maximum(by_length(false), BACKGROUND_WEIGHT) * ~grown(band | (crop.trust < 0.5), 6)
    darkness = cv2.blur(grey, (31, 31)) - cv2.blur(grey, (2, 2))
    along, length = (cv2.blur(each * crop.target, (41, 41)) for each in (darkness, 1))
    shows = np.clip(along / (length + 1e-6) / (np.abs(darkness).mean() + 1e-6), 0.25, 1)
    return band.astype(np.float32), np.where(band, by_length(band) * shows, weight).astype("f")
