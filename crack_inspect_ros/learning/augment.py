"""One training crop: a sample as it might look at night, through the fusion that running uses."""

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.frames.geometry import Array, centre_of, similarity, size_of
from crack_inspect_ros.fusion.channels import NEUTRAL
from crack_inspect_ros.fusion.methods import Fusion
from crack_inspect_ros.fusion.warp import Warp
from crack_inspect_ros.learning.relight import DARK_LEVEL, as_published, blinded, relit
from crack_inspect_ros.learning.samples import Sample
from crack_inspect_ros.simulation.cracks import grow_crack
from crack_inspect_ros.simulation.lookalikes import Bond, groove, lay_cable, patch, tie_hole
from crack_inspect_ros.simulation.noise import log_uniform
from crack_inspect_ros.simulation.weathering import lay_weathered_crack

Crop = tuple[Array, Array, Array]
"""An image, its target and its trust."""


def night_crop(rng: Generator, sample: Sample, stranger: Sample, fusion: Fusion, side: int) -> Crop:
    """`stranger` may lend an unrelated thermal image."""
    size = (side, side)
    scale, angle_deg = 1.0, 90.0 * rng.integers(4)
    if rng.random() < 0.7:  # resampling smooths the grain, so some crops keep their own pixels
        scale = log_uniform(rng, 0.65, 1.7)
        angle_deg += rng.uniform(-45, 45) if rng.random() < 0.5 else 0
    crop_from_rgb = _random_view(rng, sample, side, scale, angle_deg)
    grey, target, trust = _cropped(sample, crop_from_rgb, side)

    source = stranger if rng.random() < (0.1 if sample.thermal is None else 0.05) else sample
    thermal, crop_from_thermal = source.thermal, crop_from_rgb @ source.rgb_from_thermal
    if thermal is not None and rng.random() < 0.5:
        thermal = -thermal
    chance, visible = rng.random(), None
    if chance < 0.22 and thermal is not None and source is sample:
        visible = blinded(rng, grey) if chance < 0.11 else None
        whole = np.ones_like(sample.trust)  # thermal is not mirrored beyond the frame
        trust *= cv2.warpAffine(whole, crop_from_rgb[:2], size)
    else:
        if rng.random() < 0.45 and grey.mean() >= DARK_LEVEL:  # or it would lack the noise
            grey, target, trust = _with_more(rng, grey, target, trust)
        visible = relit(rng, grey, target)
        if chance > 0.8:
            thermal = None
        elif rng.random() < 0.5:
            shift_px = log_uniform(rng, 0.5, 10) * rng.standard_normal(2)
            slip = similarity(centre_of(size), centre_of(size) + shift_px, 1, rng.normal(0, 0.7))
            crop_from_thermal = slip @ crop_from_thermal

    fused = fusion.fuse(visible, thermal, Warp(crop_from_thermal, size))
    if rng.random() < 0.1:  # the padding that brings a frame to the network's size
        right, bottom = side - rng.integers(0, 32, 2)
        for image, fill in ((fused, NEUTRAL), (target, 0)):
            image[:, right:] = image[bottom:] = fill
    return fused, target, trust


def published_crop(rng: Generator, sample: Sample, _: Sample, fusion: Fusion, side: int) -> Crop:
    """The paper's augmentation: flips, contrast, brightness and noise."""
    crop_from_rgb = _random_view(rng, sample, side, 1, 180.0 * rng.integers(2))
    grey, target, trust = _cropped(sample, crop_from_rgb, side)
    warp = Warp(crop_from_rgb @ sample.rgb_from_thermal, (side, side))
    return fusion.fuse(as_published(rng, grey), sample.thermal, warp), target, trust


def _random_view(
    rng: Generator, sample: Sample, side: int, scale: float, angle_deg: float
) -> Array:
    size = np.array(size_of(sample.visible))
    margin = np.minimum(side / scale, size) / 2
    centre = rng.uniform(margin, size - margin + 1e-6)
    if rng.random() < 0.45 and (on_crack := np.argwhere(sample.label[::4, ::4])).size:
        near = 4 * on_crack[rng.integers(len(on_crack)), ::-1] + rng.uniform(-0.8, 0.8, 2) * margin
        centre = np.clip(near, margin, size - margin)
    view = similarity(np.floor(centre) - 0.5, centre_of((side, side)), scale, angle_deg)
    mirror = np.array([[-1, 0, side - 1], [0, 1, 0], [0, 0, 1]])
    return mirror @ view if rng.random() < 0.5 else view


def _cropped(sample: Sample, crop_from_rgb: Array, side: int) -> Crop:
    grey, target, trust = (
        cv2.warpAffine(image, crop_from_rgb[:2], (side, side), borderMode=cv2.BORDER_REFLECT)
        for image in (sample.visible, sample.target, sample.trust)
    )
    return grey, (target > 127).astype(np.float32), trust.astype(np.float32) / 255


def _with_more(rng: Generator, grey: Array, target: Array, trust: Array) -> Crop:
    """Real sets have few cables, joints and bricks, and tunnels are full of them."""
    size, level = size_of(grey), float(grey.mean()) + 1e-3
    light = cv2.pow(grey / level, 2.2)
    kind = rng.choice(6, p=(0.18, 0.18, 0.2, 0.07, 0.22, 0.15))
    if kind == 0:
        light, cable = lay_cable(rng, light)
        target, trust = target * (cable < 0.5), np.maximum(trust, cable)
    elif kind < 5:
        shading = (groove, patch, tie_hole, Bond.random(rng).shading)[kind - 1](rng, size)
        light = light * np.exp(shading - np.maximum(shading, 0) * target * (kind == 4))
    if kind == 5 or (not target.any() and rng.random() < 0.3):  # real grain, an exact label
        light, _, label = lay_weathered_crack(rng, light, grow_crack(rng, size, (1.2, 16)))
        target, trust = np.maximum(target, label > 0.5), np.maximum(trust, label)
    return level * cv2.pow(light, 1 / 2.2), target, trust
