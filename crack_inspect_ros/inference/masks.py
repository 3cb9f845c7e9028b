"""From the network's levels to a mask, with faint stretches and with wide or blurred cracks."""

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import shrunk
from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.inference.backend import LEVELS
from crack_inspect_ros.inference.tiling import crack_mask

FAINT_SHARE, THERMAL_FAINT_SHARE = 0.5, 0.3
"""Of the threshold. Above it, a line that carries on from a mark is a mark too.
Thermal alone gives weaker evidence all along a crack, so it is followed farther."""
COARSE_SCALE, COARSE_FROM_PIXELS = 4, 400_000
"""A frame with more pixels is segmented once more at a quarter of its size."""
SURE, SHORTEST_MISSED_PX = 0.8, 120


def followed(levels: Array, threshold: float, share: float = FAINT_SHARE) -> Array:
    """0 or 255: all that is over the threshold, and the fainter lines that carry on from it.

    This is hysteresis, as in Canny's edge detector. Only a line's crest is added, so marks get no
    wider. A faint patch that is about 7 px wide is no line: on coarse aggregate there are many.
    """
    mask, faint = crack_mask(levels, threshold), crack_mask(levels, share * threshold)
    y, x = np.divmod(np.flatnonzero(faint > 0), mask.shape[1])
    # Half the resolution shows which patches touch and which are broad, in a quarter of the time.
    even = cv2.copyMakeBorder(faint, 0, len(mask) % 2, 0, mask.shape[1] % 2, cv2.BORDER_REPLICATE)
    halved = cv2.resize(even, None, fx=0.5, fy=0.5)
    count, patches = cv2.connectedComponents(halved)
    patch, strong = patches[y // 2, x // 2], mask[y, x] > 0
    broad = cv2.dilate(cv2.erode(halved, _square(3)), _square(5))[y // 2, x // 2] == 255
    weak = ~strong & ~broad & (np.bincount(patch[strong], minlength=count) >= 8)[patch]
    y, x, near = y[weak], x[weak], np.arange(-2, 3)[:, None]
    rows, columns = (
        np.clip(at + near, 0, side - 1) for at, side in zip((y, x), mask.shape, strict=True)
    )
    crest = levels[y, x] > 0.65 * levels[rows[:, None], columns].max((0, 1))
    mask[y[crest], x[crest]] = 255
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
    missed = cv2.dilate((long * np.uint8(255))[parts], _square(5))
    # Lowered so that the one threshold cuts the missed marks at SURE.
    lowered = cv2.subtract(coarse_levels & missed, (round(LEVELS * max(SURE - threshold, 0)),))
    levels = np.maximum(coarse_levels & cv2.dilate(wide, _square(5)), lowered)
    if cv2.countNonZero(wide) or long.any():
        mask |= crack_mask(cv2.resize(levels, size_of(mask)), threshold)


def _square(side: int) -> Array:
    return np.ones((side, side), np.uint8)
