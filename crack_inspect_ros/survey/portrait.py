"""A crack in the frame that shows it best."""

from dataclasses import dataclass

import cv2
import numpy as np

from crack_inspect_ros.frames.bearings import Fix, Pose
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
    crops: dict[str, Array]
    """`visible`, `thermal` and `mask`, where there are such and they are wanted."""

    def pictures(self) -> dict[str, Array]:
        """`visible`, `thermal` and `overlay`, as BGR uint8."""
        found = {}
        if "thermal" in self.crops and (seen := np.isfinite(self.crops["thermal"])).any():
            levels = stretched(
                np.where(seen, self.crops["thermal"], self.crops["thermal"][seen].mean())
            )
            found["thermal"] = cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)
            found["thermal"][~seen] = 235
        if "visible" in self.crops:
            found["visible"] = brightened(Frame(self.crops["visible"]))
        for picture in list(found.values())[-1:]:
            found["overlay"] = paint(picture.copy(), self.crops["mask"], 0.7)
        return found


def crops_of(look: Look, points: Array, widest: Array, width_px: float) -> dict[str, Array]:
    """All of the crack if it would still show at that size, and otherwise its widest part."""
    low, high = points.min(0) - _MARGIN_PX, points.max(0) + _MARGIN_PX
    zoom = np.clip(((high - low) / CROP).max(), 0.5, max(width_px / 2, 1))
    extent = np.minimum(np.ceil(zoom * CROP), look.size).astype(int)
    middle = np.clip(
        widest,
        np.minimum(low + extent / 2, (low + high) / 2),
        np.maximum(high - extent / 2, (low + high) / 2),
    )
    x, y = corner = np.clip(middle - extent / 2, 0, look.size - extent).astype(int)
    window = np.s_[y : y + extent[1], x : x + extent[0]]
    size = tuple(np.maximum(extent / max(zoom, 1), 1).astype(int).tolist())

    def cut(image: Array) -> Array:
        return shrunk(image[window], size).copy()

    crops = {"mask": cut(look.mask)}
    if "rgb" in look.cameras:
        pixels = look.pair.rgb.pixels
        crops["visible"] = cut(pixels if pixels.dtype == np.uint8 else look.pair.rgb.grey)
    if "thermal" in look.cameras:
        window_from_rgb = resizing(size_of(look.mask[window]), size) @ translation(-corner)
        crops["thermal"] = look.thermal_in(window_from_rgb, size, outside=np.nan)
    return crops
