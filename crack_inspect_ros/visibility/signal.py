"""Whether an RGB camera sees a surface at all."""

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import SMALL_PX, Frame, block_means
from crack_inspect_ros.frames.levels import quantile
from crack_inspect_ros.frames.visibility import broad, grown


def shows_a_surface(frame: Frame) -> bool:
    """As `Frame.has_signal`, but burnt-in text is no signal, and a fine, even texture is."""
    return _without_text(frame).has_signal or _is_finely_textured(frame)


def _without_text(frame: Frame) -> Frame:
    """Text is thin and far brighter than all else. What a lamp lights is broad."""
    small = frame.small
    usual = quantile(small[::8, ::8], 0.5)
    if small.max() < 3 * usual + 60:
        return frame
    bright = small > 2 * usual + 40
    text = grown(bright & ~grown(broad(bright, 6), 6), 10)  # JPEG's ripples reach that far
    if text.mean() > 0.5:
        return frame
    return Frame(np.where(text, np.float32(small[~text].mean()), small))


def _is_finely_textured(frame: Frame) -> bool:
    """Shrunk, such a surface looks like noise. At full size it has detail of several pixels."""
    top, left = (max(side - SMALL_PX, 0) // 2 for side in frame.size[::-1])
    middle = frame.grey[top : top + SMALL_PX, left : left + SMALL_PX]
    # A blind camera's noise can be blotchy too, but then it is dark or very strong.
    if min(middle.shape) < 64 or np.median(middle[::4, ::4]) < max(40, 2.5 * middle.std()):
        return False
    noise = np.abs(cv2.Sobel(middle, -1, 2, 2)).mean() * 1.25 / 6
    blocks = block_means(middle, 4)
    detail = cv2.Sobel(blocks, -1, 1, 1, ksize=1).std() / 2  # shading and stripes cancel
    return bool(detail > max(3 * noise / 4, 0.01 * middle.mean()))
