"""The quick check of one pair against a known rig, and the parallax that it reveals."""

from dataclasses import dataclass

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, centre_of, project
from crack_inspect_ros.registration.correlation import (
    around_zero,
    cross_spectrum,
    find_peaks,
    scores,
    spectrum,
)
from crack_inspect_ros.registration.quadtree import TRUSTED_SCORE
from crack_inspect_ros.registration.structure import Overlap, Sighting

SIDE_PX = 144
NEAR_PX = 4
SUPPORTING_SCORE = 6.5
"""Lower than a trusted estimate's, because nothing was searched or fitted to reach it."""


@dataclass(frozen=True)
class Shift:
    """What a pair wants added to its homography, in RGB pixels, and how sure it is each way."""

    px: Array
    information: Array
    score: float

    @property
    def supported(self) -> bool:
        return self.score >= SUPPORTING_SCORE


def measure_shift(sighting: Sighting, rig: Array) -> Shift:
    """The peak nearby, unless one far away stands out beyond doubt."""
    overlap = Overlap.of(sighting, rig, SIDE_PX)
    surface = scores(cross_spectrum(*map(spectrum, overlap.maps(sighting, rig))))
    start = np.zeros(2, int)
    near = around_zero(surface, NEAR_PX, NEAR_PX)
    if surface.max() > max(TRUSTED_SCORE, 1.3 * near.max()):
        top = np.array(cv2.minMaxLoc(surface)[3])
        moved = np.roll(surface, NEAR_PX - top[::-1], (0, 1))
        far = moved[: 2 * NEAR_PX + 1, : 2 * NEAR_PX + 1].copy()
        moved[: 2 * NEAR_PX + 1, : 2 * NEAR_PX + 1] = 0
        if far.max() > 1.3 * moved.max():
            half = np.array(overlap.size) // 2
            start, near = (top + half) % overlap.size - half, far
    peak = find_peaks(near[None])

    probes = centre_of(overlap.size) + np.array([(0, 0), (1, 0), (0, 1), start + peak.shifts[0]])
    centre, right, down, shifted = project(rig @ np.linalg.inv(overlap.from_thermal), probes)
    grid_from_rgb = np.linalg.inv(np.column_stack([right - centre, down - centre]))
    information = grid_from_rgb.T @ (4 * peak.curvatures[0]) @ grid_from_rgb
    return Shift(shifted - centre, information, float(peak.heights[0]))


class Parallax:
    """A Kalman filter of the shift that distance adds: `drift + per_nearness · nearness`.

    Nearness is 1/range less that of `reference_m`. Without a range, the drift does it all.
    """

    def __init__(self, width_px: int, reference_m: float | None, px_m: Array | None) -> None:
        self.reference_m = reference_m
        self._unit_px = width_px / 640
        self._nearness = 0.0
        self._state = np.concatenate([np.zeros(2), np.zeros(2) if px_m is None else px_m])
        doubt_px_m = 40 if px_m is None else 2
        self._covariance = np.diag(np.square([2, 2, doubt_px_m, doubt_px_m])) * self._unit_px**2

    @property
    def drift_px(self) -> Array:
        return self._state[:2]

    @property
    def px_m(self) -> Array | None:
        """The shift for each 1/m, once the range has varied enough to tell."""
        known = np.trace(self._covariance[2:, 2:]) < 2 * (8 * self._unit_px) ** 2
        return self._state[2:].copy() if known else None

    def advance(self, range_m: float | None) -> Array:
        """Go on to the next frame, and give its shift."""
        if range_m:
            self.reference_m = self.reference_m or range_m
            self._nearness = 1 / range_m - 1 / self.reference_m
        self.loosen(0.05 if range_m else 0.12)
        return self.shift_px

    @property
    def shift_px(self) -> Array:
        return self._state[:2] + self._nearness * self._state[2:]

    def loosen(self, px: float) -> None:
        self._covariance[:2, :2] += np.eye(2) * (px * self._unit_px) ** 2

    def move(self, px: Array) -> None:
        self._state[:2] += px

    def correct(self, shift: Shift) -> None:
        sees = np.hstack([np.eye(2), self._nearness * np.eye(2)])
        noise = np.linalg.inv(shift.information + np.eye(2) * 1e-6 / self._unit_px**2)
        if shift.px @ np.linalg.solve(sees @ self._covariance @ sees.T + noise, shift.px) > 9:
            # The distance has jumped. Only what the pair is sure of follows: never along a crack.
            sure = shift.information @ shift.px / np.trace(shift.information)
            self._covariance[:2, :2] += 16 * np.outer(sure, sure)
        gain = self._covariance @ sees.T @ np.linalg.inv(sees @ self._covariance @ sees.T + noise)
        self._state += gain @ shift.px
        self._covariance -= gain @ sees @ self._covariance
