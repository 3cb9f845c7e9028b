"""The parts of a frame that are out of focus.

A real surface has about as much detail in each octave. Blur takes out the finer octaves, so a part
is out of focus where detail of 8 to 16 px is weak beside detail of 16 to 32 px. Noise is allowed
for by the octave of 4 to 8 px: after JPEG, 0.45 and 0.25 of it reach the other two. Strong blur
leaves only noise in all three. That counts if other parts of the frame are full of detail, and
otherwise the surface is taken to be smooth.
"""

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.frames.levels import quantile
from crack_inspect_ros.frames.visibility import broad, grown, spread

WINDOW_PX = 128
_LEAST_RATIO_BY_BLUR_PX = (2, 3), (0.43, 0.3)
"""Photographs of concrete fall below 0.43 at a blur of about 3.5 px, and sharp ones are over 0.5.
In a frame that is soft all over, the stated limit already allows for more."""
PLAIN = 0.4, 0.15
"""Shares of the contrast in the frame's better parts: of the middle octave with its noise, and of
the coarse one without."""
_CELLS_A_BLOCK = 4


def defocused(grey: Array, usable: Array, blur_px: float) -> tuple[Array, Array]:
    """The usable cells that are blurred, in a frame whose sharpest edges have that blur.

    Then those of them that have soft detail. The others have none, and may be smooth paint.
    """
    if min(grey.shape) < WINDOW_PX or not usable.any():
        return np.zeros_like(usable), np.zeros_like(usable)
    blocks = tuple(max(side // _CELLS_A_BLOCK, 1) for side in size_of(usable))
    reach = round(max(WINDOW_PX * max(blocks) / max(grey.shape), max(blocks) / 10) / 2)

    def by_block(image: Array) -> Array:
        return cv2.resize(image, blocks, interpolation=cv2.INTER_AREA)

    def around(values: Array, reach: int = reach) -> Array:
        return cv2.blur(values.astype(np.float32), (2 * reach + 1,) * 2)

    weight, details = by_block(usable.astype(np.float32)) ** 8 + 1e-9, []
    for _ in range(3):
        grey = cv2.pyrDown(grey)
        details.append(np.abs(cv2.Laplacian(cv2.Laplacian(grey, -1), -1)))
    logs = [np.log(means + 0.01 * means.mean() + 1e-20) for means in map(by_block, details)]
    level, judged = by_block(grey) + 1e-20, weight > 0.3 * weight.max()

    def octaves(reach: int) -> list[Array]:
        """By the geometric mean, one wide, soft crack does not outweigh the grain beside it."""
        return [np.exp(around(weight * each, reach) / around(weight, reach)) for each in logs]

    noise, fine, coarse = octaves(reach)
    least_ratio = np.interp(blur_px, *_LEAST_RATIO_BY_BLUR_PX)
    soft = _above(fine, 0.45 * noise) < least_ratio * _above(coarse, 0.25 * noise)
    # One soft stain can fill a window, but not many side by side.
    soft = around(soft & (coarse > 0.6 * noise) & judged) > 0.6 * around(judged) + 1e-3

    near_noise, near_fine, near_coarse = octaves(reach // 2)
    plain = near_fine < 0.6 * near_noise
    for detail, share in zip(
        (near_fine, _above(near_coarse, 0.25 * near_noise)), PLAIN, strict=True
    ):
        plain &= detail / level < share * quantile((detail / level)[judged], 0.7)
    blurred, soft = grown(soft | broad(plain & judged, 1), reach // 2), grown(soft, reach)
    if blurred.any():  # a hairline or a pore on smooth paint shows that it is in focus
        crisp = details[0] > cv2.resize(12 * noise + 0.2 * level, size_of(details[0]))
        blurred = broad(blurred & ~grown(by_block(crisp.astype(np.float32)) * weight > 0.001, 1), 2)
    blurred, soft = (spread(each, size_of(usable)) > 0 for each in (blurred, blurred & soft))
    return blurred & usable, soft & usable


def _above(detail: Array, noise: Array) -> Array:
    return np.sqrt(np.maximum(detail**2 - noise**2, 0))
