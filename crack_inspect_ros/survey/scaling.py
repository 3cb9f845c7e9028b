"""Which scale a frame has earned. Where its sensors are in doubt it gets none, and a note."""

from collections.abc import Callable

import numpy as np

from crack_inspect_ros.errors import BadFrameError
from crack_inspect_ros.frames.geometry import Array, same_shape, size_of
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.look import Look
from crack_inspect_ros.survey.scale import (
    FARTHEST_MM,
    NEAREST_MM,
    Basis,
    Scale,
    millimetres,
    square_on,
)

AGREEMENT = 1.3
"""Two distances agree if neither is more than so many times the other."""
_POSSIBLE = f"{NEAREST_MM / 1000:g} to {FARTHEST_MM / 1000:g} m"


class Scaling:
    """`check` each frame in order. `noted` is given a subject, and why a scale is not used."""

    def __init__(self, settings: Settings, noted: Callable[[str, str], None]) -> None:
        self.disputed = False
        """The sensors disagreed when they were last compared, so neither is used."""
        self._settings, self._noted = settings, noted
        self._standoff_holds = True

    def check(self, look: Look) -> None:
        """Compare the frame's sensors with each other and with the settings."""
        settings, pair = self._settings, look.pair
        has_distance = pair.range_m or pair.depth or settings.standoff_m
        if not look.camera:
            if has_distance and not settings.mm_per_px:
                self._noted("lens", _why_no_lens(look))
            return
        depths_mm, range_mm = self._depths_mm(look, self._noted), _range_mm(look)
        if pair.range_m and not range_mm:
            self._noted(
                "range units",
                f"A range of {pair.range_m:g} m is not used: it is outside {_POSSIBLE}. Check "
                "that the sensor publishes metres.",
            )
        if range_mm and len(depths_mm):
            low, high = np.percentile(depths_mm, (5, 95))
            self.disputed = not low / AGREEMENT < range_mm < high * AGREEMENT
            if self.disputed:
                self._noted(
                    "disagreement",
                    f"The scales disagree: depth says {np.median(depths_mm) / 1000:.2g} m and the "
                    f"range {range_mm / 1000:.2g} m. Neither is used while they do. Check "
                    "survey.depth_unit_mm, and that both look where the camera does.",
                )
        if not self.disputed and (
            sensed_mm := np.median(depths_mm) if len(depths_mm) else range_mm
        ):
            mm_per_px = sensed_mm / look.camera.matrix(look.size)[0, 0] / look.reduction
            self._compare(sensed_mm, mm_per_px)

    def scale(self, look: Look) -> Scale | None:
        """By the best that the frame has. A given mm_per_px overrules the sensors."""
        settings, size = self._settings, look.size
        matrix = look.camera.matrix(size) if look.camera else None
        if settings.mm_per_px:
            focal_px = size[0] if matrix is None else matrix[0, 0]
            return square_on(look, settings.mm_per_px * look.reduction, focal_px)
        if matrix is None or self.disputed:
            return None
        range_mm = _range_mm(look)
        if look.pair.depth and len(depths_mm := self._depths_mm(look, lambda *_: None)):
            depth, distance_mm = look.pair.depth.read(), float(np.median(depths_mm))
            if look.pair.depth.aligned and same_shape(size_of(depth), size):
                return Scale(Basis.DEPTH, look, matrix, distance_mm, depth, settings.depth_unit_mm)
            range_mm = range_mm or distance_mm
        if range_mm:
            return Scale(Basis.RANGE, look, matrix, range_mm)
        if settings.standoff_m and self._standoff_holds:
            return Scale(Basis.STANDOFF, look, matrix, 1000 * settings.standoff_m)
        return None

    def _compare(self, sensed_mm: float, mm_per_px: float) -> None:
        """With what the user has set."""
        given, standoff_m = self._settings.mm_per_px, self._settings.standoff_m
        if given and not _agree(given, mm_per_px):
            self._noted(
                "mm_per_px",
                f"The scales disagree: survey.mm_per_px is {given:g}, and the sensors say "
                f"{mm_per_px:.2g}. The setting is used, so check it.",
            )
        self._standoff_holds = _agree(1000 * standoff_m, sensed_mm)
        if standoff_m and not given and not self._standoff_holds:
            self._noted(
                "standoff",
                f"The scales disagree: survey.standoff_m is {standoff_m:g}, and the sensors say "
                f"{sensed_mm / 1000:.2g} m. The standoff is not used while they do.",
            )

    def _depths_mm(self, look: Look, noted: Callable[[str, str], None]) -> Array:
        """Samples from the middle of the depth image. Empty if it has none."""
        if not look.pair.depth:
            return np.empty(0)
        try:
            depth = look.pair.depth.read()
            if depth.ndim != 2 or depth.itemsize == 1:
                raise BadFrameError("it has colours or 8 bits, not distances")
            height, width = depth.shape
            middle = depth[height // 4 : -height // 4 : 8, width // 4 : -width // 4 : 8]
            read_mm = millimetres(middle, self._settings.depth_unit_mm)
            if np.isnan(read_mm).all():
                raise BadFrameError(
                    f"its middle has no distance from {_POSSIBLE}. Floats must be metres, and "
                    "whole numbers are in units of survey.depth_unit_mm"
                )
        except BadFrameError as error:
            noted("depth image", f"A depth image is not used: {str(error).rstrip('.')}.")
            return np.empty(0)
        return read_mm[np.isfinite(read_mm)]


def _range_mm(look: Look) -> float | None:
    range_mm = 1000 * (look.pair.range_m or 0)
    return range_mm if NEAREST_MM < range_mm < FARTHEST_MM else None


def _agree(first: float, second: float) -> bool:
    return first / AGREEMENT < second < first * AGREEMENT


def _why_no_lens(look: Look) -> str:
    camera = look.pair.camera or look.pair.rgb.lens
    cause = camera.misfit(look.size) if camera else "no usable one has come"
    return f"A distance gives millimetres only with the RGB camera's camera_info, but {cause}."
