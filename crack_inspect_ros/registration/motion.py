"""How one camera's view has moved lately."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import (
    Array,
    cell_centres,
    centre_of,
    project,
    resizing,
    size_of,
)
from crack_inspect_ros.registration.structure import Pyramid

HISTORY_NS = 20 * 10**9
LONGEST_STEP_NS = 600_000_000
LONGEST_GUESS_NS = 200_000_000
"""How far the last step is carried on into the future."""
_ENOUGH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


@dataclass(frozen=True)
class Step:
    start_ns: int
    end_ns: int
    end_from_start: Array | None
    """A similarity in the frame's pixels, or None where the view was lost."""
    travel: tuple[float, float, float]
    """The centre's x and y, as shares of the width, and the roll in radians."""


class Track:
    def __init__(self, shortest_step_ns: int = 1) -> None:
        self._shortest_step_ns = shortest_step_ns
        self.steps: deque[Step] = deque()
        self._last: tuple[int, Array] | None = None

    @property
    def following(self) -> bool:
        return bool(self.steps) and self.steps[-1].end_from_start is not None

    def add(self, frame: Pyramid) -> None:
        now_ns = frame.stamp_ns
        if not now_ns or (
            self._last and -LONGEST_STEP_NS < now_ns - self._last[0] < self._shortest_step_ns
        ):
            return  # unstamped, out of order, or too soon
        image = texture(frame.at_least(240))
        if self._last and now_ns > self._last[0]:
            then_ns, before = self._last
            moved = (
                similarity_between(before, image) if now_ns - then_ns < LONGEST_STEP_NS else None
            )
            travel = (0.0, 0.0, 0.0)
            if moved is not None:
                centre, enlarge = centre_of(size_of(image)), resizing(size_of(image), frame.size)
                x, y = (project(moved, centre[None])[0] - centre) / image.shape[1]
                travel = (x, y, moved[1, 0])
                moved = enlarge @ moved @ np.linalg.inv(enlarge)
            self.steps.append(Step(then_ns, now_ns, moved, travel))
            while self.steps and self.steps[0].start_ns < now_ns - HISTORY_NS:
                self.steps.popleft()
        else:
            self.steps.clear()  # a bag has looped
        self._last = now_ns, image

    def between(self, start_ns: int, end_ns: int) -> Array | None:
        """From the view at one time to the view at another, if the track covers both."""
        if end_ns < start_ns:
            backwards = self.between(end_ns, start_ns)
            return None if backwards is None else np.linalg.inv(backwards)
        if not self.steps or end_ns > self.steps[-1].end_ns + LONGEST_GUESS_NS:
            return None
        total = identity = np.eye(3)
        for step in reversed(self.steps):
            if end_ns <= step.start_ns:
                continue
            if step.end_from_start is None:
                return None
            share = (end_ns - max(start_ns, step.start_ns)) / (step.end_ns - step.start_ns)
            total = total @ (identity + share * (step.end_from_start - identity))
            if start_ns >= step.start_ns:
                return total
            end_ns = step.start_ns
        return None


def texture(grey: Array, usable: Array | None = None) -> Array:
    """uint8 detail, without the lamp's pattern, which moves with the camera.

    Where the uint8 image `usable` is 0, the result is plain.
    """
    if usable is None:
        detail, count = cv2.GaussianBlur(grey, (3, 3), 0) - cv2.blur(grey, (25, 25)), grey.size
    else:
        weight, count = (usable > 0).astype(np.float32), cv2.countNonZero(usable)
        mean = cv2.blur(grey * weight, (25, 25)) / (cv2.blur(weight, (25, 25)) + 1e-6)
        detail = cv2.GaussianBlur((grey - mean) * weight, (3, 3), 0)
    gain = 20 * count / (cv2.norm(detail, cv2.NORM_L1) + 1e-20)
    return cv2.addWeighted(detail, gain, detail, 0, 128, dtype=cv2.CV_8U)


def similarity_between(before: Array, after: Array, shift: Array | None = None) -> Array | None:
    """From one texture's pixels to the next one's, starting from a rough shift if there is one."""
    points = cell_centres(size_of(before), 6).astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        points + np.float32(0 if shift is None else shift),
        winSize=(21, 21),
        maxLevel=3 if shift is None else 1,
        criteria=_ENOUGH,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    found = found[:, 0] > 0
    if found.sum() < 12:
        return None
    matrix, agreed = cv2.estimateAffinePartial2D(
        points[found], ends[found], ransacReprojThreshold=0.6, maxIters=100
    )
    return np.vstack([matrix, (0, 0, 1)]) if matrix is not None and agreed.sum() >= 12 else None
