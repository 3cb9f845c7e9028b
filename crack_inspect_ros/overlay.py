"""Cracks painted on a frame that is bright enough to read."""

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.frames.visibility import Visibility, spread
from crack_inspect_ros.fusion.fused import is_usable

RED, BLUE = np.array([40, 40, 255]), np.array([255, 120, 0])


def draw_overlay(
    rgb: Frame | None,
    fused: Array,
    mask: Array,
    opacity: float,
    visibility: Visibility | None = None,
) -> Array:
    """H×W×3 BGR. Without a visible image to show, it is drawn on what the network saw."""
    blind = visibility.quality is None if visibility else bool(rgb and not rgb.has_signal)
    if rgb and not blind:
        picture = brightened(rgb)
    else:
        picture = cv2.cvtColor(fused[..., -1], cv2.COLOR_GRAY2BGR)
    if not is_usable(fused):
        caption(picture, "NO SIGNAL: NOT INSPECTED")
    elif blind:
        caption(picture, "THERMAL ONLY")
    elif visibility and visibility.repeats:
        caption(picture, "FROZEN: NOT INSPECTED")
    elif visibility and visibility.seen_share < 1:
        _hatch(picture, visibility.causes > 0)
        causes = ", ".join(cause.text for cause in visibility.shares if cause)
        caption(picture, f"STRIPES ARE NOT INSPECTED: {causes}")
    return paint(picture, mask, opacity)


def _hatch(picture: Array, cells: Array) -> None:
    """In place: blue stripes, which show on black and on white."""
    (width, height), period = size_of(picture), max(max(picture.shape) // 40, 8)
    line = (np.arange(width + height) % period < period / 4) * np.uint8(255)
    stripes = np.lib.stride_tricks.sliding_window_view(line, width)[:height]
    tinted = cv2.add(picture // 2, (*(BLUE // 2).tolist(), 0))
    cv2.copyTo(tinted, spread(cells, (width, height)) & stripes, picture)


def paint(picture: Array, mask: Array, opacity: float) -> Array:
    """In place."""
    on_crack, pixels = np.flatnonzero(mask > 0), picture.reshape(-1, 3)
    pixels[on_crack] = (1 - opacity) * pixels[on_crack] + opacity * RED
    return picture


def brightened(frame: Frame) -> Array:
    """A new BGR uint8 image with a mean of about 110, or as it was if it is brighter."""
    sample = frame.pixels[::8, ::8] if frame.pixels.dtype == np.uint8 else frame.grey[::8, ::8]
    gain = 110 / max(float(sample.mean()), 1e-6)
    if frame.pixels.dtype == np.uint8:
        gain = max(gain, 1)
    picture = cv2.convertScaleAbs(frame.pixels, alpha=gain)
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture


def caption(picture: Array, text: str, scale: float | None = None) -> None:
    """Write on a dark band along the top."""
    scale = scale or max(picture.shape[1] / 900, 0.55)
    picture[: round(40 * scale)] //= 4
    origin, thickness = (round(10 * scale), round(29 * scale)), max(round(1.5 * scale), 1)
    white = (255, 255, 255)
    cv2.putText(
        picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, white, thickness, cv2.LINE_AA
    )
