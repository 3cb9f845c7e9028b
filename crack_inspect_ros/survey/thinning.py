"""A mask's skeleton, by Guo and Hall's thinning (CACM, 1989).

It visits only the cracks' edges. scikit-image's sweeps the whole frame for each pixel of width.
"""

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array

_AROUND = np.array([(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)])
"""x and y, clockwise from above."""


def _removable() -> Array:
    """2×256: whether each of the two passes removes a pixel, by the bits of its neighbours."""
    bits = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    sides, after = bits[::2], bits[1::2]
    joins = (~sides & (after | np.roll(sides, -1, 0))).sum(0)
    company = np.minimum((sides | np.roll(after, 1, 0)).sum(0), (sides | after).sum(0))
    sheltered = [(b[4] | b[5] | ~b[7]) & b[6] for b in (bits, np.roll(bits, 4, 0))]
    return (joins == 1) & (company >= 2) & (company <= 3) & ~np.array(sheltered)


_REMOVABLE = _removable()
_BITS = 1 << np.arange(8, dtype=np.uint8)


def thin(mask: Array) -> tuple[Array, Array, Array]:
    """The skeleton's N×2 pixels, about half the mask's width at each, and the M×2 that touch."""
    image = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(0,))
    on, row = image.ravel() > 0, image.shape[1]
    around = (_AROUND @ (1, row))[:, None]
    pixels = np.flatnonzero(on)
    edge = pixels[~on[pixels + around].all(0)]
    bared = np.zeros(on.size, np.uint8)  # by which pass, counting from 1
    bared[edge], passes, idle = 1, 0, 0
    while idle < 2:
        neighbours = edge + around
        gone = _REMOVABLE[passes % 2][np.einsum("ij,i", on[neighbours].view(np.uint8), _BITS)]
        on[edge[gone]] = False
        behind = neighbours[::2, gone].ravel()
        behind = np.unique(behind[on[behind] & (bared[behind] == 0)])
        passes, idle = passes + 1, 0 if gone.any() else idle + 1
        bared[behind] = min(passes + 1, 255)
        edge = np.concatenate([edge[~gone], behind])
    pixels = pixels[on[pixels]]
    direction, first = np.nonzero(on[pixels + around[2:6]])
    touching = np.column_stack(
        [first, pixels.searchsorted(pixels[first] + around[2 + direction, 0])]
    )
    return np.column_stack([pixels % row, pixels // row]) - 1.0, 1 + bared[pixels] / 2, touching
