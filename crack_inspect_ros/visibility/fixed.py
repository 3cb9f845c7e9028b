"""What is fixed to the camera, learnt from the motion: guards, burnt-in text, dirt, lens corners.

Whenever the surface has moved far enough, the frame is compared with the last sample twice: as it
is, and moved with the surface. Detail that matches only the first way is fixed. A joint or a crack
that runs along the motion matches both ways, and so is never taken for a part of the camera.
"""

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Frame, shrunk
from crack_inspect_ros.frames.geometry import Array, Size, cell_centres, project, resizing, size_of
from crack_inspect_ros.frames.visibility import broad, grid_of, grown
from crack_inspect_ros.registration.motion import similarity_between

LEAST_MOTION = 0.05
"""Between two samples, as a share of the frame's longer side."""
SURE, MOST_VOTES = 3, 6
"""So many samples make a cell fixed, and it takes back two votes for each that shows change."""
REACH = 12
"""In cells. So far from a fixed cell, whatever else has not changed is a part of the same thing."""
_SLACK = [(3, 3), *(at for n in (0, 2, 4, 6) for at in ((n, 3), (3, n)))]
"""Offsets to try, since the motion of a curved or tilted surface is known only to a few pixels."""
SETTLED_SAMPLES, SETTLED_PAUSE = 8, 12
"""After so many samples, so many frames are passed over before each further one is begun."""


class FixedParts:
    """Give it one camera's frames in order. `cells` is None while nothing is known to be fixed."""

    def __init__(self, size: Size) -> None:
        self.size, self._grid = size, grid_of(size)
        self.cells: Array | None = None
        self.samples = 0
        self._votes, self._unchanged = np.zeros((2, *self._grid[::-1]), int)
        self._sample: Array | None = None
        self._texture = self._moved = np.eye(3)
        """The last frame's texture, and the surface's motion from the sample to that frame."""
        self._pause = self._failures = 0

    def add(self, frame: Frame) -> None:
        self._pause -= 1
        if self._pause >= 0 or min(self._grid) < 24:
            return
        logs = _logarithm(shrunk(frame.small, _doubled(self._grid)))
        before, self._texture = self._texture, _texture(shrunk(logs, self._grid), self.cells)
        step = None if self._sample is None else _motion(before, self._texture)
        if self._sample is None or step is None:
            self._failures += self._sample is not None
            self._begin(logs, rest=self._failures > 4 and self._sample is not None)
            return
        self._moved, self._failures = step @ self._moved, 0
        if _travel(self._moved, self._grid) >= LEAST_MOTION:
            self._vote(_detail(self._sample), _detail(logs))
            self._begin(logs, rest=self.samples >= SETTLED_SAMPLES)
        elif _travel(step, self._grid) < LEAST_MOTION / 5:
            self._pause = 1

    def _begin(self, logs: Array, rest: bool) -> None:
        self._sample, self._pause = (None, SETTLED_PAUSE) if rest else (logs, 0)
        self._moved = np.eye(3)

    def _vote(self, before: Array, after: Array) -> None:
        # Both ways, so that the edges of the frame at which the surface comes and goes are covered.
        unexplained = np.fmin(
            self._misfit(before, after, self._moved),
            self._misfit(after, before, np.linalg.inv(self._moved)),
        )
        change, energy = self._power(after - before), self._power(before) + self._power(after)
        if np.count_nonzero(change > unexplained) <= np.count_nonzero(change <= unexplained):
            return  # most of the view is at rest, so something else has moved across it
        same = (change < 0.25 * energy) | (change < 0.1 * np.median(change))
        fixed = same & (unexplained > 0.3 * energy) & (energy > 3 * np.median(energy))
        self._votes = np.clip(self._votes + np.where(same, fixed, -2), 0, MOST_VOTES)
        self._unchanged = np.clip(self._unchanged + np.where(same, 1, -1), 0, MOST_VOTES)
        self.samples += 1
        sure = self._votes >= SURE
        sure &= cv2.blur(sure.astype(np.float32), (5, 5)) > 0.2  # single cells are chance
        cells = grown(grown(sure, REACH) & (self._unchanged >= SURE), 2)
        self.cells = cells if cells.any() else None

    def _power(self, detail: Array) -> Array:
        return cv2.blur(shrunk(detail * detail, self._grid), (3, 3))

    def _misfit(self, first: Array, second: Array, moved: Array) -> Array:
        """For each cell, how badly the motion explains it. NaN where the first did not show it."""
        (width, height), enlarge = size_of(first), resizing(self._grid, size_of(first))
        matrix = (enlarge @ moved @ np.linalg.inv(enlarge))[:2]
        brought = np.pad(cv2.warpAffine(first, matrix, (width, height)), 3, "edge")
        misfits = [self._power(brought[y : y + height, x : x + width] - second) for x, y in _SLACK]
        covered = cv2.warpAffine(np.ones_like(misfits[0]), moved[:2], self._grid)
        return np.where(grown(covered < 1, 3), np.nan, np.min(misfits, 0))


def _doubled(size: Size) -> Size:
    return 2 * size[0], 2 * size[1]


def _logarithm(grey: Array) -> Array:
    """In it, dirt that dims the view looks the same in every frame."""
    return np.log(np.maximum(grey, 0) + np.float32(0.1 * abs(grey.mean()) + 1e-9))


def _detail(logs: Array) -> Array:
    return cv2.GaussianBlur(logs, (3, 3), 0) - cv2.blur(logs, (13, 13))


def _texture(logs: Array, fixed: Array | None) -> Array:
    """To follow the surface by. Strong detail is clipped, or a guard would hold it still."""
    detail = _detail(logs)
    gain = 40 / (float(np.median(np.abs(detail[::4, ::4]))) + 1e-9)
    texture = cv2.addWeighted(detail, gain, detail, 0, 128, dtype=cv2.CV_8U)
    if fixed is not None:
        texture[fixed] = 128
    return texture


def _motion(before: Array, after: Array) -> Array | None:
    step = similarity_between(before, after)
    if step is None or _travel(step, size_of(after)) < 0.001:
        clipped = (before == after) & ((after == 0) | (after == 255))
        before, after = (
            np.where(grown(broad(clipped, 1), 3), np.uint8(128), each) for each in (before, after)
        )
        farther = similarity_between(before, after, _strongest_shift(before, after))
        return step if farther is None else farther
    return step


def _travel(moved: Array, grid: Size) -> float:
    points = cell_centres(grid, 3)
    return float(np.hypot(*(project(moved, points) - points).T).mean()) / max(grid)


def _strongest_shift(before: Array, after: Array) -> Array:
    """By correlation, leaving out its peak at no shift."""
    before, after = (cv2.dft(each - np.float32(128)) for each in (before, after))
    peaks = np.fft.fftshift(cv2.idft(cv2.mulSpectrums(after, before, 0, conjB=True)))
    peaks -= cv2.blur(peaks, (5, 5))
    y, x = np.array(peaks.shape) // 2
    peaks[y - 2 : y + 3, x - 2 : x + 3] = 0
    return np.array(cv2.minMaxLoc(peaks)[3], float) - (x, y)
