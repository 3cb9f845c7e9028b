"""The parts of a frame that are out of focus.

A real surface has about as much detail in each octave. Blur takes out the finer octaves, so a part
is out of focus where detail of 8 to 16 px is weak beside detail of 16 to 32 px. Noise is allowed
for by the octave of 4 to 8 px. Strong blur leaves only noise in all three. That counts if other
parts of the frame are full of detail, and otherwise the surface is taken to be smooth.
"""

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.frames.visibility import grown, spread

WINDOW_PX = 128
_LEAST_RATIO_BY_BLUR_PX = (2, 3), (0.43, 0.3)
"""Photographs of concrete fall below 0.43 at a blur of about 3.5 px, and sharp ones are over 0.5.
In a frame that is soft all over, the stated limit already allows for more."""
_NOISE_SHARES = 0.45, 0.25
"""Of the finest octave's noise, what reaches the other two. JPEG makes it more than white's."""
_CELLS_A_BLOCK = 4


def defocused(grey: Array, usable: Array, blur_px: float) -> Array:
    """The usable cells that are blurred, in a frame whose sharpest edges have that blur."""
    if min(grey.shape) < WINDOW_PX or not usable.any():
        return np.zeros_like(usable)
    blocks = tuple(max(side // _CELLS_A_BLOCK, 1) for side in size_of(usable))
    reach = round(max(WINDOW_PX * max(blocks) / max(grey.shape), max(blocks) / 10) / 2)

    def by_block(image: Array) -> Array:
        return cv2.resize(image, blocks, interpolation=cv2.INTER_AREA)

    def around(values: Array) -> Array:
        return cv2.blur(values.astype(np.float32), (2 * reach + 1,) * 2)

    weight, details, octaves = by_block(usable.astype(np.float32)) ** 8 + 1e-9, [], []
    share = around(weight)
    for _ in range(3):
        grey = cv2.pyrDown(grey)
        details.append(np.abs(cv2.Laplacian(cv2.Laplacian(grey, -1), -1)))
        # By the geometric mean, one wide, soft crack does not outweigh the grain beside it.
        means = by_block(details[-1])
        octaves.append(np.exp(around(weight * np.log(means + 0.01 * means.mean() + 1e-20)) / share))
    noise, fine, coarse = octaves
    fine_power, coarse_power = (
        each**2 - (part * noise) ** 2 for each, part in zip(octaves[1:], _NOISE_SHARES, strict=True)
    )
    least_ratio = np.interp(blur_px, *_LEAST_RATIO_BY_BLUR_PX)
    soft = (fine_power < least_ratio**2 * coarse_power) & (coarse > 0.6 * noise)
    level = by_block(grey)
    contrast, judged = fine / (level + 1e-20), share > 0.3 * share.max()
    soft |= (fine < 0.6 * noise) & (contrast < 0.2 * np.percentile(contrast[judged], 80))
    # One soft stain can fill a window, but not many side by side.
    soft = grown(around(soft & judged) > 0.6 * around(judged) + 1e-3, reach // 2)
    if soft.any():  # a hairline or a pore on smooth paint shows that it is in focus
        crisp = details[0] > cv2.resize(12 * noise + 0.2 * level, size_of(details[0]))
        soft &= ~grown((by_block(crisp.astype(np.float32)) * weight > 0.001), 1)
    return (spread(soft, size_of(usable)) > 0) & usable
