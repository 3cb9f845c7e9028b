"""Fused images to masks."""

import cv2
import numpy as np

from crack_inspect_ros.frames.frame import shrunk
from crack_inspect_ros.frames.geometry import Array, size_of
from crack_inspect_ros.fusion.fused import is_usable, other_polarity
from crack_inspect_ros.inference.masks import (
    COARSE_FROM_PIXELS,
    COARSE_SCALE,
    FAINT_SHARE,
    THERMAL_FAINT_SHARE,
    add_coarse,
    followed,
)
from crack_inspect_ros.inference.model import Model
from crack_inspect_ros.inference.runner import Runner
from crack_inspect_ros.settings import Settings


class Segmenter(Runner):
    def __init__(self, model: Model, settings: Settings) -> None:
        super().__init__(model, settings)
        self.set_threshold(settings.threshold)

    def set_threshold(self, threshold: float) -> None:
        """0 for the model's own."""
        self.threshold = threshold or self.model.threshold

    def mask(self, fused: Array, one_core: bool = False) -> Array:
        """H×W uint8, 255 on cracks."""
        if not is_usable(fused):
            return np.zeros(fused.shape[:2], np.uint8)
        share = FAINT_SHARE if other_polarity(fused) is None else THERMAL_FAINT_SHARE
        mask = followed(self._either_polarity(fused, one_core), self.threshold, share)
        if mask.size > COARSE_FROM_PIXELS:
            width, height = (max(side // COARSE_SCALE, 1) for side in size_of(mask))
            coarse = self._either_polarity(shrunk(fused, (width, height)), one_core)
            add_coarse(mask, coarse, self.threshold)
        return mask

    def _either_polarity(self, fused: Array, one_core: bool) -> Array:
        """So that black-hot gives the same cracks."""
        levels, swapped = self.levels(fused, one_core), other_polarity(fused)
        if swapped is None:
            return levels
        return cv2.addWeighted(levels, 0.5, self.levels(swapped, one_core), 0.5, 0)
