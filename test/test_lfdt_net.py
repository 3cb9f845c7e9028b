import json

import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional

from crack_inspect_ros.folding import Folded
from crack_inspect_ros.learning.recipe import Recipe
from crack_inspect_ros.learning.train import build_network
from crack_inspect_ros.lfdt_net import (
    CFGM,
    DWFD,
    HAAR,
    Architecture,
    LFDTNet,
    deepened,
    haar,
)
from crack_inspect_ros.weights import load_weights, save_weights


@pytest.fixture
def x():
    torch.manual_seed(0)
    return torch.randn(2, 3, 8, 12)


def test_the_haar_bands_reconstruct_the_input(x):
    bands = haar(x)
    back = functional.conv_transpose2d(bands, HAAR.repeat(3, 1, 1)[:, None], stride=2, groups=3)
    torch.testing.assert_close(back, x)
    torch.testing.assert_close(bands.square().sum(), x.square().sum())


def test_the_folded_dwfd_is_the_published_one(x):
    dwfd, bands = DWFD(3), haar(x).unflatten(1, (3, 4))
    low, high = dwfd(x)
    torch.testing.assert_close(low, bands[:, :, 0])
    torch.testing.assert_close(high, dwfd.mix(bands[:, :, 1:].flatten(1, 2)))


def test_cfgm_sharpens_with_the_denoised_high_band(x):
    cfgm, low, high = CFGM(3, gate_per_channel=False), x, x.flip(0)
    denoised = high * cfgm.denoise(low).sigmoid()
    sharpened = low * (1 + cfgm.sharpen(denoised).sigmoid())
    torch.testing.assert_close(cfgm(low, high), cfgm.merge(torch.cat([sharpened, denoised], 1)))


def test_the_paper_preset_has_the_published_layers():
    network = build_network(Recipe(network="paper", fusion="paper"))
    assert [stage.conv[0].out_channels for stage in network.encoder] == [64, 128, 256, 512]
    assert [block[0].out_channels for block in network.decoder] == [256, 128, 64]
    assert round(sum(each.numel() for each in network.parameters()) / 1e6, 1) == 11.2


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_any_width_gives_logits_of_the_input_size(preset):
    network = build_network(Recipe(network=preset, width=4))
    assert network.architecture.widths[0] == 4
    assert network(torch.zeros(2, 64, 96, 2, dtype=torch.uint8)).shape == (2, 1, 64, 96)


@pytest.mark.parametrize("wavelets", [False, True])
@pytest.mark.parametrize("guidance", [False, True])
def test_each_ablation_has_just_its_parts_and_is_stored(wavelets, guidance, tmp_path):
    built = build_network(Recipe(network="paper", width=2), wavelets=wavelets, guidance=guidance)
    save_weights(built, tmp_path / "weights.safetensors")
    network = load_weights(tmp_path / "weights.safetensors")[0]
    kinds = {type(each) for each in network.modules()}
    assert (DWFD in kinds, CFGM in kinds) == (wavelets, guidance)
    assert network(torch.zeros(1, 32, 32, 2, dtype=torch.uint8)).shape == (1, 1, 32, 32)


def test_weights_from_before_the_later_options_still_open(tmp_path):
    stated = {"widths": [4, 8, 16, 24], "channels": 2, "gate_per_channel": True, "haar_stem": True}
    tensors = LFDTNet(Architecture(**stated)).state_dict()
    facts = {"format": 1, "architecture": stated, "fusion": "channels", "threshold": 0.4}
    save_file(tensors, tmp_path / "old.safetensors", {"crack_inspect": json.dumps(facts)})
    network, found = load_weights(tmp_path / "old.safetensors")
    assert (len(network.context), found["threshold"]) == (0, 0.4)


@pytest.mark.parametrize(
    "design", [{"haar_stem": True, "context": 1}, {"channels": 1}, {"wavelets": False}]
)
def test_folding_keeps_the_function(design):
    torch.manual_seed(0)
    network = LFDTNet(Architecture((4, 8, 8, 8), **design))
    fused = torch.randint(0, 256, (1, 64, 96, network.architecture.channels), dtype=torch.uint8)
    network(fused)  # so that batch norm has something to fold
    assert torch.allclose(Folded(network)(fused), network.eval()(fused).sigmoid()[0], atol=1e-5)


def test_a_deepened_network_begins_as_nearly_the_same_function():
    torch.manual_seed(0)
    network = LFDTNet(Architecture((4, 8, 8, 8), haar_stem=True)).eval()
    deeper, fused = (
        deepened(network, 2).eval(),
        torch.randint(256, (1, 64, 64, 2), dtype=torch.uint8),
    )
    assert len(deeper.state_dict()) > len(network.state_dict())
    assert (deeper(fused) - network(fused)).abs().max() < 0.01
