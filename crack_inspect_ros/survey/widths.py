"""Widths from the visible image's profile across a crack, to a fraction of a pixel.

In linear light, a crack is a dark band of some width and contrast that the camera has blurred.
Every likely width and blur is tried against each short stretch, and weighted by how well it fits.
Blur spreads a narrow crack's darkness but keeps its sum, so there the width rests on the contrast.
That is learnt from the same line's wider stretches, and otherwise widens the uncertainty.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy.special import ndtr

from crack_inspect_ros.frames.frame import USUAL_GAMMA
from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.survey.centrelines import BLOCK, Centrelines

# Profiles, and the three tables below, are in steps: half a pixel, or more for a wide crack.
_REACH = 24
_ACROSS = np.arange(-_REACH, _REACH + 1, dtype=np.float32)
_WIDTHS = np.geomspace(0.5, 40, 56, dtype=np.float32)
_BLURS = np.geomspace(0.7, 8, 10, dtype=np.float32)
_X, _HALF, _SIGMA = _ACROSS[_REACH:, None, None], _WIDTHS / 2, _BLURS[:, None]
_BANDS = (ndtr((_X + _HALF) / _SIGMA) - ndtr((_X - _HALF) / _SIGMA)).reshape(_REACH + 1, -1)
_BANDS[_BANDS < 1e-6] = 0  # denormal floats are slow

CONTRAST, CONTRAST_DOUBT = 0.8, 0.15
"""The share of light that an open crack swallows, where the picture does not tell."""
LINEAR_CONTRASTS = 0.55, 0.68
"""A camera is taken not to be linear if the crack would then be fainter than the first of these."""
_LOOSELY = 2 * CONTRAST_DOUBT


@dataclass(frozen=True)
class Widths:
    """For each point. The width is NaN where no dark band stands out from the surface."""

    px: Array
    doubt_px: Array
    """One standard deviation."""
    if_linear_px: Array
    """How much narrower it is if the camera is linear. 0 if the gamma is known."""


def measure_widths(grey: Array, lines: Centrelines, gamma: float, blur_px: float) -> Widths:
    """A gamma of 0 is unknown, and taken as the usual one."""
    is_known, gamma = gamma > 0, gamma or USUAL_GAMMA
    half_px = lines.half_px.reshape(-1, BLOCK).max(1)
    step_px = np.maximum((half_px + blur_px) / 8, 0.5).astype(np.float32)
    normals = (lines.tangents[:, ::-1] * (1, -1) * step_px.repeat(BLOCK)[:, None]).astype(
        np.float32
    )
    half = (half_px / step_px).astype(np.float32)[:, None]

    light = _profiles(grey, lines.points, normals, gamma)
    centres = lines.points + normals * _off_centre(light, half.repeat(BLOCK, 0))[:, None]
    light = _profiles(grey, centres, normals, gamma).reshape(-1, BLOCK, len(_ACROSS)).mean(1)

    blur = blur_px / step_px[:, None]
    width, doubt, clear, _ = _fit(light, half, blur, lines.line[::BLOCK])
    narrower = np.zeros_like(width)
    if not is_known:
        linear, _, _, contrast = _fit(light ** (1 / gamma), half, blur, lines.line[::BLOCK])
        narrower = (width - linear) * np.interp(contrast, LINEAR_CONTRASTS, (0, 1))
    room = np.abs(normals) * (half + 3 * blur).repeat(BLOCK, 0)
    inside = ((centres > room) & (centres < np.array(size_of(grey)) - 1 - room)).all(1)
    clear &= (inside & ~lines.crowded).reshape(-1, BLOCK).all(1)
    clear &= (
        width < 3 * half[:, 0] + 2 * blur[:, 0]
    )  # or it is the stain that the crack runs through
    # A zigzag that the profiles do not follow looks like a wider band.
    strides = np.diff(lines.points.reshape(-1, BLOCK, 2), axis=1)
    ahead = (strides * lines.tangents.reshape(-1, BLOCK, 2)[:, 1:]).sum((1, 2))
    straightness = ahead / (np.linalg.norm(strides, axis=2).sum(1) + 1e-9)
    width_px = np.where(clear, width * step_px * straightness.clip(0.8), np.nan)
    by_stretch = width_px, doubt * step_px, narrower * step_px
    return Widths(*(each.repeat(BLOCK) for each in by_stretch))


def _profiles(grey: Array, points: Array, normals: Array, gamma: float) -> Array:
    """N×49 of linear light."""
    x, y = points.T.astype(np.float32)[..., None] + normals.T[..., None] * _ACROSS
    most = 30_000  # rows in one remap
    coded = [
        cv2.remap(
            grey, x[at : at + most], y[at : at + most], cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT
        )
        for at in range(0, len(x), most)
    ]
    return np.maximum(np.vstack(coded), np.float32(1e-6)) ** np.float32(gamma)


def _off_centre(light: Array, half: Array) -> Array:
    """How far the darkness lies from the mask's middle, in steps."""
    light = cv2.GaussianBlur(light, (5, 5), 1)
    near = np.abs(_ACROSS) <= half + 2
    darkest = np.where(near, light, np.inf).min(1, keepdims=True)
    darkness = near * np.maximum(0.4 * darkest + 0.6 * light.mean(1, keepdims=True) - light, 0)
    return darkness @ _ACROSS / (darkness.sum(1) + 1e-20)


