"""One frame, judged cell by cell."""

import math

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Frame, shrunk
from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.frames.levels import quantile
from crack_inspect_ros.frames.visibility import (
    Cause,
    Visibility,
    broad,
    grid_of,
    grown,
    spread,
)
from crack_inspect_ros.visibility.defocus import defocused
from crack_inspect_ros.visibility.quality import ROUNDING, quality_of
from crack_inspect_ros.visibility.signal import shows_a_surface

NOISIEST = 0.8
"""A frame is too dark if its noise is over so much of its light."""
SOFTEST_PX = 3.5, 5.0
"""The most blur at 640×512 or less, and at any size. Between them it grows with the frame."""
BLACKEST_NOISE, BLACKEST_SHARE = 1.3, 0.06
"""A cell is too dark if its noise is over so much of its light, or its level is under this share of
the frame's brighter parts."""
WHITE = 249
MARGIN = 3
"""In cells. The edge of whatever hides the surface looks like a crack, so this goes with it."""
LEAST_SEEN = 0.02


def visibility_of(frame: Frame, gamma: float, fixed: Array | None, thermal: bool) -> Visibility:
    """`fixed` has the cells that are fixed to the camera. With `thermal`, marks are kept where the
    RGB frame is only dark or blurred, because the other camera may have shown them."""
    grid = grid_of(frame.size)
    level = shrunk(frame.small, grid)
    if min(frame.size) < 32 or not shows_a_surface(frame):
        return _blind(level)
    causes, hidden = _obstructed(frame, level, gamma, thermal)
    if fixed is not None:
        fixed = spread(fixed, grid) > 0
        causes[fixed], hidden = Cause.FIXED_TO_THE_CAMERA, hidden | fixed
    # A strip that is too narrow to show a crack with the surface beside it is not inspected.
    if causes.any():
        _fill_gaps(causes, broad(causes == Cause.SEEN, 4))
    if (causes == Cause.SEEN).mean() < LEAST_SEEN and (causes == Cause.BLANK).mean() > 0.5:
        return _blind(level)

    softest_px = float(np.clip(3.5 * math.sqrt(math.prod(frame.size) / (640 * 512)), *SOFTEST_PX))
    usable = ~grown(causes > 0, 2)
    quality, least_blur_px = quality_of(frame, gamma, usable)
    blurred, soft = defocused(frame.grey, usable & (quality.noise < 0.3), quality.blur_px)
    if blurred.any() and (usable & ~blurred).mean() > 5 * LEAST_SEEN:
        quality, least_blur_px = quality_of(frame, gamma, usable & ~blurred)
    seen = causes == Cause.SEEN
    if quality.noise > NOISIEST or (quality.noise > 0.3 and quality.blur_px > softest_px):
        causes[seen] = Cause.TOO_DARK
    elif quality.blur_px > softest_px:
        causes[seen] = Cause.BLURRED
        # A streak of motion leaves the cracks that run along it sharp, so their marks are kept.
        soft = seen & (least_blur_px > softest_px)
    elif blurred.any():
        causes[grown(blurred, 2) & seen], soft = Cause.BLURRED, grown(soft, 2)
    if soft.any() and not thermal:
        # A very wide crack shows through any blur, and must not be lost.
        deep = level < 0.65 * cv2.morphologyEx(level, cv2.MORPH_CLOSE, np.ones((25, 25)))
        hidden |= soft & (causes == Cause.BLURRED) & ~grown(deep, MARGIN)
    return Visibility(causes, hidden, quality)


def _blind(level: Array) -> Visibility:
    cause = Cause.TOO_DARK if np.median(level) < 4 else Cause.NO_SIGNAL
    return Visibility(np.full(level.shape, cause, np.uint8), np.zeros(level.shape, bool), None)


def _obstructed(frame: Frame, level: Array, gamma: float, thermal: bool) -> tuple[Array, Array]:
    """The causes and the hidden cells by glare, darkness and blank fill."""
    small, grid = frame.small, size_of(level)
    grain = shrunk(np.abs(cv2.Sobel(small, -1, 2, 2)), grid) * np.float32(1.25 / 6)
    rounding = ROUNDING if frame.pixels.dtype.kind in "ui" else 0
    noise = np.maximum(cv2.medianBlur(grain, 5), rounding)
    lit = quantile(level[::2, ::2], 0.9)
    black = broad(
        (gamma * noise > BLACKEST_NOISE * cv2.blur(level, (3, 3))) | (level < BLACKEST_SHARE * lit),
        4,
    )
    # Every camera has noise, so cells of one exact value were made up, or are saturated.
    flat = (grain <= 1e-6 * lit) & (cv2.morphologyEx(level, cv2.MORPH_GRADIENT, None) <= 1e-5 * lit)
    white = (
        level >= WHITE if frame.pixels.dtype == np.uint8 else flat & (level >= 0.98 * level.max())
    )
    glare = broad(white, 4)
    blank = broad(flat & ~white & ~black, 6)

    causes = np.zeros(level.shape, np.uint8)
    hidden = ~grown(~glare, 1)
    if glare.any():  # at its rim, so much is white that faint cracks are lost
        causes[grown(glare, 2 * MARGIN) & (level > 0.94 * level[glare].min())] = Cause.GLARE
    if blank.any():
        blank = grown(blank, MARGIN + 1)
        causes[blank], hidden = Cause.BLANK, hidden | blank
    if black.any():
        causes[black] = Cause.TOO_DARK
        # A black patch with lit surface around it may be a very wide crack, so its marks are kept.
        outer = broad(black & ~_hull(~black), 1)
        # A lamp's light fades too gently to make a false mark, but a lens corner has an edge.
        bright = level > max(0.4 * lit, 8 * gamma * rounding, 6 * float(np.median(level[black])))
        rim = grown(outer, MARGIN + 2) & grown(bright, MARGIN + 2)
        causes[rim & (causes == Cause.SEEN)] = Cause.TOO_DARK
        hidden |= rim | (outer & (not thermal))
        causes[grown(_bars(black & grown(flat, 2)), MARGIN + 2)] = Cause.FIXED_TO_THE_CAMERA
    return causes, hidden


def _bars(black: Array) -> Array:
    """The black bars on two opposite sides of a picture that has another shape than its frame."""
    columns, rows = (black.mean(axis) > 0.95 for axis in (0, 1))
    return (columns & columns[0] & columns[-1]) | (rows & rows[0] & rows[-1])[:, None]


def _hull(cells: Array) -> Array:
    """The convex hull of the true cells."""
    hull = np.zeros(cells.shape, np.uint8)
    if cells.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(cells.astype(np.uint8))), (1,))
    return hull > 0


def _fill_gaps(causes: Array, kept: Array) -> None:
    """In place: the seen cells that are not kept take a cause from beside them."""
    gaps = (causes == Cause.SEEN) & ~kept
    causes[gaps] = cv2.dilate(causes, np.ones((19, 19), np.uint8))[gaps]
