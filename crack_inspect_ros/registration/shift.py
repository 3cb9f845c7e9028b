"""The quick check of one pair against a known rig."""

from dataclasses import dataclass

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, centre_of, project, size_of
from crack_inspect_ros.registration.correlation import (
    best_elsewhere,
    cross_spectrum,
    find_peaks,
    scores,
    spectrum,
    window,
)
from crack_inspect_ros.registration.quadtree import TRUSTED_SCORE
from crack_inspect_ros.registration.structure import Overlap, Sighting

SIDE_PX = 128
NEAR_PX = 4
PAIR_ERROR_PX = 0.3
"""However sharp its peak, a scene with depth is off by this much."""
SUPPORTING_SCORE = 6.5
"""Lower than a trusted estimate's, because nothing was searched or fitted to reach it."""
_RING = np.array([(x, y) for x in range(-6, 7) for y in range(-6, 7) if round(np.hypot(x, y)) == 6])
"""Reversed, it holds each point's opposite."""


@dataclass(frozen=True)
class Shift:
    """What a pair wants added to its homography, in RGB pixels.

    A single straight crack fixes only the direction across it, so `px` lies in the directions that
    the projection `tells` keeps, and `information` is zero in any other.
    """

    px: Array
    information: Array
    tells: Array
    score: float

    @property
    def supported(self) -> bool:
        return self.score >= SUPPORTING_SCORE

    @property
    def length_px(self) -> float:
        return float(np.hypot(*self.px))


def measure_shift(sighting: Sighting, rig: Array) -> Shift:
    """The peak nearby, unless one far away stands out beyond doubt."""
    overlap = Overlap.of(sighting, rig, SIDE_PX)
    surface = scores(cross_spectrum(*map(spectrum, overlap.maps(sighting, rig))))
    start = _where_to_look(surface)
    peak = find_peaks(window(surface, start, NEAR_PX)[None])
    at, score = start + peak.shifts[0], float(peak.heights[0])

    sharpness = 4 * peak.curvatures[0]
    sharpness = sharpness @ np.linalg.inv(np.eye(2) + PAIR_ERROR_PX**2 * sharpness)
    tells = np.eye(2)
    ring = window(surface, np.rint(at).astype(int), 6)[_RING[:, 1] + 6, _RING[:, 0] + 6]
    if ring.max() > score - 3.5:  # a ridge, not a peak
        along = _RING[(ring + ring[::-1]).argmax()]
        tells -= np.outer(along, along) / (along @ along)

    probes = centre_of(overlap.size) + np.array([(0, 0), (1, 0), (0, 1)])
    centre, right, down = project(rig @ np.linalg.inv(overlap.from_thermal), probes)
    to_rgb = np.column_stack([right - centre, down - centre])
    to_grid = np.linalg.inv(to_rgb)
    information = to_grid.T @ tells @ sharpness @ tells @ to_grid
    return Shift(to_rgb @ tells @ at, information, to_rgb @ tells @ to_grid, score)


def _where_to_look(surface: Array) -> Array:
    here = np.zeros(2, int)
    if surface.max() < max(TRUSTED_SCORE, 1.3 * window(surface, here, NEAR_PX).max()):
        return here
    top = np.array(cv2.minMaxLoc(surface)[3])
    stands_out = surface.max() > 1.3 * best_elsewhere(surface, top, NEAR_PX)
    half = np.array(size_of(surface)) // 2
    return (top + half) % size_of(surface) - half if stands_out else here
