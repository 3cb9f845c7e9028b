"""Each step's crops depend on the seed and the step alone, so a resumed run sees the same ones."""

from dataclasses import dataclass

import numpy as np
from torch.utils.data import Dataset

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.fusion.methods import FUSIONS
from crack_inspect_ros.learning.augment import night_crop, published_crop
from crack_inspect_ros.learning.candidates import candidate_crop
from crack_inspect_ros.learning.recipe import Recipe
from crack_inspect_ros.learning.samples import SIMULATED, SampleSet

SIMULATED_SHARE = 0.2
"""Of the crops, beside real ones. They keep thermal and darkness from being forgotten.
A second look gets half as many."""


@dataclass
class Batches(Dataset[list[Array]]):
    """By step: fused crops, their targets and their trust. Each GPU has its own `rank`."""

    sets: list[SampleSet]
    recipe: Recipe
    rank: int = 0

    def __getitem__(self, step: int) -> list[Array]:
        recipe, sets = self.recipe, self.sets
        rng = np.random.default_rng([recipe.seed, step, self.rank])
        crops = []
        for picks in rng.choice(len(sets), (recipe.batch, 2), p=self._shares()):
            sample, stranger = (sets[i].samples[rng.integers(len(sets[i].samples))] for i in picks)
            if recipe.marks_of:
                crops.append(candidate_crop(rng, sample, recipe.crop))
            else:
                crop = published_crop if recipe.published else night_crop
                crops.append(crop(rng, sample, stranger, FUSIONS[recipe.fusion], recipe.crop))
        return [np.stack(part) for part in zip(*crops, strict=True)]

    def _shares(self) -> Array:
        shares = np.sqrt([each.frames for each in self.sets])  # small sets are not drowned out
        simulated = np.array([each.name == SIMULATED for each in self.sets])
        if not simulated.all():
            share = SIMULATED_SHARE / 2 if self.recipe.marks_of else SIMULATED_SHARE
            shares[simulated] = shares[~simulated].sum() * share / (1 - share)
        return shares / shares.sum()
