"""The shift that the distance to the surface adds to a rig."""

import numpy as np

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.registration.shift import Shift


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

    def advance(self, range_m: float | None, smoothly: bool) -> None:
        """Go on to the next frame. In smooth motion a changing shift is real; between unrelated
        views it is mostly their own depth, and best averaged away."""
        if range_m:
            self.reference_m = self.reference_m or range_m
            self._nearness = 1 / range_m - 1 / self.reference_m
        self.loosen(0.08 if range_m else 0.25 if smoothly else 0.12)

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
        if shift.px @ np.linalg.solve(sees @ self._covariance @ sees.T + noise, shift.px) > 25:
            self._covariance[:2, :2] += 16 * np.outer(shift.px, shift.px)  # the distance has jumped
        gain = self._covariance @ sees.T @ np.linalg.inv(sees @ self._covariance @ sees.T + noise)
        gain = np.vstack([shift.tells @ gain[:2], shift.tells @ gain[2:]]) @ shift.tells
        self._state += gain @ shift.px
        kept = np.eye(4) - gain @ sees
        self._covariance = kept @ self._covariance @ kept.T + gain @ noise @ gain.T
