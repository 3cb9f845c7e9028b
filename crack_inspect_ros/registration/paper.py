"""The published registration: centroids of quadtree cells, then RANSAC."""

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array, resizing
from crack_inspect_ros.frames.levels import black_hat, stretched, top_hat

DEPTHS = range(1, 9)
FIRST_VOTING_DEPTH = 3


def foreground_maps(rgb: Frame, thermal: Frame) -> tuple[Array, Array]:
    """The visible black-hat and the thermal top-hat, both binary and of the RGB frame's size.

    The paper gives no threshold, so it is Otsu's.
    """
    warm = cv2.resize(stretched(thermal.grey), rgb.size)
    dark_lines, warm_lines = black_hat(rgb.grey), top_hat(warm)
    return (
        cv2.threshold(dark_lines, 0, 1, cv2.THRESH_OTSU)[1],
        cv2.threshold(warm_lines, 0, 1, cv2.THRESH_OTSU)[1],
    )


def control_points(visible: Array, thermal: Array, depth: int) -> tuple[Array, Array]:
    """The two centroids of each of the 2^depth × 2^depth cells that has foreground in both maps."""
    side, thinning = 2**depth, 1 if depth >= FIRST_VOTING_DEPTH else 8

    def moments(binary: Array) -> Array:
        y, x = np.multiply(np.nonzero(binary[::thinning, ::thinning]), thinning)
        cell = y * side // binary.shape[0] * side + x * side // binary.shape[1]
        return np.column_stack([np.bincount(cell, values, side**2) for values in (x, y, None)])

    first, second = moments(visible), moments(thermal)
    both = (first[:, 2] > 0) & (second[:, 2] > 0)
    return first[both, :2] / first[both, 2:], second[both, :2] / second[both, 2:]


def paper_homography(rgb: Frame, thermal: Frame) -> Array:
    """Thermal to RGB pixels. With too few points, both images are taken to show the same view."""
    maps = foreground_maps(rgb, thermal)
    points = [control_points(*maps, depth) for depth in DEPTHS if depth >= FIRST_VOTING_DEPTH]
    in_rgb, in_thermal = (np.concatenate(side) for side in zip(*points, strict=True))
    found = cv2.findHomography(in_thermal, in_rgb, cv2.RANSAC, 3.0)[0] if len(in_rgb) > 3 else None
    same_view = resizing(thermal.size, rgb.size)
    return same_view if found is None else found @ same_view
