"""A model on its back end, which is restarted if it fails."""

import logging
from contextlib import suppress
from threading import Lock

import numpy as np

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.inference.backend import Backend
from crack_inspect_ros.inference.choice import open_backend
from crack_inspect_ros.inference.model import Model
from crack_inspect_ros.inference.tiling import probabilities
from crack_inspect_ros.settings import Settings

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.backend = open_backend(model, settings)
        self.restarts, self._one_at_a_time = 0, Lock()
        self.model, self._settings = model, settings
        self._is_open = True

    def levels(self, image: Array, one_core: bool = False) -> Array:
        """H×W. A back end that fails is opened anew and tried once more.

        `one_core` is for a caller that keeps the other cores busy with other frames.
        """
        if one_core and self._is_open and not self._settings.threads:
            with suppress(Exception):  # a failure will recur below, where it is dealt with
                if single := getattr(self.backend, "single_threaded", None):
                    return _levels(single, image)
        with self._one_at_a_time:
            return self._retried(image)

    def close(self) -> None:
        was_open, self._is_open = self._is_open, False
        if was_open:
            with suppress(Exception):  # one that has failed may fail to close too
                self.backend.close()

    def _retried(self, image: Array) -> Array:
        try:
            if self._is_open:  # a closed one has freed the memory that it would write to
                return _levels(self.backend, image)
        except Exception as error:  # each runtime has its own kinds
            log.warning("The %s back end failed (%s). Restarting it.", self.backend.name, error)
        self.restarts += 1
        self.close()
        try:
            self.backend = open_backend(self.model, self._settings)
            self._is_open = True
            return _levels(self.backend, image)
        except Exception as error:
            raise InspectError(
                f"The {self.backend.name} back end fails even after a restart ({error}). "
                "Check the free memory and the GPU, or set another inference.backend."
            ) from error


def _levels(backend: Backend, image: Array) -> Array:
    levels = probabilities(backend, image)
    if not levels.min():  # it would read as "no cracks"
        raise InspectError("its output is not a number")
    # A back end of fixed sizes writes its next result into the same memory.
    return levels.copy() if backend.sizes else np.ascontiguousarray(levels)
