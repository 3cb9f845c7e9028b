"""A trained network rearranged to run: the same function from fewer and quicker layers."""

from copy import deepcopy
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from crack_inspect_ros.lfdt_net import DWFD, HAAR, LFDTNet, centred


class Stem(nn.Module):
    """The input's Haar bands and the first convolution, as one."""

    def __init__(self, conv: nn.Conv2d, channels: int) -> None:
        super().__init__()
        bands = conv.weight.detach().unflatten(1, (channels, 4))
        kernel = torch.einsum("ocbyx,bij->oijcyx", bands, HAAR).flatten(1, 3)
        self.weight, self.bias = nn.Parameter(kernel), conv.bias

    def forward(self, fused: Tensor) -> Tensor:
        pairs = fused.reshape(-1, 2, fused.shape[2] // 2, self.weight.shape[1] // 2)
        squares = pairs.transpose(1, 2).reshape(1, -1, pairs.shape[2], self.weight.shape[1])
        return functional.conv2d(
            centred(squares, self.weight.dtype), self.weight, self.bias, padding=1
        ).relu()


class Bands(nn.Module):
    """DWFD as two convolutions. ONNX Runtime's INT8 pooling is several times slower."""

    def __init__(self, dwfd: DWFD) -> None:
        super().__init__()
        self.low = nn.Parameter(torch.full((dwfd.mix.out_channels, 1, 2, 2), 0.5))
        self.high, self.bias = nn.Parameter(dwfd.high_kernel().detach()), dwfd.mix.bias

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        low = functional.conv2d(x, self.low, None, 2, groups=len(self.low))
        return low, functional.conv2d(x, self.high, self.bias, 2)


class Probability(nn.Module):
    """Any network's logits as N×H×W probabilities."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        return torch.sigmoid(self.network(image)).squeeze(1)


class Folded(nn.Module):
    """1×H×W×C uint8 to 1×H×W probabilities."""

    def __init__(self, network: LFDTNet) -> None:
        super().__init__()
        self.network = deepcopy(network).eval()
        layers: Any = self.network
        for block in layers.modules():
            if isinstance(block, nn.Sequential):
                conv, norm, _ = cast(Any, block)
                block[0], block[1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
        for stage in layers.encoder:
            if isinstance(stage.dwfd, DWFD):
                stage.dwfd = Bands(stage.dwfd)
        if network.architecture.haar_stem:
            first = layers.encoder[0]
            first.conv = Stem(first.conv[0], network.architecture.channels)

    def forward(self, fused: Tensor) -> Tensor:
        network = self.network
        if network.architecture.haar_stem:
            squares = network.layers(fused).sigmoid().permute(0, 2, 3, 1)
            pairs = squares.reshape(-1, squares.shape[2], 2, 2).transpose(1, 2)
            return pairs.reshape(1, -1, fused.shape[2])
        return network(fused).sigmoid().squeeze(1)
