"""Scores of a network in torch, and the threshold that suits it best."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from torch import nn

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.fusion.methods import Fusion
from crack_inspect_ros.inference.tiling import crack_mask, probabilities
from crack_inspect_ros.inference.torch_backend import TorchBackend
from crack_inspect_ros.learning.candidates import BACKGROUND_WEIGHT, candidate_crop
from crack_inspect_ros.learning.metrics import Counts, count, count_pixels
from crack_inspect_ros.learning.samples import SIMULATED, SampleSet

THRESHOLDS = (0.3, 0.4, 0.5, 0.6)
ABOUT_AS_GOOD = 0.004


@dataclass(frozen=True)
class Record:
    step: int
    threshold: float
    validation: dict[str, float]

    @property
    def score(self) -> float:
        return _overall(self.validation)


def kept(records: list[Record]) -> Record:
    """Of those that are about as good, the latest, but none that is worse than the start.

    Small val sets are noisy, and later weights have learnt more of what val does not show.
    """
    least = max(each.score for each in records) - ABOUT_AS_GOOD
    if records[0].step == 0:
        least = max(least, records[0].score)
    return [each for each in records if each.score >= least][-1]


def predictions(
    network: nn.Module, fusion: Fusion, each: SampleSet
) -> Iterator[tuple[Array, Array]]:
    """Each sample's probabilities and its label."""
    backend = TorchBackend(network)
    for sample in each.samples:
        fused = fusion.fuse(sample.visible, sample.thermal, sample.warp)
        yield probabilities(backend, fused), sample.label


def validate(
    network: nn.Module, fusion: Fusion, sets: list[SampleSet]
) -> tuple[float, dict[str, float]]:
    """The best threshold, and with it each set's mIoU, or centreline F1 if it is coarse."""
    scores: dict[float, dict[str, float]] = {threshold: {} for threshold in THRESHOLDS}
    for each in sets:
        counts, compare = (
            dict.fromkeys(THRESHOLDS, Counts()),
            count if each.coarse else count_pixels,
        )
        for probability, label in predictions(network, fusion, each):
            for threshold in THRESHOLDS:
                counts[threshold] += compare(crack_mask(probability, threshold) > 0, label)
        for threshold, total in counts.items():
            score = total.centreline_f1 if each.coarse else total.miou
            # With no crack to find, either would jump at the first pixel that is marked.
            scores[threshold][each.name] = (
                score if total.labelled else 1 - total.marked / total.pixels
            )
    means = {threshold: _overall(each) for threshold, each in scores.items()}
    # Of those that are about as good, the lowest: a missed crack is worse than a false one.
    best = min(each for each in THRESHOLDS if means[each] >= max(means.values()) - 0.001)
    return best, scores[best]


def validate_second_look(
    network: nn.Module, side: int, sets: list[SampleSet]
) -> tuple[float, dict[str, float]]:
    """For each set, on crops that are always the same: the mean of two shares by length, that of
    the cracks that it upholds and that of the false marks that it rejects."""
    backend, scores = TorchBackend(network), {}
    for each in sets:
        rng, right, total = np.random.default_rng(0), np.zeros(2), np.zeros(2)
        for index in np.linspace(0, len(each.samples) - 1, min(12 * len(each.samples), 60)):
            window, target, weight = candidate_crop(rng, each.samples[round(index)], side)
            asked, upheld = weight > BACKGROUND_WEIGHT, crack_mask(backend.infer(window), 0.5) > 0
            kinds = target[asked].astype(int)
            total += np.bincount(kinds, weight[asked], 2)
            right += np.bincount(kinds, (weight * (upheld == target))[asked], 2)
        scores[each.name] = float(np.mean((right + 1) / (total + 1)))
    return 0.5, scores


def _overall(scores: Mapping[str, float]) -> float:
    """Simulated frames have a say only where there are no real ones."""
    real = [score for name, score in scores.items() if name != SIMULATED]
    return float(np.mean(real or list(scores.values())))
