"""The published fusion's weights by the paper's measures, and that fusion against ours."""

import numpy as np
from skimage.measure import shannon_entropy
from skimage.metrics import structural_similarity

from bench.paper.ablation import runs
from bench.paper.study import SCORE_COLUMNS, Study, score_cells
from bench.table import table
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.frames.levels import stretched
from crack_inspect_ros.fusion.paper import fuse_paper
from crack_inspect_ros.learning.samples import Sample

WEIGHTS = ((1, 1), (0.8, 1.5), (0.6, 1.5), (0.6, 2.5), (0.4, 3))


def main(study: Study) -> None:
    dark = study.tests["rgbt"].samples
    table(
        "The published fusion's weights, on the unlit rgbt pairs",
        ("α, β", "AG", "SF", "EN", "SSIM to thermal", "SSIM to visible"),
        (
            (f"{alpha}, {beta}", *np.mean([_measures(each, alpha, beta) for each in dark], axis=0))
            for alpha, beta in WEIGHTS
        ),
    )
    table(
        "The same network on each fusion, in %",
        ("fusion", *SCORE_COLUMNS),
        [
            ("published", *score_cells(runs(study, "D", fusion="paper"))),
            ("ours", *score_cells(runs(study, "D"))),
        ],
    )


def _measures(sample: Sample, alpha: float, beta: float) -> tuple[float, ...]:
    warp = sample.warp
    fused = fuse_paper(sample.visible, sample.thermal, warp, alpha, beta)[..., 0]
    sources = warp(stretched(sample.thermal), None), sample.visible.astype(np.uint8)
    return (
        *sharpness(fused),
        shannon_entropy(fused),
        *(structural_similarity(fused, each) for each in sources),
    )


def sharpness(image: Array) -> tuple[float, float]:
    """Average gradient and spatial frequency."""
    down, across = (np.diff(image.astype(float), axis=axis) ** 2 for axis in (0, 1))
    return np.sqrt((down[:, :-1] + across[:-1]) / 2).mean(), np.sqrt(down.mean() + across.mean())
