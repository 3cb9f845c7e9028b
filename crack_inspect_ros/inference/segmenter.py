"""Fused images to masks."""

import numpy as np

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.fusion.fused import is_usable
from crack_inspect_ros.inference.choice import open_backend
from crack_inspect_ros.inference.model import Model
from crack_inspect_ros.inference.tiling import crack_mask, probabilities
from crack_inspect_ros.settings import Settings


class Segmenter:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.backend = open_backend(model, settings)
        self.threshold = settings.threshold or model.threshold

    def mask(self, fused: Array) -> Array:
        """H×W uint8, 255 on cracks."""
        if not is_usable(fused):
            return np.zeros(fused.shape[:2], np.uint8)
        return crack_mask(probabilities(self.backend, fused), self.threshold)

    def close(self) -> None:
        self.backend.close()
