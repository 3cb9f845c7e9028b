"""One frame as the survey sees it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import Frame, Pair, shrunk
from crack_inspect_ros.frames.geometry import Array, Size, resizing, size_of
from crack_inspect_ros.frames.lens import Lens, distorting, undistort
from crack_inspect_ros.frames.visibility import Cause, Quality, Visibility, spread
from crack_inspect_ros.fusion.fused import cameras_used, warp_of
from crack_inspect_ros.registration.motion import texture
from crack_inspect_ros.registration.result import Registration

TEXTURE_PX, PICTURE_PX = 320, 800


@dataclass(frozen=True, eq=False)
class Look:
    """Homographies between frames hold for *flat* pixels: those of the undistorted RGB frame.

    The pair has its visibility. It and the mask are at the size that is worked on.
    """

    pair: Pair
    registration: Registration | None
    mask: Array
    given_gamma: float = 0

    @property
    def size(self) -> Size:
        return self.pair.rgb.size

    @property
    def visibility(self) -> Visibility:
        assert self.pair.visibility
        return self.pair.visibility

    @property
    def reduction(self) -> int:
        """So many of the RGB frame's own pixels lie along one of these."""
        return self.visibility.reduction

    @property
    def gamma(self) -> float:
        """0 if it is not known."""
        return self.given_gamma or self.pair.rgb.gamma

    @cached_property
    def cameras(self) -> list[str]:
        return cameras_used(self.pair, self.registration)

    @property
    def quality(self) -> Quality | None:
        """None if the RGB camera is blind."""
        return self.visibility.quality

    @property
    def is_clear(self) -> bool:
        """Whether any part of it counts as inspected."""
        return self.visibility.seen_share > 0

    def bare(self) -> "Look":
        """Only its mask and its geometry, so that a large frame's pixels can go."""
        return Look(
            Pair(Frame(self.mask, lens=self.lens), visibility=self.visibility), None, self.mask
        )

    def flat(self, points: Array) -> Array:
        return self.lens.undistorted(points, self.size) if self.lens else points

    def raw(self, points: Array) -> Array:
        return self.lens.distorted(points, self.size) if self.lens else points

    def in_frame(self, flat: Array) -> Array:
        """As pixels of the RGB frame as it came, before any reduction."""
        return (self.raw(flat) + 0.5) * self.reduction - 0.5

    def holds(self, flat: Array, margin_px: Array | float = 0) -> Array:
        """Which of the points are in view."""
        return ((flat >= margin_px) & (flat <= np.array(self.size) - 1 - margin_px)).all(-1)

    def causes(self, flat: Array) -> Array:
        """For points in view, a `Cause` each."""
        if len(self.visibility.shares) == 1:
            return np.full(len(flat), self.visibility.causes[0, 0])
        return self.visibility.causes_at(self.raw(flat), self.size)

    def shows(self, flat: Array, margin_px: Array | float = 0) -> Array:
        """Which of the points are in view, and so far inside a part that is seen.

        A frame with no such part, as in the dark, may still have marks. All of it then counts.
        """
        shown = self.holds(flat, margin_px)
        if 0 < self.visibility.seen_share < 1:
            for step in ((0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)):
                shown &= self.causes(flat + np.multiply(step, margin_px)) == Cause.SEEN
        return shown

    def picture(self) -> Array:
        """Flat, grey and evenly lit, so that a mosaic has no seams from the lamp."""
        if "rgb" not in self.cameras:
            return self.texture("thermal")
        grey = shrunk(self.pair.rgb.grey, self._size_within(PICTURE_PX))
        light = cv2.GaussianBlur(
            cv2.resize(cv2.blur(grey[::4, ::4], (9, 9)), (24, 24)), (0, 0), 1.5
        )
        gain = cv2.resize(140 / np.maximum(light, 1e-6), size_of(grey))
        return self._flat_picture(cv2.multiply(grey, gain, dtype=cv2.CV_8U))

    def _flat_picture(self, picture: Array) -> Array:
        return undistort(picture, self.lens) if self.lens else picture

    def thermal_in(self, window_from_rgb: Array, size: Size, outside: float | None = None) -> Array:
        """A window on the thermal frame as it lies on the RGB one. It must be among `cameras`."""
        assert self.pair.thermal
        assert self.registration
        return warp_of(self.registration, self.size).part(
            self.pair.thermal.grey, window_from_rgb, size, outside
        )

    def texture(self, camera: str) -> Array:
        """Small, flat and uint8, to follow the surface by."""
        return self._rgb_texture if camera == "rgb" else self._thermal_texture

    @cached_property
    def camera(self) -> Lens | None:
        """The RGB camera's calibration, if it is sound and for frames of this shape."""
        camera = self.pair.camera or self.pair.rgb.lens
        return camera if camera and not camera.misfit(self.size) else None

    @cached_property
    def lens(self) -> Lens | None:
        return self.pair.rgb.lens or distorting(self.camera)

    def _size_within(self, side_px: int) -> Size:
        shrink = min(side_px / max(self.size), 1)
        return max(round(self.size[0] * shrink), 1), max(round(self.size[1] * shrink), 1)

    @cached_property
    def _rgb_texture(self) -> Array:
        grey, hidden = (
            shrunk(self.pair.rgb.grey, self._size_within(TEXTURE_PX)),
            self.visibility.hidden,
        )
        if not self.is_clear:  # a blurred surface can still be followed
            hidden = hidden & (self.visibility.causes != Cause.BLURRED)
        return self._flat_picture(
            texture(grey, spread(~hidden, size_of(grey)) if hidden.any() else None)
        )

    @cached_property
    def _thermal_texture(self) -> Array:
        size = self._size_within(TEXTURE_PX)
        return self._flat_picture(texture(self.thermal_in(resizing(self.size, size), size)))
