"""Eager torch, on a GPU if it has one, from the weights beside the model file."""

import torch

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.inference.model import Model
from crack_inspect_ros.lfdt_net import load_weights


class TorchBackend:
    name = "torch"
    sizes: tuple[Size, ...] = ()

    def __init__(self, network: torch.nn.Module) -> None:
        self._network, self._device = network.eval(), next(network.parameters()).device

    @classmethod
    def of(cls, model: Model, threads: int, needs_gpu: bool = False) -> "TorchBackend":
        if needs_gpu and not torch.cuda.is_available():
            raise InspectError("it sees no GPU")
        if threads:
            torch.set_num_threads(threads)
        device = "cuda" if torch.cuda.is_available() else "cpu"
        return cls(load_weights(model.weights_path)[0].to(device))

    def infer(self, fused: Array) -> Array:
        with torch.inference_mode():
            logits = self._network(torch.tensor(fused[None], device=self._device))
            probability: Array = logits.sigmoid()[0, 0].cpu().numpy()
        return probability

    def close(self) -> None:
        del self._network
        torch.cuda.empty_cache()
