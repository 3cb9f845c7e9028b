"""RGB frames that only repeat an earlier one. A camera at rest still has noise."""

from collections import deque

import numpy as np

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array

LONGEST_CYCLE = 4
"""A driver that has hung may send its few buffers round and round."""
SAME_ROWS = 0.8
"""The other rows may hold a burnt-in clock, which runs on over a frozen picture."""


class Repeats:
    def __init__(self) -> None:
        self._earlier: deque[Array] = deque(maxlen=LONGEST_CYCLE)
        self._periods: set[int] = set()
        self._count = 0

    def add(self, frame: Frame) -> int:
        """How many frames in a row, up to this one, have been repeats."""
        rows = frame.pixels[:: 1 + len(frame.pixels) // 48]
        rows = rows.reshape(len(rows), -1).copy()
        periods = {ago for ago, each in enumerate(self._earlier, 1) if _same(each, rows)}
        self._count = self._count + 1 if 1 in periods or periods & self._periods else 0
        self._periods = periods
        self._earlier.appendleft(rows)
        return self._count


def _same(first: Array, second: Array) -> bool:
    if first.shape != second.shape:
        return False
    equal = (first == second).all(1)
    if not equal.any():
        return False
    varied = (first[:, 3:] != first[:, :-3]).any(1)  # black bars and glare are always the same
    return bool(np.count_nonzero(equal & varied) > SAME_ROWS * np.count_nonzero(varied))
