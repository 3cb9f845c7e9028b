"""torch, from the weights beside the model file: eager on a CPU, and as CUDA graphs on a GPU."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.folding import Folded, Probability
from crack_inspect_ros.frames.geometry import Array, Size, size_of
from crack_inspect_ros.inference.backend import LEVELS, Backend, as_levels
from crack_inspect_ros.inference.model import Model
from crack_inspect_ros.inference.tiling import check_reference
from crack_inspect_ros.lfdt_net import LFDTNet
from crack_inspect_ros.weights import load_weights


def open_torch(model: Model, threads: int, exact: bool, needs_gpu: bool) -> Backend:
    has_gpu = torch.cuda.is_available()
    if needs_gpu and not has_gpu:
        raise InspectError("it sees no GPU")
    if has_gpu and not exact:
        return CudaBackend(model)
    if threads:
        torch.set_num_threads(threads)
    return TorchBackend(load_weights(model.weights_path)[0].to("cuda" if has_gpu else "cpu"))


class TorchBackend:
    """Any network from fused images to logits, wherever it is."""

    name, precision = "torch", "fp32"
    sizes: tuple[Size, ...] = ()

    def __init__(self, network: nn.Module) -> None:
        self._network, self._device = network.eval(), next(network.parameters()).device

    def infer(self, fused: Array) -> Array:
        with torch.inference_mode():
            logits = self._network(torch.tensor(fused[None], device=self._device))
            return as_levels(logits.sigmoid()[0, 0].float().cpu().numpy())

    def close(self) -> None:
        del self._network
        torch.cuda.empty_cache()


@dataclass(frozen=True)
class _Graph:
    """It copies pinned `fused` in, runs the network, and copies pinned `levels` out."""

    graph: torch.cuda.CUDAGraph
    fused: Array
    levels: Array


class CudaBackend:
    name, precision = "torch", "fp16"

    def __init__(self, model: Model, sizes: tuple[Size, ...] = ()) -> None:
        self.sizes, self._stream = sizes or model.gpu_sizes, torch.cuda.Stream()
        trained = load_weights(model.weights_path)[0]
        network = Folded(trained) if isinstance(trained, LFDTNet) else Probability(trained)
        self._network = network.to("cuda", torch.half, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._graphs = {size: self._captured(size, model.channels) for size in self.sizes}
        for size in self.sizes:
            check_reference(model, size, self.infer)

    def infer(self, fused: Array) -> Array:
        captured = self._graphs[size_of(fused)]
        captured.fused[:] = fused
        with torch.cuda.stream(self._stream):
            captured.graph.replay()
        self._stream.synchronize()
        return captured.levels

    def close(self) -> None:
        del self._graphs, self._network
        torch.cuda.empty_cache()

    @torch.no_grad()
    def _captured(self, size: Size, channels: int) -> _Graph:
        fused, levels = (
            torch.zeros((1, *size[::-1], *more), dtype=torch.uint8, pin_memory=True)
            for more in ((channels,), ())
        )

        def run() -> None:
            probability: Tensor = self._network(fused.to("cuda", non_blocking=True))
            found = (probability * LEVELS + 1.5).nan_to_num(0).to(torch.uint8)
            levels.copy_(found, non_blocking=True)

        graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            with torch.cuda.stream(self._stream):
                run()  # cuDNN picks its kernels, which cannot be captured
            with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
                run()
        return _Graph(graph, fused[0].numpy(), levels[0].numpy())
