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
        if self.thermal_lens:
            thermal = undistort(thermal, self.thermal_lens)
        mode = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
        fill = (outside or 0,)
        if self.rgb_lens is None:
            return cv2.warpPerspective(
                thermal, self.rgb_from_thermal, self.rgb_size, borderMode=mode, borderValue=fill
            )
        in_rgb = undistorted_of_raw(self.rgb_lens, self.rgb_size)
        x, y = cv2.split(cv2.perspectiveTransform(in_rgb, np.linalg.inv(self.rgb_from_thermal)))
        return cv2.remap(thermal, x, y, cv2.INTER_LINEAR, borderMode=mode, borderValue=fill)
