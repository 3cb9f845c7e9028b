"""A crack in the frame that shows it best."""

from dataclasses import dataclass

import cv2
import numpy as np

from crack_inspect_ros.frames.bearings import Fix, Pose
from crack_inspect_ros.frames.files import jpeg
from crack_inspect_ros.frames.frame import Frame, shrunk
from crack_inspect_ros.frames.geometry import Array, resizing, size_of, translation
from crack_inspect_ros.frames.levels import stretched
from crack_inspect_ros.overlay import brightened, paint
from crack_inspect_ros.survey.look import Look

CROP = np.array([320, 240])
_MARGIN_PX = 24


@dataclass(frozen=True, eq=False)
class Portrait:
    score: float
    frame: str
    stamp_ns: int
    at_px: tuple[float, float]
    """Its widest point in that frame."""
    pose: Pose | None
    fix: Fix | None
    crops: dict[str, bytes]
    """`visible`, `thermal` and `overlay` as JPEG, where there are such and they are wanted."""


def crops_of(look: Look, points: Array, widest: Array, half_px: Array) -> dict[str, bytes]:
    """All of the crack if it would still show at that size, and otherwise its widest part."""
    low, high = points.min(0) - _MARGIN_PX, points.max(0) + _MARGIN_PX
    zoom = np.clip(((high - low) / CROP).max(), 0.5, max(half_px.mean(), 1))
    extent = np.minimum(np.ceil(zoom * CROP), look.size).astype(int)
    middle = np.clip(
        widest,
        np.minimum(low + extent / 2, (low + high) / 2),
        np.maximum(high - extent / 2, (low + high) / 2),
    )
    left, top = corner = np.clip(middle - extent / 2, 0, look.size - extent).astype(int)
    window = np.s_[top : top + extent[1], left : left + extent[0]]
    size = tuple(np.maximum(extent / max(zoom, 1), 1).astype(int).tolist())

    def cut(image: Array) -> Array:
        return shrunk(image[window], size)

    crops = {}
    if "thermal" in look.cameras:
        window_from_rgb = resizing(size_of(look.mask[window]), size) @ translation(-corner)
        warmth = look.thermal_in(window_from_rgb, size, outside=np.nan)
        if (seen := np.isfinite(warmth)).any():
            levels = stretched(np.where(seen, warmth, warmth[seen].mean()))
            crops["thermal"] = cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)
            crops["thermal"][~seen] = 235
    if "rgb" in look.cameras:
        pixels = look.pair.rgb.pixels
        crops["visible"] = brightened(
            Frame(cut(pixels if pixels.itemsize == 1 else look.pair.rgb.grey))
        )
    # Only this crack is painted, or a doubtful joint could not be told from the crack beside it.
    elsewhere, at = np.ones(size[::-1], np.uint8), ((points - corner) * size / extent).astype(int)
    x, y = at[((at >= 0) & (at < size)).all(1)].T
    elsewhere[y, x] = 0
    own = cv2.distanceTransform(elsewhere, cv2.DIST_L2, 3) < 4 + 1.5 * half_px.max() / max(zoom, 1)
    for picture in list(crops.values())[-1:]:
        crops["overlay"] = paint(picture.copy(), cut(look.mask) * own, 0.7)
    return {kind: jpeg(picture) for kind, picture in crops.items()}