def _fit(light: Array, half: Array, blur: Array, line: Array) -> tuple[Array, ...]:
    """Each stretch's width, its doubt, whether there is a band to measure, and its contrast."""
    distance = _ACROSS[_REACH:]
    flank = np.abs(_ACROSS) > np.minimum(1.3 * half + 2 * blur, _REACH - 6)
    light = light / np.average(light, 1, flank)[:, None]
    grain = np.average((light - 1) ** 2, 1, flank)
    grain = (grain + _by_line(grain, line)) / 2 + 0.03**2
    folded = (light[:, _REACH:] + light[:, _REACH::-1]) / 2
    # Grain and noise both grow with the light, and neighbouring samples share them.
    weight = 1.2 / grain[:, None] / (0.4 + 0.6 * np.minimum(folded, 1)) ** 2
    weight = (weight / (1 + (distance / (half + 4 * blur)) ** 4)).astype(np.float32)

    total = weight.sum(1, keepdims=True)
    band_mean = weight @ _BANDS / total
    mean = (weight * folded).sum(1, keepdims=True) / total
    spread = np.maximum(weight @ _BANDS**2 - total * band_mean**2, 1e-9)
    pull = (weight * (mean - folded)) @ _BANDS
    off = np.log(_BLURS / np.maximum(blur, _BLURS[0]))

    def chances(contrast: Any, doubt: Any, blur_off: Array) -> tuple[Array, Array, Array]:
        """Of each blur and width; the contrast that each implies, and its precision."""
        precision = spread + doubt**-2
        found = np.clip((pull + contrast / doubt**2) / precision, 0, 1)
        odds = found * (pull - spread * found / 2) - ((found - contrast) / doubt) ** 2 / 2
        odds -= (blur_off**2).repeat(len(_WIDTHS), 1) / 2
        chance = np.exp(np.maximum(odds - odds.max(1, keepdims=True), -30))
        return chance / chance.sum(1, keepdims=True), found, precision

    chance, found, precision = chances(np.float32(CONTRAST), np.float32(_LOOSELY), off / 0.45)
    by_blur = chance.reshape(len(chance), len(_BLURS), -1).sum(2)
    moved = (by_blur * off).sum(1)
    says = 1 / ((by_blur * off**2).sum(1) - moved**2 + 0.1**2)
    off = off - np.average(moved, weights=says).astype(np.float32)
    own = np.einsum("ij,ij->i", chance, found)
    told = 1 / np.einsum("ij,ij->i", chance, (found - own[:, None]) ** 2 + 1 / precision)
    told = 1 / (1 / np.maximum(told - _LOOSELY**-2, 1e-6) + 0.1**2)
    # The stretches of a line are alike, so many of them tell little more than a few.
    sure = _by_line(told, line) * np.minimum(np.bincount(line)[line], 4)
    shared = _by_line(told * own, line) / _by_line(told, line)
    contrast = (sure * shared + CONTRAST / CONTRAST_DOUBT**2) / (sure + CONTRAST_DOUBT**-2)
    doubt = np.sqrt(0.06**2 + 1 / (sure + CONTRAST_DOUBT**-2))
    contrast, doubt = (each[:, None].astype(np.float32) for each in (contrast, doubt))
    chance, _, _ = chances(contrast, doubt, off / 0.25)

    best = np.arange(len(chance)), chance.argmax(1)
    stands_out = pull[best] / np.sqrt(spread[best])
    by_width = chance.reshape(len(chance), len(_BLURS), -1).sum(1)
    width = np.exp(by_width @ np.log(_WIDTHS))
    doubt = np.sqrt((by_width * (_WIDTHS - width[:, None]) ** 2).sum(1))
    clear = (stands_out > 1) & (_by_line(stands_out, line) > 3) & (width < 0.85 * _WIDTHS[-1])
    return width, doubt, clear, contrast[:, 0]


def _by_line(values: Array, line: Array) -> Array:
    """For each stretch, the mean over its line."""
    return (np.bincount(line, values) / np.bincount(line))[line]
