"""Map cracking: a net of cracks, whose extent is an area rather than a length."""

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array

FEWEST_CELLS, SMALLEST_CELL_PX2 = 5, 100
LINE_PX = 9
"""Lines are drawn so thick, to close the small gaps where they meet."""
LARGEST_DRAWING_PX = 2000


def cracked_area(lines: list[Array], total_length_px: float) -> float | None:
    """The area that a net of N×2 lines covers, in px². None if they enclose too few cells.

    The lines may be drawn at another scale than the one at which that length was measured.
    """
    if len(lines) <= FEWEST_CELLS:
        return None
    low, high = (extreme(np.vstack(lines), 0) for extreme in (np.min, np.max))
    shrink = min(LARGEST_DRAWING_PX / (high - low).max(), 1)
    drawing = np.zeros(np.ceil((high - low) * shrink + 2 * LINE_PX).astype(int)[::-1], np.uint8)
    drawn = [((line - low) * shrink + LINE_PX).round().astype(np.int32) for line in lines]
    cv2.polylines(drawing, drawn, False, (255,), thickness := max(round(LINE_PX * shrink), 1))
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(~drawing, connectivity=4)
    is_cell = sizes[:, cv2.CC_STAT_AREA] >= SMALLEST_CELL_PX2 * shrink**2
    is_cell[[0, labels[0, 0]]] = False  # the lines themselves, and all that is outside
    if is_cell.sum() < FEWEST_CELLS:
        return None
    # Cells at the rim are open, so the extent is all that a disc of two cells' width cannot reach.
    radius = int(np.sqrt(np.median(sizes[is_cell, cv2.CC_STAT_AREA]))) + thickness
    padded = np.pad(~drawing, radius + 2, constant_values=255)
    reached = (cv2.distanceTransform(padded, cv2.DIST_L2, 5) > radius).astype(np.uint8)
    extent = np.count_nonzero(
        cv2.distanceTransform(1 - reached, cv2.DIST_L2, 5) > radius + thickness / 2
    )
    length_px = sum(np.hypot(*np.diff(line, axis=0).T).sum() for line in lines)
    return float(round(extent * (total_length_px / length_px / shrink) ** 2))
