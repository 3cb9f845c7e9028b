"""One training crop: a sample as it might look at night, through the fusion that running uses."""

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.frames.geometry import Array, centre_of, similarity
from crack_inspect_ros.fusion.channels import NEUTRAL
from crack_inspect_ros.fusion.methods import Fusion
from crack_inspect_ros.fusion.warp import Warp
from crack_inspect_ros.learning.crops import add_blur, add_features, cut, view_around
from crack_inspect_ros.learning.relight import DARK_LEVEL, as_published, blinded, relit
from crack_inspect_ros.learning.samples import Sample
from crack_inspect_ros.simulation.noise import log_uniform

Example = tuple[Array, Array, Array]
"""A network's input, its target, and how much each pixel counts."""
LARGE_PX = 1500
"""Larger photographs are also learnt from at a half or a third of their size."""


def night_crop(
    rng: Generator, sample: Sample, stranger: Sample, fusion: Fusion, side: int
) -> Example:
    """`stranger` may lend an unrelated thermal image."""
    size = (side, side)
    scale, angle_deg = 1.0, 90.0 * rng.integers(4)
    if rng.random() < 0.7:  # resampling smooths the grain, so some crops keep their own pixels
        scale = log_uniform(rng, 0.65, 1.7)
        if max(sample.label.shape) > LARGE_PX and rng.random() < 0.35:
            scale = log_uniform(rng, 0.33, 0.65)
        elif rng.random() < 0.06:  # a close-up
            scale = log_uniform(rng, 1.7, 3.5)
        angle_deg += rng.uniform(-45, 45) if rng.random() < 0.5 else 0
    crop_from_rgb = view_around(rng, sample, _maybe_on_crack(rng, sample), side, scale, angle_deg)
    crop = cut(sample, crop_from_rgb, side)

    source = stranger if rng.random() < (0.1 if sample.thermal is None else 0.05) else sample
    thermal, crop_from_thermal = source.thermal, crop_from_rgb @ source.rgb_from_thermal
    if thermal is not None and rng.random() < 0.5:
        thermal = -thermal
    chance, visible = rng.random(), None
    if chance < 0.22 and thermal is not None and source is sample:
        visible = blinded(rng, crop.grey) if chance < 0.11 else None
        whole = np.ones_like(sample.trust)  # thermal is not mirrored beyond the frame
        crop.trust *= cv2.warpAffine(whole, crop_from_rgb[:2], size)
    else:
        if crop.grey.mean() >= DARK_LEVEL:  # or what is added would lack the noise
            add_features(rng, crop, clutter=0.09)
            if rng.random() < 0.2:
                add_blur(rng, crop)
            # To reject look-alikes is the second look's job. Taught too hard, it costs wide cracks.
            crop.trust *= 1 - (1 if crop.ambiguous else 0.5) * crop.lookalike * (1 - crop.target)
        visible = relit(rng, crop.grey, crop.target)
        if chance > 0.8:
            thermal = None
        elif rng.random() < 0.5:
            shift_px = log_uniform(rng, 0.5, 10) * rng.standard_normal(2)
            slip = similarity(centre_of(size), centre_of(size) + shift_px, 1, rng.normal(0, 0.7))
            crop_from_thermal = slip @ crop_from_thermal

    fused = fusion.fuse(visible, thermal, Warp(crop_from_thermal, size))
    if rng.random() < 0.1:  # the padding that brings a frame to the network's size
        right, bottom = side - rng.integers(0, 32, 2)
        for image, fill in ((fused, NEUTRAL), (crop.target, 0)):
            image[:, right:] = image[bottom:] = fill
    return fused, crop.target, crop.trust


def published_crop(rng: Generator, sample: Sample, _: Sample, fusion: Fusion, side: int) -> Example:
    """The paper's augmentation: flips, contrast, brightness and noise."""
    point, angle_deg = _maybe_on_crack(rng, sample), 180.0 * rng.integers(2)
    crop_from_rgb = view_around(rng, sample, point, side, 1, angle_deg)
    crop = cut(sample, crop_from_rgb, side)
    warp = Warp(crop_from_rgb @ sample.rgb_from_thermal, (side, side))
    return fusion.fuse(as_published(rng, crop.grey), sample.thermal, warp), crop.target, crop.trust


def _maybe_on_crack(rng: Generator, sample: Sample) -> Array | None:
    return rng.choice(sample.on_crack) if rng.random() < 0.55 and len(sample.on_crack) else None
