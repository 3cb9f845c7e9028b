"""Bringing a thermal image into the RGB frame's geometry."""

from dataclasses import dataclass

import cv2
import numpy as np

from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.frames.lens import Lens, undistort, undistorted_of_raw


@dataclass(frozen=True)
class Warp:
    """The homography relates undistorted pixels for each camera that has a lens here."""

    rgb_from_thermal: Array
    rgb_size: Size
    rgb_lens: Lens | None = None
    thermal_lens: Lens | None = None

    def __call__(self, thermal: Array, outside: int | None) -> Array:
        """Beyond the thermal view the result is `outside`, or for None its nearest edge."""
        return self.part(thermal, np.eye(3), self.rgb_size, outside)

    def part(
        self, thermal: Array, window_from_rgb: Array, size: Size, outside: float | None = None
    ) -> Array:
        """Only a window on the result, at any scale."""
        if self.thermal_lens:
            thermal = undistort(thermal, self.thermal_lens)
        mode = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
        fill = (outside or 0,)
        if self.rgb_lens is None:
            homography = window_from_rgb @ self.rgb_from_thermal
            return cv2.warpPerspective(thermal, homography, size, borderMode=mode, borderValue=fill)
        in_rgb = undistorted_of_raw(self.rgb_lens, self.rgb_size)
        if not np.array_equal(window_from_rgb, np.eye(3)):
            in_rgb = cv2.warpAffine(
                in_rgb, window_from_rgb[:2], size, borderMode=cv2.BORDER_REPLICATE
            )
        x, y = cv2.split(cv2.perspectiveTransform(in_rgb, np.linalg.inv(self.rgb_from_thermal)))
        return cv2.remap(thermal, x, y, cv2.INTER_LINEAR, borderMode=mode, borderValue=fill)
