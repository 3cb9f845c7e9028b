"""From the network's levels to a mask, with faint stretches and with wide or blurred cracks."""

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import shrunk
from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.inference.tiling import crack_mask

FAINT_SHARE = 0.5
"""Of the threshold. Above it, a line that carries on from a mark is a mark too."""
COARSE_SCALE, COARSE_FROM_PIXELS = 4, 400_000
"""A frame with more pixels is segmented once more at a quarter of its size."""
SURE, SHORTEST_MISSED_PX = 0.8, 120


def followed(levels: Array, threshold: float) -> Array:
    """0 or 255: all that is over the threshold, and the fainter lines that carry on from it.

    This is hysteresis, as in Canny's edge detector. Only a line's crest is added, so marks get no
    wider. A faint patch that is 7 px wide is no line: on coarse aggregate there are many.
    """
    mask, faint = crack_mask(levels, threshold), crack_mask(levels, FAINT_SHARE * threshold)
    at = np.flatnonzero(faint > 0)
    count, patches = cv2.connectedComponents(faint)
    patch, strong = patches.ravel()[at], mask.ravel()[at] > 0
    weak = at[~strong & (np.bincount(patch[strong], minlength=count) >= 8)[patch]]
    weak = weak[levels.ravel()[weak] > 0.65 * cv2.dilate(levels, _square(5)).ravel()[weak]]
    broad = cv2.dilate(cv2.erode(faint, _square(7)), _square(11))
    mask.ravel()[weak[broad.ravel()[weak] == 0]] = 255
    return mask


def add_coarse(mask: Array, coarse_levels: Array, threshold: float) -> None:
    """In place: what only the coarse scale can see, because it is very wide or it is blurred.

    That is every mark of 20 px wide or more, and long, sure marks that the mask lacks altogether.
    """
    wide = cv2.morphologyEx(crack_mask(coarse_levels, threshold), cv2.MORPH_OPEN, _square(5))
    known = cv2.dilate(shrunk(mask, size_of(coarse_levels)), _square(5)) > 0
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(crack_mask(coarse_levels, SURE) * ~known)
    long = COARSE_SCALE * np.hypot(boxes[:, 2], boxes[:, 3]) > SHORTEST_MISSED_PX
    long[0] = False
    missed = long[parts] * np.uint8(255)
    for chosen, least in ((wide, threshold), (missed, SURE)):
        if cv2.countNonZero(chosen):
            levels = coarse_levels & cv2.dilate(chosen, _square(5))
            mask |= crack_mask(cv2.resize(levels, size_of(mask)), least)


def _square(side: int) -> Array:
    return np.ones((side, side), np.uint8)
