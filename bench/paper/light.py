"""What the thermal camera buys: the shipped model's accuracy as the light goes out."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from bench.accuracy import darkened
from bench.paper.study import Study
from bench.table import table
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.learning.metrics import Counts, count
from crack_inspect_ros.learning.sets import load_set
from crack_inspect_ros.pipeline import Pipeline
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.scenario import Scenario

LEVELS = (100, 30, 10, 5, 3, 2, 1, 0.5, 0.25, 0)
SEED = 9400
CAMERAS = ("visible only", "thermal only", "both")

Scene = tuple[Pair, Array]
"""A lit pair that is registered already, and its label."""


def main(study: Study) -> None:
    figure = Figure((10, 3.8), layout="constrained")
    plots = figure.subplots(1, 2, sharey=True)
    with closing(Pipeline(sequence=False)) as pipeline:
        for plot, (name, scenes) in zip(
            plots, (("simulated", _simulated()), ("rgbt", _real(study))), strict=True
        ):
            curves = _curves(pipeline, list(scenes))
            rows = (
                (cameras, *(f"{each:.3f}" for each in curve)) for cameras, curve in curves.items()
            )
            table(f"Centreline F1 by mean grey level, {name}", ("", *map(str, LEVELS)), rows)
            for (cameras, curve), style in zip(curves.items(), ("o--", "s:", "o-"), strict=True):
                plot.plot(list(map(str, LEVELS)), curve, style, label=cameras, fillstyle="none")
            plot.set(title=name, xlabel="mean grey level, of 255", ylim=(-0.02, 1.02))
            plot.grid(alpha=0.3)
    plots[0].set_ylabel("centreline F1")
    plots[0].legend()
    figure.savefig(study.out / "light.png")


def _simulated() -> Iterator[Scene]:
    for seed in range(SEED, SEED + 20):
        flight = Flight(Scenario(seed=seed, grey_level=150))
        pair = Pair(
            flight.rgb(0), flight.thermal(0), rgb_from_thermal=flight.rgb_from_thermal(0, 0)
        )
        yield pair, flight.mask(0) > 0


def _real(study: Study) -> Iterator[Scene]:
    for each in load_set(study.data / "rgbt" / "test").samples:
        yield (
            Pair(Frame(each.visible), Frame(each.thermal), rgb_from_thermal=each.rgb_from_thermal),
            each.label,
        )


def _curves(pipeline: Pipeline, scenes: list[Scene]) -> dict[str, list[float]]:
    def score(level: float, thermal: bool) -> float:
        rng, total = np.random.default_rng(SEED), Counts()
        for pair, label in scenes:
            shown = replace(
                pair, rgb=darkened(rng, pair.rgb, level), thermal=pair.thermal if thermal else None
            )
            total += count(pipeline.process(shown).mask > 0, label)
        return total.centreline_f1

    visible, both = ([score(level, thermal) for level in LEVELS] for thermal in (False, True))
    return dict(zip(CAMERAS, (visible, [both[-1]] * len(LEVELS), both), strict=True))
