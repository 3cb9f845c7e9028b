"""Networks alone. Random weights cost the same as trained ones."""

from dataclasses import replace

import numpy as np
import torch

from bench.flights import median_ms
from crack_inspect_ros.learning.recipe import PRESETS
from crack_inspect_ros.learning.train import build_network
from crack_inspect_ros.lfdt_net import LFDTNet


def paper_size() -> LFDTNet:
    return build_network(replace(PRESETS["scratch"], network="paper")).eval()


def paper_size_ms() -> float:
    """At 640×512, in eager torch on the CPU."""
    network = paper_size()
    fused = torch.from_numpy(np.random.default_rng(0).integers(64, 192, (1, 512, 640, 2), np.uint8))
    with torch.inference_mode():
        return median_ms(lambda: network(fused), 9)
