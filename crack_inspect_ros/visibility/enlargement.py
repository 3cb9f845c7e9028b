"""Photographs with more pixels than detail, as after digital zoom or enlargement."""

import math

import numpy as np

from crack_inspect_ros.frames.frame import USUAL_GAMMA, Frame
from crack_inspect_ros.frames.visibility import grid_of
from crack_inspect_ros.visibility.quality import quality_of

FEWEST_PIXELS = 150_000
SOFT_PX, SHARP_PX, SHARP_ENOUGH_PX = 2.0, 1.2, 1.8
SMOOTHED_NOISE = 0.012
"""Enlarging smooths the noise too. A soft photograph with more than this is out of focus."""


def reduction_of(frame: Frame) -> int:
    """By how much to shrink a photograph, which then loses nothing, so that it is sharp."""
    factors = [k for k in (2, 3, 4, 6) if math.prod(frame.size) / k**2 >= FEWEST_PIXELS]
    if not factors or min(frame.size) < 200:
        return 1
    everywhere = np.ones(grid_of(frame.size)[::-1], bool)
    quality, least_blur_px = quality_of(frame, USUAL_GAMMA, everywhere)
    if least_blur_px < 0.8 * SOFT_PX or quality.blur_px < SOFT_PX or quality.noise > SMOOTHED_NOISE:
        return 1
    for factor in factors:
        blur_px = quality_of(frame.reduced(factor), USUAL_GAMMA, everywhere)[0].blur_px
        if blur_px < SHARP_PX:
            break
    return factor if blur_px < SHARP_ENOUGH_PX else 1
