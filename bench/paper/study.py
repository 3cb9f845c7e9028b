"""One budget, one trainer and one set of tests for every network that is compared."""

import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from torch import nn

from crack_inspect_ros.fusion.methods import FUSIONS
from crack_inspect_ros.inference.tiling import crack_mask
from crack_inspect_ros.learning.fit import fit
from crack_inspect_ros.learning.lesson import Lesson
from crack_inspect_ros.learning.metrics import Counts, count
from crack_inspect_ros.learning.recipe import PRESETS, Recipe
from crack_inspect_ros.learning.samples import SampleSet, simulated_set
from crack_inspect_ros.learning.sets import Sets, load_set, load_sets
from crack_inspect_ros.learning.validate import predictions

BUDGET = replace(
    PRESETS["scratch"],
    simulated=150,
    optimiser="adamw",
    steps=1000,
    batch=4,
    crop=192,
    learning_rate=2e-3,
    weight_decay=1e-2,
)
SEEDS = (0, 1, 2)
TEST_SEED = 9300
TIGHT = ("deepcrack", "lcsd", "simulated")
SCORE_COLUMNS = (*(f"{name} mIoU" for name in TIGHT), "rgbt dark centreline F1")

Scores = dict[str, Counts]


class Study:
    def __init__(self, data: Path, out: Path) -> None:
        self.data, self.out = data, out
        out.mkdir(parents=True, exist_ok=True)

    @cached_property
    def sets(self) -> Sets:
        tight = tuple(str(self.data / name) for name in ("deepcrack", "lcsd"))
        return load_sets(replace(BUDGET, data=tight, coarse=(str(self.data / "rgbt"),)))

    @cached_property
    def tests(self) -> dict[str, SampleSet]:
        tests = {
            name: load_set(self.data / name / "test") for name in ("deepcrack", "lcsd", "rgbt")
        }
        dark = [each for each in tests["rgbt"].samples if each.name.startswith("dark")]
        simulated = simulated_set(24, TEST_SEED, ["concrete"])
        return tests | {"rgbt": SampleSet("rgbt", dark), "simulated": simulated}

    def trained(self, name: str, network: nn.Module, recipe: Recipe) -> Lesson:
        lesson = Lesson(
            network, recipe, (self.sets.training, self.sets.validation), 1, compiled=True
        )
        with redirect_stdout(sys.stderr):
            fit(lesson, self.out / f"{name}_{recipe.seed}")
        return lesson

    def scores(self, name: str, network: nn.Module, recipe: Recipe) -> Scores:
        """Of the network after training, at the threshold that validated best."""
        path = self.out / f"{name}_{recipe.seed}" / "scores.json"
        if not path.exists():
            lesson = self.trained(name, network, recipe)
            scores = self.test(lesson.best, recipe.fusion, lesson.best_record.threshold)
            path.write_text(json.dumps({test: asdict(each) for test, each in scores.items()}))
        return {test: Counts(**each) for test, each in json.loads(path.read_bytes()).items()}

    def test(self, network: nn.Module, fusion: str, threshold: float) -> Scores:
        scores = dict.fromkeys(self.tests, Counts())
        for test, samples in self.tests.items():
            for probability, label in predictions(network, FUSIONS[fusion], samples):
                scores[test] += count(crack_mask(probability, threshold) > 0, label)
        return scores


def score_cells(runs: Sequence[Scores]) -> list[str]:
    """For SCORE_COLUMNS."""
    cells = [spread([100 * run[name].miou for run in runs]) for name in TIGHT]
    return [*cells, spread([100 * run["rgbt"].centreline_f1 for run in runs])]


def mean_cell(runs: Sequence[Scores], score: str, unit: float = 100) -> str:
    """A score's mean over the sets with tight labels."""
    return spread(
        [unit * np.mean([getattr(run[name], score) or 0 for name in TIGHT]) for run in runs]
    )


def spread(values: Sequence[float]) -> str:
    """The mean and, over several seeds, the standard deviation."""
    return f"{np.mean(values):.1f}" + (f" ± {np.std(values, ddof=1):.1f}" if values[1:] else "")
