"""Which back end runs. Each is imported only if tried: onnxruntime's import aborts some Orins."""

import logging
from pathlib import Path

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.inference.backend import Backend
from crack_inspect_ros.inference.model import Model
from crack_inspect_ros.settings import Settings

log = logging.getLogger(__name__)

_GPU_DEVICES = ("/dev/nvidiactl", "/dev/nvgpu", "/dev/dxg")  # desktop, Jetson, WSL


def open_backend(model: Model, settings: Settings) -> Backend:
    """The one named, or an error. For `auto`, the fastest that works."""
    candidates = [settings.backend]
    if settings.backend == "auto":
        # torch takes seconds to import, and on a CPU it is the slowest.
        has_gpu = any(Path(device).exists() for device in _GPU_DEVICES)
        candidates = ["tensorrt", *(["torch on a GPU"] if has_gpu else []), "onnxruntime", "torch"]
    refusals = []
    for name in candidates:
        try:
            backend = _open(name, model, settings)
        except ImportError as error:
            refusals.append(f"{name} cannot run: {error}.")
        except (InspectError, RuntimeError) as error:
            refusals.append(f"{name} cannot run: {str(error).rstrip('.')}.")
        else:
            why = "the fastest that works" if settings.backend == "auto" else "as asked"
            where = f"{name}, {why}, in {backend.precision.upper()}."
            if model.is_second_look:  # the refusals are the same as for the masks' model
                log.info("Back end of the second look: %s", where)
            else:
                log.info(" ".join(["Back end:", where, *refusals]))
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
