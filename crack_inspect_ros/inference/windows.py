"""What the second look reads: square colour windows, reduced so that a mark is a few px wide."""

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, Size

WINDOW_PX = 256


def reduction_for(half_px: Array) -> Array:
    """1, 2, 4, 8 or 16, for marks of these half-widths. A wide mark needs a wide context."""
    return 2 ** np.log2(np.clip(half_px / 2.2, 1, 16)).astype(int)


def context_factor(size: Size) -> int:
    """The reduction for the wider view: 4, or less for a picture that would not fill a window."""
    return int(np.clip(round(max(size) / WINDOW_PX - 0.25), 1, 4))


def toned(pixels: Array) -> Array:
    """H×W×3 uint8 from BGR or grey in any units, at any exposure and white balance.

    With m its channel's mean, a value v becomes 255 v² / (v² + m²). That doubles faint contrast,
    and clips neither sun nor shade.
    """
    values = np.maximum(np.nan_to_num(pixels.astype(np.float32), posinf=0), 0)
    values /= np.float32(cv2.mean(values)[: values[0, 0].size]) + 1e-9
    values *= values
    coded = cv2.convertScaleAbs(values / (values + 1), alpha=255)
    return cv2.cvtColor(coded, cv2.COLOR_GRAY2BGR) if coded.ndim == 2 else coded
