"""The published layers with and without DWFD, CFGM and the topological loss."""

from dataclasses import replace

import numpy as np

from bench.paper.study import BUDGET, SCORE_COLUMNS, SEEDS, Scores, Study, mean_cell, score_cells
from bench.table import table
from crack_inspect_ros.figures import page, panel, panel_size
from crack_inspect_ros.frames.files import write_image
from crack_inspect_ros.frames.geometry import size_of
from crack_inspect_ros.fusion.methods import FUSIONS
from crack_inspect_ros.inference.tiling import crack_mask, probabilities
from crack_inspect_ros.inference.torch_backend import TorchBackend
from crack_inspect_ros.learning.score_cam import heat_map, score_cam
from crack_inspect_ros.learning.train import build_network

SLIM = replace(BUDGET, network="paper", width=8)
"""The published layers at an eighth of their width, to afford three seeds of each."""
LAYERS = {
    "A": ("max pooling, no CFGM", {"wavelets": False, "guidance": False}),
    "B": ("DWFD only", {"guidance": False}),
    "C": ("CFGM only", {"wavelets": False}),
    "D": ("both", {}),
}


def runs(study: Study, letter: str, **changes: object) -> list[Scores]:
    name = "_".join([letter, *(f"{key}_{value}" for key, value in changes.items())])
    recipes = [replace(SLIM, seed=seed, **changes) for seed in SEEDS]
    return [study.scores(name, build_network(each, **LAYERS[letter][1]), each) for each in recipes]


def main(study: Study) -> None:
    variants = {f"{letter}: {text}": runs(study, letter) for letter, (text, _) in LAYERS.items()}
    variants["D without the topological loss"] = runs(study, "D", topology=0)
    table(
        "Ablations, in %",
        ("", "mIoU", "F1", "mPA", "centreline F1", "breaks a crack", *SCORE_COLUMNS),
        (
            (
                name,
                *(mean_cell(each, score) for score in ("miou", "f1", "mpa", "centreline_f1")),
                mean_cell(each, "breaks_per_crack", 1),
                *score_cells(each),
            )
            for name, each in variants.items()
        ),
    )
    _draw_score_cams(study)


def _draw_score_cams(study: Study) -> None:
    networks = {
        letter: study.trained(letter, build_network(SLIM, **layers), SLIM).best.eval()
        for letter, (_, layers) in LAYERS.items()
    }
    rows, cracked = [], [each for each in study.tests["simulated"].samples[::3] if each.label.any()]
    for sample in cracked[:2]:
        size = size_of(sample.visible)
        fused = FUSIONS[SLIM.fusion].fuse(sample.visible, sample.thermal, sample.warp)
        heats = {
            letter: score_cam(
                each, fused, crack_mask(probabilities(TorchBackend(each), fused), 0.5)
            )
            for letter, each in networks.items()
        }
        rows.append(
            np.hstack(
                [
                    panel(heat_map(fused, heat), panel_size(size), f"{letter}: {LAYERS[letter][0]}")
                    for letter, heat in heats.items()
                ]
            )
        )
    write_image(
        study.out / "score_cam.jpg", page("Score-CAM of each ablation, on simulated walls", rows)
    )
