"""ONNX Runtime on the CPU."""

import os

import onnxruntime

from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.inference.model import INPUT, Model


class OnnxBackend:
    name = "onnxruntime"
    sizes: tuple[Size, ...] = ()

    def __init__(self, model: Model, threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Left alone, it counts the host's cores even in a container or under taskset.
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
        options.intra_op_num_threads = threads or usable
        # Between frames the other stages need the cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            model.content, options, ["CPUExecutionProvider"]
        )

    def infer(self, fused: Array) -> Array:
        probability: Array = self._session.run(None, {INPUT: fused[None]})[0][0]
        return probability

    def close(self) -> None:
        del self._session
