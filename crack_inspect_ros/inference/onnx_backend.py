"""ONNX Runtime on the CPU: the model's INT8 twin if it has one, and otherwise the model itself."""

import logging
from functools import cached_property

import numpy as np
import onnxruntime

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.inference.backend import as_levels
from crack_inspect_ros.inference.model import INPUT, METADATA_KEY, Model
from crack_inspect_ros.inference.tiling import check_reference
from crack_inspect_ros.machine import cores

log = logging.getLogger(__name__)


class OnnxBackend:
    name = "onnxruntime"
    sizes: tuple[Size, ...] = ()

    def __init__(self, content: bytes, threads: int = 0) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or cores()
        # Between frames the other stages need the cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self._content = content
        # A twin's metadata is its model's checksum, and a model's is JSON.
        self._about = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, "")
        self.precision = "int8" if self._about.isalnum() else "fp32"

    @classmethod
    def of(cls, model: Model, threads: int, exact: bool) -> "OnnxBackend":
        if not exact and model.int8_path.exists():
            try:
                twin = cls(model.int8_path.read_bytes(), threads)
                if twin._about != model.sha256:
                    raise InspectError("it was made from another model")
                check_reference(model, (256, 256), twin.infer)
                return twin
            except Exception as error:  # ONNX Runtime's have no base class of their own
                log.warning("%s is not used: %s. Export the model again.", model.int8_path, error)
        return cls(model.content, threads)

    @cached_property
    def single_threaded(self) -> "OnnxBackend":
        """Any number may call it at once. A frame to a core beats all cores on each frame."""
        return OnnxBackend(self._content, 1)

    def infer(self, fused: Array) -> Array:
        found: Array = self._session.run(None, {INPUT: fused[None]})[0][0]
        return found if found.dtype == np.uint8 else as_levels(found)

    def close(self) -> None:
        del self._session
        vars(self).pop("single_threaded", None)
