"""TensorRT in FP16, at fixed sizes that are all made ready at the start."""

from contextlib import ExitStack, closing
from pathlib import Path

from crack_inspect_ros.frames.geometry import Array, Size, size_of
from crack_inspect_ros.inference.engine_cache import checked_engine
from crack_inspect_ros.inference.engine_run import Engine, gpu_name
from crack_inspect_ros.inference.model import Model


class TensorRTBackend:
    name, precision = "tensorrt", "fp16"

    def __init__(self, model: Model, cache: Path, sizes: tuple[Size, ...] = ()) -> None:
        self.sizes, gpu = sizes or model.gpu_sizes, gpu_name()
        with ExitStack() as held:
            self._engines = {
                size: held.enter_context(closing(checked_engine(model, size, gpu, cache, Engine)))
                for size in self.sizes
            }
            self._held = held.pop_all()

    def infer(self, fused: Array) -> Array:
        return self._engines[size_of(fused)].infer(fused)

    def close(self) -> None:
        self._held.close()
