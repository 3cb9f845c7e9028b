"""`make gpu-check`: the network and the pipeline on a GPU. It needs no ROS."""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from bench.flights import SEED, median_ms, pairs_per_s, replayed
from bench.networks import paper_size
from bench.table import record, table
from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.inference.backend import Backend
from crack_inspect_ros.inference.model import Model, load_model
from crack_inspect_ros.inference.torch_backend import CudaBackend, TorchBackend
from crack_inspect_ros.learning.export import export
from crack_inspect_ros.machine import cores
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.weights import load_weights, save_weights

SIZE, FRAMES = (960, 544), 1200
NOT_MEASURED = "not measured"


def main() -> bool:
    """Whether TensorRT ran."""
    if not torch.cuda.is_available():
        print("\nNo GPU figures: torch sees no GPU.")
        return False
    hardware = f"{torch.cuda.get_device_name()}, {cores()} cores; torch {torch.__version__}."
    print(hardware)
    record("GPU hardware", hardware)
    with TemporaryDirectory() as scratch:
        models = {"default": load_model(), "paper-size": _paper_size(Path(scratch))}
        rows = [(name, *_host_to_host(model, Path(scratch))) for name, model in models.items()]
    table(
        "Host to host at 960×544 in FP16, ms",
        ("model", "TensorRT", "the torch back end", "eager torch"),
        rows,
    )
    has_tensorrt = rows[0][1] != NOT_MEASURED
    table(
        "The whole pipeline, pairs/s",
        ("RGB size", "TensorRT", "the torch back end"),
        _pipelines(has_tensorrt),
    )
    return has_tensorrt


def _paper_size(scratch: Path) -> Model:
    save_weights(
        paper_size(), scratch / "paper.safetensors", fusion="channels", threshold=0.5, origin={}
    )
    export(scratch / "paper.safetensors", scratch / "paper.onnx", int8=False)
    return load_model(scratch / "paper.onnx")


def _host_to_host(model: Model, cache: Path) -> Iterator[object]:
    fused = np.random.default_rng(SEED).integers(64, 192, (*SIZE[::-1], 2), np.uint8)

    def timed(backend: Backend) -> float:
        with closing(backend):
            return median_ms(lambda: backend.infer(fused), 300)

    try:
        from crack_inspect_ros.inference.tensorrt_backend import TensorRTBackend

        yield timed(TensorRTBackend(model, cache, (SIZE,)))
    except (ImportError, InspectError) as error:
        print(f"TensorRT cannot run: {error}.", file=sys.stderr)
        yield NOT_MEASURED
    yield timed(CudaBackend(model, (SIZE,)))
    yield timed(TorchBackend(load_weights(model.weights_path)[0].cuda().half()))


def _pipelines(has_tensorrt: bool) -> Iterator[tuple[object, ...]]:
    for size in ((640, 512), (1920, 1080)):
        pairs = replayed(size, 45)
        for survey in (False, True):
            yield (
                f"{size[0]}×{size[1]}" + ", with the survey" * survey,
                pairs_per_s(pairs(FRAMES), Settings(backend="tensorrt"), survey)
                if has_tensorrt
                else NOT_MEASURED,
                pairs_per_s(pairs(FRAMES), Settings(backend="torch"), survey),
            )


if __name__ == "__main__":
    sys.exit(not main())
