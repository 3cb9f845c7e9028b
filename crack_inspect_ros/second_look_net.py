"""The second look's network in torch: three pretrained ConvNeXt stages under a small decoder."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from crack_inspect_ros.lfdt_net import centred, conv_bn_relu, doubled


@dataclass(frozen=True)
class Backbone:
    """ConvNeXt-Pico (Liu et al., CVPR 2022), less its last stage."""

    widths: tuple[int, ...] = (64, 128, 256)
    depths: tuple[int, ...] = (2, 2, 6)


class ChannelNorm(nn.LayerNorm):
    def __init__(self, width: int) -> None:
        super().__init__(width, eps=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class ConvNeXtBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        # It keeps its pretrained kernel, whose gradient would take a CPU longer than all the rest.
        self.spatial = nn.Conv2d(width, width, 7, padding=3, groups=width).requires_grad_(False)
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.widen, self.narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.scale = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.widen(self.norm(self.spatial(x).permute(0, 2, 3, 1)))
        change = self.narrow(functional.gelu(hidden))
        return x + (change * self.scale.to(change.dtype)).permute(0, 3, 1, 2)


class SecondLookNet(nn.Module):
    """N×H×W×3 uint8 BGR windows to N×1×H×W logits that a mark there would be a crack."""

    def __init__(self, architecture: Backbone) -> None:
        super().__init__()
        self.architecture = architecture
        fine, middle, coarse = widths = architecture.widths
        self.reductions = nn.ModuleList(
            [
                nn.Sequential(nn.Conv2d(3, fine, 4, 4), ChannelNorm(fine)),
                nn.Sequential(ChannelNorm(fine), nn.Conv2d(fine, middle, 2, 2)),
                nn.Sequential(ChannelNorm(middle), nn.Conv2d(middle, coarse, 2, 2)),
            ]
        )
        self.stages = nn.ModuleList(
            nn.Sequential(*(ConvNeXtBlock(width) for _ in range(depth)))
            for width, depth in zip(widths, architecture.depths, strict=True)
        )
        self.skips = nn.ModuleList(
            nn.Sequential(ChannelNorm(width), nn.Conv2d(width, outputs, 1))
            for width, outputs in zip(widths, (32, 64, 96), strict=True)
        )
        self.decoder = nn.ModuleList(
            [conv_bn_relu(32, 16), conv_bn_relu(64, 32), conv_bn_relu(96, 64)]
        )
        self.head = nn.Conv2d(16, 1, 1)

    def forward(self, window: Tensor) -> Tensor:
        x, skips = centred(window, self.head.weight.dtype), []
        for reduction, stage, skip in zip(self.reductions, self.stages, self.skips, strict=True):
            x = stage(reduction(x))
            skips.append(skip(x))
        x = self.decoder[2](skips[2])
        for level in (1, 0):
            x = self.decoder[level](doubled(x) + skips[level])
        return functional.interpolate(self.head(x), scale_factor=4, mode="bilinear")

    def load_pretrained(self, tensors: dict[str, Tensor]) -> None:
        """From the weights of one of timm's ConvNeXts of these widths, which reads RGB."""

        def under(prefix: str) -> dict[str, Tensor]:
            return {
                name.removeprefix(prefix): value
                for name, value in tensors.items()
                if name.startswith(prefix)
            }

        stem = under("stem.")
        self.reductions[0].load_state_dict(stem | {"0.weight": stem["0.weight"].flip(1)})
        stages: Any = self.stages
        for level, stage in enumerate(stages):
            if level:
                self.reductions[level].load_state_dict(under(f"stages.{level}.downsample."))
            for index, block in enumerate(stage):
                given = under(f"stages.{level}.blocks.{index}.")
                block.load_state_dict(
                    {
                        "spatial.weight": given["conv_dw.weight"],
                        "spatial.bias": given["conv_dw.bias"],
                        "norm.weight": given["norm.weight"],
                        "norm.bias": given["norm.bias"],
                        "widen.weight": given["mlp.fc1.weight"].flatten(1),
                        "widen.bias": given["mlp.fc1.bias"],
                        "narrow.weight": given["mlp.fc2.weight"].flatten(1),
                        "narrow.bias": given["mlp.fc2.bias"],
                        "scale": given["gamma"],
                    }
                )
