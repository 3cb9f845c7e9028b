"""The published fusion: CLAHE(α · warped thermal + β · visible detail), one channel."""

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.levels import black_hat, stretched
from crack_inspect_ros.fusion.warp import Warp


def fuse_paper(
    visible: Array | None,
    thermal: Array | None,
    warp: Warp,
    alpha: float = 0.6,
    beta: float = 2.5,
) -> Array:
    """H×W×1 uint8. The paper does not name its detail filter: this is its black-hat."""
    detail: Array = np.zeros(warp.rgb_size[::-1], np.uint8)
    if visible is not None:
        detail = black_hat(visible)
    warped: Array = np.full(warp.rgb_size[::-1], 128, np.uint8)
    if thermal is not None:
        warped = warp(stretched(thermal), None)
    summed = cv2.addWeighted(warped, alpha, detail, beta, 0)
    return cv2.createCLAHE(clipLimit=2.0, tileGridSize=(8, 8)).apply(summed)[..., None]
