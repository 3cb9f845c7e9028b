"""The paper's rivals, from segmentation-models-pytorch, on the same input, budget and runtime."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from bench.flights import median_ms
from bench.paper.study import BUDGET, SCORE_COLUMNS, Scores, Study, mean_cell, score_cells
from bench.table import table
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.onnx_backend import OnnxBackend
from crack_inspect_ros.learning.export import Probability, to_onnx
from crack_inspect_ros.learning.train import build_network
from crack_inspect_ros.lfdt_net import centred
from crack_inspect_ros.weights import load_weights

RIVALS = {
    "U-Net": ("Unet", "resnet18"),
    "DeepLabV3+": ("DeepLabV3Plus", "resnet18"),
    "PSPNet": ("PSPNet", "resnet18"),
    "HRNet": ("FPN", "tu-hrnet_w18_small"),
    "SegFormer": ("Segformer", "mit_b0"),
}
TIMED_SIDE_PX = 576
"""Near 640×512 in area. PSPNet's pooling exports only where the sides divide by 48."""


class Rival(nn.Module):
    def __init__(self, kind: str, encoder: str) -> None:
        import segmentation_models_pytorch  # the other tables do without it

        super().__init__()
        torch.manual_seed(BUDGET.seed)
        self.inner = segmentation_models_pytorch.create_model(kind, encoder, None, 2)
        nn.init.constant_(self.inner.segmentation_head[0].bias, -3)  # as ours starts

    @torch.compiler.disable  # that would take longer than it saves
    def forward(self, fused: Tensor) -> Tensor:
        return self.inner(centred(fused))


def main(study: Study) -> None:
    table(
        "Baselines, in %",
        ("", "mIoU", *SCORE_COLUMNS, "M parameters", "GMAC"),
        (
            (name, mean_cell([scores], "miou"), *score_cells([scores]), *_cost(network))
            for name, network, scores in _trained(study)
        ),
    )


def speeds() -> None:
    networks = {name: Rival(*kind) for name, kind in RIVALS.items()} | {
        "ours": build_network(BUDGET)
    }
    rates = {name: _frames_per_s(network) for name, network in networks.items()}
    table(
        "Baselines' speed",
        ("", "frames/s", "ours is faster by"),
        ((name, rate, rates["ours"] / rate) for name, rate in rates.items()),
    )


def _trained(study: Study) -> Iterator[tuple[str, nn.Module, Scores]]:
    for name, (kind, encoder) in RIVALS.items():
        network = Rival(kind, encoder)
        yield f"{name}, {encoder.removeprefix('tu-')}", network, study.scores(kind, network, BUDGET)
    for name in ("default", "paper"):
        network = build_network(recipe := replace(BUDGET, network=name))
        yield f"LFDT-Net, `{name}`", network, study.scores(f"lfdt_{name}", network, recipe)
    model = load_model()
    network = load_weights(model.weights_path)[0]
    yield (
        "the shipped model, at its own budget",
        network,
        study.test(network, model.facts["fusion"], model.threshold),
    )


def _example() -> Tensor:
    shape = (1, TIMED_SIDE_PX, TIMED_SIDE_PX, 2)
    return torch.from_numpy(np.random.default_rng(0).integers(0, 256, shape, np.uint8))


def _cost(network: nn.Module) -> tuple[float, float]:
    """Millions of parameters that take part, and GMAC."""
    network.eval().zero_grad()
    with FlopCounterMode(display=False) as counter:
        logits = network(_example())
    logits.sum().backward()
    parameters = sum(each.numel() for each in network.parameters() if each.grad is not None)
    return parameters / 1e6, counter.get_total_flops() / 2e9


def _frames_per_s(network: nn.Module) -> float:
    proto = to_onnx(Probability(network).eval(), _example(), any_size=False)
    backend, frame = OnnxBackend(proto.SerializeToString()), _example()[0].numpy()
    return 1000 / median_ms(lambda: backend.infer(frame), 20)
