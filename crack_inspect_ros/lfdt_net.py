"""LFDT-Net in torch, for training and for the torch back end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

HAAR = 0.5 * torch.tensor(
    [[[1, 1], [1, 1]], [[1, 1], [-1, -1]], [[1, -1], [1, -1]], [[1, -1], [-1, 1]]]
)
"""LL, LH, HL and HH. They are orthonormal, so the transform loses nothing."""


@dataclass(frozen=True)
class Architecture:
    """The four stages' widths, and what the paper leaves open or the default model changes."""

    widths: Sequence[int]
    channels: int = 2
    gate_per_channel: bool = True
    haar_stem: bool = False
    """Work on the input's Haar bands: a quarter of the pixels, and twice the receptive field."""
    context: int = 0
    """Dilated convolutions after the last stage, where reach is cheap."""
    depth: int = 0
    """Residual convolutions after each of the decoder's two coarsest levels."""
    wavelets: bool = True
    """Without, DWFD gives way to max pooling."""
    guidance: bool = True
    """Without, CFGM merges the two bands ungated."""


def centred(fused: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """N×H×W×C uint8 to N×C×H×W around zero."""
    return (fused.to(dtype).permute(0, 3, 1, 2) - 128) * (1 / 32)


def haar(x: Tensor) -> Tensor:
    """N×C×H×W to N×4C×H/2×W/2: each channel's LL, LH, HL and HH in turn."""
    channels = int(x.shape[1])
    weight = torch.einsum("cd,bij->cbdij", torch.eye(channels), HAAR).flatten(0, 1)
    return functional.conv2d(x, weight.to(x), stride=2)


def conv_bn_relu(inputs: int, outputs: int, dilation: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2, mode="bilinear")


class DWFD(nn.Module):
    """Discrete wavelet frequency decoupling: LL, and a 1×1 convolution of LH, HL and HH."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(3 * width, width, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        high = functional.conv2d(x, self.high_kernel(), self.mix.bias, 2)
        return 2 * functional.avg_pool2d(x, 2), high

    def high_kernel(self) -> Tensor:
        """The high bands and their mix fold exactly into one 2×2 stride-2 convolution."""
        mix = self.mix.weight.reshape(self.mix.out_channels, -1, 3)
        return (mix @ HAAR[1:].flatten(1).to(mix)).reshape(self.mix.out_channels, -1, 2, 2)


class CFGM(nn.Module):
    """Cross-frequency guidance: the low band denoises the high, which then sharpens the low."""

    def __init__(self, width: int, gate_per_channel: bool) -> None:
        super().__init__()
        gates = width if gate_per_channel else 1
        self.denoise = nn.Conv2d(width, gates, 3, padding=1)
        self.sharpen = nn.Conv2d(width, gates, 3, padding=1)
        self.merge = nn.Conv2d(2 * width, width, 3, padding=1)

    def forward(self, low: Tensor, high: Tensor) -> Tensor:
        high = high * torch.sigmoid(self.denoise(low))
        low = low + low * torch.sigmoid(self.sharpen(high))
        merged: Tensor = self.merge(torch.cat([low, high], 1))
        return merged


class Pooling(nn.Module):
    """The ablation of DWFD. CFGM still needs two inputs, so the second is a mix of the first."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        pooled = functional.max_pool2d(x, 2)
        return pooled, self.mix(pooled)


class Ungated(nn.Module):
    """The ablation of CFGM."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.merge = nn.Conv2d(2 * width, width, 3, padding=1)

    def forward(self, low: Tensor, high: Tensor) -> Tensor:
        return self.merge(torch.cat([low, high], 1))


class Stage(nn.Module):
    def __init__(self, inputs: int, width: int, design: Architecture) -> None:
        super().__init__()
        self.conv = conv_bn_relu(inputs, width)
        self.dwfd = DWFD(width) if design.wavelets else Pooling(width)
        self.cfgm = CFGM(width, design.gate_per_channel) if design.guidance else Ungated(width)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The features before halving the resolution, and the stage's output."""
        features = self.conv(x)
        return features, self.cfgm(*self.dwfd(features))


class LFDTNet(nn.Module):
    """N×H×W×C uint8 fused images to N×1×H×W logits. H and W are multiples of 32."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        widths = architecture.widths
        bands = 4 if architecture.haar_stem else 1
        self.encoder = nn.ModuleList(
            Stage(inputs, width, architecture)
            for inputs, width in zip((bands * architecture.channels, *widths), widths, strict=False)
        )
        self.context = nn.ModuleList(
            conv_bn_relu(widths[-1], widths[-1], 1 + index) for index in range(architecture.context)
        )
        self.decoder = nn.ModuleList(
            conv_bn_relu(widths[level + 1] + widths[level], widths[level]) for level in (2, 1, 0)
        )
        self.residuals = nn.ModuleList(
            nn.ModuleList(conv_bn_relu(widths[level], widths[level]) for _ in range(depth))
            for level, depth in ((2, architecture.depth), (1, architecture.depth), (0, 0))
        )
        self.refine = conv_bn_relu(widths[0], widths[0])
        self.head = nn.Conv2d(widths[0], bands, 1)

    def forward(self, fused: Tensor) -> Tensor:
        x = centred(fused, self.head.weight.dtype)
        if self.architecture.haar_stem:
            return functional.pixel_shuffle(self.layers(haar(x)), 2)
        return self.layers(x)

    def layers(self, x: Tensor) -> Tensor:
        """Logits at the size of `x`: with a Haar stem, four for each of its pixels."""
        stages = []
        for stage in self.encoder:
            features, x = stage(x)
            stages.append((features, x))
        for block in self.context:
            x = x + block(x)
        levels: Any = zip(self.decoder, self.residuals, stages[-2::-1], strict=True)
        for block, residuals, (_, skip) in levels:
            x = block(torch.cat([doubled(x), skip], 1))
            for residual in residuals:
                x = x + residual(x)
        x = doubled(x)
        if self.architecture.haar_stem:
            # The first stage's output is now too coarse for a hairline: add its finer features.
            x = x + stages[0][0]
        logits: Tensor = self.head(self.refine(x))
        return logits


def deepened(network: LFDTNet, depth: int) -> LFDTNet:
    """Nearly the same function, with residual convolutions that begin by adding almost nothing."""
    deeper = LFDTNet(replace(network.architecture, depth=depth))
    for module in deeper.residuals.modules():
        if isinstance(module, nn.BatchNorm2d):
            nn.init.constant_(module.weight, 0.02)
    deeper.load_state_dict(network.state_dict(), strict=False)
    return deeper
