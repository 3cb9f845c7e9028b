"""What every back end offers."""

from typing import Protocol

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, Size

LEVELS = 254
"""A probability p is the uint8 level 1 + 254 p, a quarter of the bytes to copy and compare.
That leaves 0 for NaN, which must not read as "no crack"."""
GPU_SIZES: tuple[Size, ...] = ((640, 512), (1920, 1088))


class Backend(Protocol):
    name: str
    precision: str
    sizes: tuple[Size, ...]
    """The only input sizes that it runs, or none if any multiple of the stride will do."""

    def infer(self, fused: Array) -> Array:
        """H×W×C uint8 to H×W levels, valid until the next call. One caller at a time."""

    def close(self) -> None: ...


def as_levels(probability: Array) -> Array:
    levels: Array = cv2.convertScaleAbs(probability, alpha=LEVELS, beta=1)
    levels[np.isnan(probability)] = 0
    return levels
