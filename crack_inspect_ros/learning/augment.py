"""One training crop: a sample as it might look at night, through the fusion that running uses."""

import cv2
import numpy as np
from numpy.random import Generator

from crack_inspect_ros.frames.geometry import Array, centre_of, similarity, size_of
from crack_inspect_ros.fusion.channels import NEUTRAL
from crack_inspect_ros.fusion.methods import Fusion
from crack_inspect_ros.fusion.warp import Warp
from crack_inspect_ros.learning.samples import Sample
from crack_inspect_ros.simulation.noise import expose, gravel, log_uniform, smooth_noise
from crack_inspect_ros.simulation.surface import lay_cable


def training_crop(
    rng: Generator, sample: Sample, stranger: Sample, fusion: Fusion, side: int
) -> tuple[Array, Array, Array]:
    """The fused crop, its target and its trust. `stranger` may lend an unrelated thermal image."""
    size = (side, side)
    crop_from_rgb = _random_view(rng, sample, side)

    def cropped(image: Array, border: int = cv2.BORDER_REFLECT) -> Array:
        return cv2.warpAffine(image, crop_from_rgb[:2], size, borderMode=border)

    grey = cropped(sample.visible)
    target = (cropped(sample.target) > 127).astype(np.float32)
    trust = cropped(sample.trust).astype(np.float32) / 255
    if rng.random() < 0.2:  # the real sets have no cables, and tunnels are full of them
        grey, target, trust = _with_cable(rng, grey, target, trust)
    visible: Array | None = _relit(rng, grey)

    source = stranger if rng.random() < (0.1 if sample.thermal is None else 0.05) else sample
    thermal, crop_from_thermal = source.thermal, crop_from_rgb @ source.rgb_from_thermal
    if thermal is not None and rng.random() < 0.5:
        thermal = -thermal
    chance = rng.random()
    if chance < 0.15 and thermal is not None and source is sample:
        visible = None
        trust *= cropped(np.ones_like(sample.trust), cv2.BORDER_CONSTANT)  # thermal is not mirrored
    elif chance > 0.8:
        thermal = None
    elif rng.random() < 0.6:
        shift_px = log_uniform(rng, 0.5, 10) * rng.standard_normal(2)
        slip = similarity(centre_of(size), centre_of(size) + shift_px, 1, rng.normal(0, 0.7))
        crop_from_thermal = slip @ crop_from_thermal

    fused = fusion.fuse(visible, thermal, Warp(crop_from_thermal, size))
    if rng.random() < 0.1:  # the padding that brings a frame to the network's size
        right, bottom = side - rng.integers(0, 32, 2)
        for image, fill in ((fused, NEUTRAL), (target, 0)):
            image[:, right:] = image[bottom:] = fill
    return fused, target, trust


def _random_view(rng: Generator, sample: Sample, side: int) -> Array:
    size = np.array(size_of(sample.visible))
    scale = log_uniform(rng, 0.7, 1.45)
    margin = np.minimum(side / scale, size) / 2
    centre = rng.uniform(margin, size - margin + 1e-6)
    if rng.random() < 0.45 and (on_crack := np.argwhere(sample.label[::4, ::4])).size:
        near = 4 * on_crack[rng.integers(len(on_crack)), ::-1] + rng.uniform(-0.8, 0.8, 2) * margin
        centre = np.clip(near, margin, size - margin)
    angle_deg = 90 * rng.integers(4) + (rng.uniform(-45, 45) if rng.random() < 0.4 else 0)
    view = similarity(centre, centre_of((side, side)), scale, float(angle_deg))
    return (
        np.array([[-1, 0, side - 1], [0, 1, 0], [0, 0, 1]]) @ view if rng.random() < 0.5 else view
    )


def _with_cable(
    rng: Generator, grey: Array, target: Array, trust: Array
) -> tuple[Array, Array, Array]:
    level = float(grey.mean()) + 1e-3
    light, cable = lay_cable(rng, cv2.pow(grey / level, 2.2))
    return level * cv2.pow(light, 1 / 2.2), target * (cable < 0.5), np.maximum(trust, cable)


def _relit(rng: Generator, grey: Array) -> Array:
    """Another surface finish, lamp, focus and exposure. Frames that are dark get no darker."""
    size, level = size_of(grey), float(grey.mean()) + 1e-3
    if level < 25:
        return grey * log_uniform(rng, 0.7, 1.5)
    light = cv2.pow(grey / level, 2.2 * log_uniform(rng, 0.65, 1.4))
    if rng.random() < 0.2:  # a lamp beside the lens reaches into wide cracks, and they fade
        hollows = cv2.GaussianBlur(light, (0, 0), 2.5) / (cv2.blur(light, (31, 31)) + 1e-3)
        light = light / cv2.pow(np.clip(hollows, 0.1, 1), rng.uniform(0.3, 0.7))
    shading = rng.uniform(0, 0.5) * smooth_noise(rng, size, 150)
    if rng.random() < 0.15:  # a shadow's edge
        shading -= rng.uniform(0.3, 2) * np.clip(smooth_noise(rng, size, 130) * 15, 0, 1)
    if rng.random() < 0.25:  # a lamp close by throws every stone into relief
        shading += rng.uniform(0.15, 0.7) * gravel(rng, size, log_uniform(rng, 2.5, 8))
    if rng.random() < 0.2:  # and makes some of them glint
        facets = smooth_noise(rng, size, log_uniform(rng, 2, 5)) - rng.uniform(1.2, 2)
        shading += np.clip(3 * facets, 0, rng.uniform(1, 3))
    light = light * np.exp(shading)
    if rng.random() < 0.25:
        along, across = rng.permutation([rng.uniform(0.5, 1.8), rng.uniform(0.3, 1)])
        light = cv2.GaussianBlur(light, (0, 0), sigmaX=along, sigmaY=across)
    if rng.random() < 0.55:
        pixels = expose(rng, light, rng.uniform(60, 160), log_uniform(rng, 300, 20_000))
    else:
        denoise_px = rng.uniform(0.5, 1.3) if rng.random() < 0.6 else 0
        electrons = log_uniform(rng, 2 if denoise_px else 5, 300)
        gamma = rng.uniform(1.3, 2.2)
        pixels = expose(rng, light, log_uniform(rng, 3, 40), electrons, gamma, denoise_px)
    if rng.random() < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(75, 98))]
        pixels = np.asarray(cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], 0))
    return pixels.astype(np.float32)
