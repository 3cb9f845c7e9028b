"""Frames of any size through a network of bounded size, never scaled: that erases hairlines."""

import math
from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.geometry import Array, Size, size_of
from crack_inspect_ros.fusion.channels import NEUTRAL
from crack_inspect_ros.inference.backend import LEVELS, Backend
from crack_inspect_ros.inference.model import STRIDE, Model

MARGIN_PX = 64
"""Context that a tile reads beyond the part that it answers for."""
LONGEST_SIDE_PX = {"int8": 2048, "fp32": 1280}
"""For back ends that take any size. It bounds their memory."""


def crack_mask(levels: Array, threshold: float) -> Array:
    """0 or 255."""
    return cv2.threshold(levels, round(LEVELS * threshold) + 1, 255, cv2.THRESH_BINARY)[1]


def probabilities(backend: Backend, fused: Array) -> Array:
    """H×W, as levels, of an H×W×C fused image. Use it before the back end runs again."""
    width, height = size = size_of(fused)
    tile = _tile_size(size, backend)
    if width <= tile[0] and height <= tile[1]:
        return backend.infer(padded(fused, tile))[:height, :width]
    whole = np.empty((height, width), np.uint8)
    for (y, top, bottom), (x, left, right) in product(
        _spans(height, tile[1]), _spans(width, tile[0])
    ):
        probability = backend.infer(padded(fused[y : y + tile[1], x : x + tile[0]], tile))
        whole[top:bottom, left:right] = probability[top - y : bottom - y, left - x : right - x]
    return whole


def padded(fused: Array, size: Size) -> Array:
    if size_of(fused) == size:
        return np.ascontiguousarray(fused)
    canvas = np.full((size[1], size[0], fused.shape[2]), NEUTRAL, np.uint8)
    canvas[: fused.shape[0], : fused.shape[1]] = fused
    return canvas


def _tile_size(frame: Size, backend: Backend) -> Size:
    def cost(tile: Size) -> float:
        """Seams cut off some context, so a single tile is worth half as many pixels again."""
        count = math.prod(map(_count, frame, tile))
        return count * math.prod(tile) * (1.5 if count > 1 else 1)

    def fitted(side: int) -> int:
        count = _count(side, LONGEST_SIDE_PX[backend.precision])
        return STRIDE * math.ceil((side + 2 * MARGIN_PX * (count - 1)) / count / STRIDE)

    return min(backend.sizes, key=cost) if backend.sizes else (fitted(frame[0]), fitted(frame[1]))


def _count(side: int, tile: int) -> int:
    overlap = 2 * _margin(tile)
    return max(1, math.ceil((side - overlap) / (tile - overlap))) if side > tile else 1


def _margin(tile: int) -> int:
    """The smallest engine's tiles are mostly seam, and make false marks with less context."""
    return 2 * MARGIN_PX if 512 <= tile <= 640 else MARGIN_PX


def _spans(side: int, tile: int) -> list[tuple[int, int, int]]:
    """Where each tile starts, and the range that it answers for. Starts keep the wavelet grid."""
    starts = [index * (tile - 2 * _margin(tile)) for index in range(_count(side, tile))]
    edges = [0, *(start + _margin(tile) for start in starts[1:]), side]
    return list(zip(starts, edges, edges[1:], strict=False))


def check_reference(model: Model, size: Size, infer: Callable[[Array], Array]) -> None:
    """Raise unless `infer` reproduces the output stored in the model."""
    fused, expected = model.reference()
    levels = infer(padded(fused, size))[: fused.shape[0], : fused.shape[1]]
    found = (levels - 1.0) / LEVELS
    # Relative to the cracks, not to the frame: an all-zero output is right on most pixels.
    error = float(np.abs(found - expected).sum() / (expected.sum() + 0.002 * expected.size))
    if not error < 0.15:
        raise InspectError(f"its output is {error:.0%} off the model's stored reference")
