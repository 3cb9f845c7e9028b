"""Scores on the val splits during training, and the threshold that suits them best."""

import numpy as np
import torch
from torch.nn import functional

from crack_inspect_ros.frames.geometry import size_of
from crack_inspect_ros.fusion.channels import NEUTRAL
from crack_inspect_ros.fusion.methods import Fusion
from crack_inspect_ros.fusion.warp import Warp
from crack_inspect_ros.learning.metrics import Counts, count
from crack_inspect_ros.learning.samples import SampleSet
from crack_inspect_ros.lfdt_net import LFDTNet

THRESHOLDS = (0.3, 0.4, 0.5, 0.6)


@torch.no_grad()
def validate(
    network: LFDTNet, fusion: Fusion, sets: list[SampleSet]
) -> tuple[float, dict[str, float]]:
    """The best threshold, and with it each set's mIoU, or centreline F1 if it is coarse."""
    network.eval()
    scores: dict[float, dict[str, float]] = {threshold: {} for threshold in THRESHOLDS}
    for each in sets:
        counts = dict.fromkeys(THRESHOLDS, Counts())
        for sample in each.samples:
            width, height = size = size_of(sample.visible)
            fused = fusion.fuse(sample.visible, sample.thermal, Warp(sample.rgb_from_thermal, size))
            padding = (0, 0, 0, -width % 32, 0, -height % 32)
            padded = functional.pad(torch.from_numpy(fused), padding, value=NEUTRAL)
            logits = network(padded[None].to(network.head.weight.device))
            probability = logits.sigmoid()[0, 0, :height, :width].cpu().numpy()
            for threshold in THRESHOLDS:
                counts[threshold] += count(probability > threshold, sample.label)
        for threshold, total in counts.items():
            scores[threshold][each.name] = total.centreline_f1 if each.coarse else total.miou
    means = {threshold: np.mean(list(each.values())) for threshold, each in scores.items()}
    # Of those that are about as good, the lowest: a missed crack is worse than a false one.
    best = min(each for each in THRESHOLDS if means[each] >= max(means.values()) - 0.005)
    return best, scores[best]
