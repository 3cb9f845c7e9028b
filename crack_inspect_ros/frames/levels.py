"""Any camera's units as 8 bits, and the published method's line filters on them."""

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array

_DISK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))


def quantile(values: Array, share: float) -> float:
    """The nearest rank. For small arrays it is much quicker than np.percentile."""
    rank = round(share * (values.size - 1))
    return float(np.partition(values, rank, None)[rank])


def stretched(grey: Array) -> Array:
    """uint8, with the 0.5th to the 99.5th percentile spread over the whole range."""
    low, high = np.percentile(grey[::4, ::4], (0.5, 99.5))
    gain = 255 / max(float(high - low), 1e-9)
    return cv2.addWeighted(grey, gain, grey, 0, -gain * float(low), dtype=cv2.CV_8U)


def black_hat(visible: Array) -> Array:
    """Thin dark lines, as uint8. An image that fits 8 bits keeps its levels, however dark."""
    eight_bit = cv2.convertScaleAbs(visible, alpha=255 / max(float(visible.max()), 255))
    return cv2.morphologyEx(eight_bit, cv2.MORPH_BLACKHAT, _DISK)


def top_hat(thermal: Array) -> Array:
    """Thin warm lines."""
    return cv2.morphologyEx(thermal, cv2.MORPH_TOPHAT, _DISK)
