"""Which back end runs. Each is imported only if tried: onnxruntime's import aborts some Orins."""

import logging
import sys
from pathlib import Path

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.inference.backend import Backend
from crack_inspect_ros.inference.model import Model
from crack_inspect_ros.settings import Settings

log = logging.getLogger(__name__)

_GPU_DEVICES = ("/dev/nvidiactl", "/dev/nvgpu", "/dev/dxg")  # desktop, Jetson, WSL


def open_backend(model: Model, settings: Settings) -> Backend:
    """The one named, or an error. For `auto`, the fastest that works."""
    candidates, has_gpu = [settings.backend], any(Path(each).exists() for each in _GPU_DEVICES)
    if settings.backend == "auto":
        # torch takes seconds to import, and on a CPU it is the slowest.
        candidates = ["tensorrt", *(["torch on a GPU"] if has_gpu else []), "onnxruntime", "torch"]
    refusals = []
    for name in candidates:
        try:
            backend = _open(name, model, settings)
        except (ImportError, InspectError, RuntimeError) as error:
            refusals.append(f"{name} cannot run: {str(error).rstrip('.')}.")
            # At once, because importing the next one may abort the process.
            is_repeat = model.is_second_look and "onnxruntime" in sys.modules
            if name != candidates[-1] and not is_repeat:
                log.log(logging.WARNING if has_gpu else logging.INFO, refusals[-1])
        else:
            why = "the fastest that works" if settings.backend == "auto" else "as asked"
            whose = " of the second look" if model.is_second_look else ""
            log.info(f"Back end{whose}: {name}, {why}, in {backend.precision.upper()}.")
            return backend
    raise InspectError(" ".join([*refusals, "Mend that, or set another inference.backend."]))


def _open(name: str, model: Model, settings: Settings) -> Backend:
    exact = settings.precision == "fp32"
    if name == "tensorrt":
        if exact:
            raise InspectError("its engines are FP16, and inference.precision is fp32")
        from crack_inspect_ros.inference.tensorrt_backend import TensorRTBackend

        return TensorRTBackend(model, Path(settings.engine_cache).expanduser())
    if name == "onnxruntime":
        from crack_inspect_ros.inference.onnx_backend import OnnxBackend

        return OnnxBackend.of(model, settings.threads, exact)
    from crack_inspect_ros.inference.torch_backend import open_torch

    return open_torch(model, settings.threads, exact, needs_gpu=name != "torch")
