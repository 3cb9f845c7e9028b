"""Fused images to masks."""

import logging
from contextlib import suppress
from threading import Lock

import cv2
import numpy as np

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.fusion.fused import is_usable, other_polarity
from crack_inspect_ros.inference.backend import Backend
from crack_inspect_ros.inference.choice import open_backend
from crack_inspect_ros.inference.model import Model
from crack_inspect_ros.inference.tiling import crack_mask, probabilities
from crack_inspect_ros.settings import Settings

log = logging.getLogger(__name__)


class Segmenter:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.backend = open_backend(model, settings)
        self.restarts, self._one_at_a_time = 0, Lock()
        self._model, self._settings = model, settings
        self.set_threshold(settings.threshold)

    def set_threshold(self, threshold: float) -> None:
        """0 for the model's own."""
        self.threshold = threshold or self._model.threshold

    def mask(self, fused: Array, one_core: bool = False) -> Array:
        """H×W uint8, 255 on cracks. A back end that fails is opened anew and tried once more.

        `one_core` is for a caller that keeps the other cores busy with other frames.
        """
        if not is_usable(fused):
            return np.zeros(fused.shape[:2], np.uint8)
        if one_core and not self._settings.threads:
            with suppress(Exception):  # a failure will recur below, where it is dealt with
                if single := getattr(self.backend, "single_threaded", None):
                    return self._mask(single, fused)
        with self._one_at_a_time:
            return self._retried(fused)

    def _retried(self, fused: Array) -> Array:
        try:
            return self._mask(self.backend, fused)
        except Exception as error:  # each runtime has its own kinds
            log.warning("The %s back end failed (%s). Restarting it.", self.backend.name, error)
        self.restarts += 1
        self.close()
        try:
            self.backend = open_backend(self._model, self._settings)
            return self._mask(self.backend, fused)
        except Exception as error:
            raise InspectError(
                f"The {self.backend.name} back end fails even after a restart ({error}). "
                "Check the free memory and the GPU, or set another inference.backend."
            ) from error

    def close(self) -> None:
        with suppress(Exception):  # one that has failed may fail to close too
            self.backend.close()

    def _mask(self, backend: Backend, fused: Array) -> Array:
        levels = _levels(backend, fused)
        swapped = other_polarity(fused)
        if swapped is not None:  # so that black-hot gives the same cracks
            levels = cv2.addWeighted(levels.copy(), 0.5, _levels(backend, swapped), 0.5, 0)
        return crack_mask(levels, self.threshold)


def _levels(backend: Backend, fused: Array) -> Array:
    levels = probabilities(backend, fused)
    if not levels.min():  # it would read as "no cracks"
        raise InspectError("its output is not a number")
    return levels
