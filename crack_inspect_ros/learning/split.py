"""Train, val and test at 7:2:1, such that no stretch of surface is in two of them."""

import json
import logging
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.learning.overlap import View, shared_with
from crack_inspect_ros.learning.samples import SampleSet

log = logging.getLogger(__name__)

RUN_FILE, RUN_FORMAT = "train.json", 2
PARTS = ("train", "val", "test")
SHORTEST_SERIES = 10


def split(whole: SampleSet) -> dict[str, SampleSet]:
    """Unbroken runs in name order, less the frames that see what a later part sees.

    That catches a camera that comes back, too. Where it would leave under a quarter of a part,
    the half that shares least is kept.
    """
    count = len(whole.samples)
    if count < 3:
        raise InspectError(f"{whole.name} has {count} labelled frames. Training takes 3 at least.")
    train, val, test = _runs([sample.name for sample in whole.samples])
    views = [View.of(sample.visible) for sample in whole.samples]
    still_shared = 0.0
    for part, later in ((val, [test]), (train, [val, test])):
        shares = shared_with([views[i] for i in part], [views[i] for each in later for i in each])
        leaking = np.count_nonzero(shares)
        worst = np.argsort(-shares, kind="stable")[
            : leaking if leaking <= 0.75 * len(part) else len(part) // 2
        ]
        still_shared = max(still_shared, np.delete(shares, worst).max())
        part[:] = np.delete(part, worst).tolist()
    log.info(
        "%s: %d frames to train on, %d to validate on and %d to test on; %d left out for showing "
        "the same surface as another part.",
        whole.name,
        len(train),
        len(val),
        len(test),
        count - len(train) - len(val) - len(test),
    )
    if still_shared:
        log.warning(
            "These frames cover too little surface to part cleanly: some still share %.0f%% of "
            "their view with another part, so val and test scores will flatter the model. "
            "Label a longer stretch.",
            100 * still_shared,
        )
    return {
        name: replace(
            whole, name=f"{whole.name} ({name})", samples=[whole.samples[i] for i in part]
        )
        for name, part in zip(PARTS, (train, val, test), strict=True)
    }


def _runs(names: list[str]) -> tuple[list[int], list[int], list[int]]:
    """Each series, such as dark_001 to dark_090, gets its share of each part."""
    series = defaultdict(list)
    for index, name in enumerate(names):
        series[re.split(r"\d", name)[0]].append(index)
    runs = [each for each in series.values() if len(each) >= SHORTEST_SERIES]
    rest = sorted(
        index for each in series.values() if len(each) < SHORTEST_SERIES for index in each
    )
    train, val, test = [], [], []
    for run in [*runs, rest]:
        least = int(len(run) >= 3)
        last = len(run) - max(round(0.1 * len(run)), least)
        first = last - max(round(0.2 * len(run)), least)
        train += run[:first]
        val += run[first:last]
        test += run[last:]
    return train, val, test


def starting_model(run: Path) -> tuple[str, str]:
    """What the training run in `run` began from, and the option that names such a model."""
    recipe = json.loads((run / RUN_FILE).read_bytes())["recipe"]
    return recipe["start"], "second_look" if recipe.get("marks_of") else "model"


def held_out(run: Path, folder: Path) -> set[str]:
    """The frames of `folder` that the training run in `run` neither learnt from nor chose by."""
    try:
        splits = json.loads((run / RUN_FILE).read_bytes())["splits"]
        return set(splits[str(folder.resolve())]["test"])
    except (FileNotFoundError, ValueError, KeyError) as error:
        raise InspectError(
            f"{run} is not the --out of a `train` that split {folder}. Name the folder as you did "
            "there."
        ) from error
