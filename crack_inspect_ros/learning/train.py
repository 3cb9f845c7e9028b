"""From a recipe to LFDT-Net's weights."""

import json
import math
import zlib
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.files import new_folder
from crack_inspect_ros.fusion.methods import FUSIONS
from crack_inspect_ros.inference.model import model_path
from crack_inspect_ros.learning.fit import fit
from crack_inspect_ros.learning.lesson import Lesson
from crack_inspect_ros.learning.recipe import NETWORKS, Recipe
from crack_inspect_ros.learning.sets import Sets, load_sets
from crack_inspect_ros.learning.split import RUN_FILE, RUN_FORMAT
from crack_inspect_ros.learning.validate import Record
from crack_inspect_ros.lfdt_net import Architecture, LFDTNet, load_weights, save_weights

VALIDATIONS = 10
BEST = "best.safetensors"


def build_network(recipe: Recipe, **changes: Any) -> LFDTNet:
    """With seeded random weights."""
    options = NETWORKS[recipe.network] | changes
    if recipe.width:
        options["widths"] = [w * recipe.width // options["widths"][0] for w in options["widths"]]
    torch.manual_seed(recipe.seed)
    network = LFDTNet(Architecture(channels=FUSIONS[recipe.fusion].channels, **options))
    torch.nn.init.constant_(cast(torch.Tensor, network.head.bias), -3)  # cracks are rare
    return network


def train(recipe: Recipe, out: Path, compiled: bool = False) -> list[Record]:
    """Train, or carry on in `out`. The weights that validate best are saved there as BEST."""
    origin: dict[str, Any] = {}
    if recipe.start == "random":
        network = build_network(recipe)
    else:
        network, facts = load_weights(model_path(recipe.start).with_suffix(".safetensors"))
        recipe, origin = replace(recipe, fusion=facts["fusion"]), {"start": facts["origin"]}
    _check_folder(out, recipe)
    sets = load_sets(recipe)
    _claim_folder(out, recipe, sets)
    if recipe.epochs:
        images = sum(len(each.samples) for each in sets.training)
        recipe = replace(recipe, steps=math.ceil(recipe.epochs * images / recipe.batch))
    lesson = Lesson(network, recipe, (sets.training, sets.validation), VALIDATIONS, compiled)
    save = partial(_save_best, out / BEST, origin)
    fit(lesson, out, save)
    save(lesson)
    return lesson.records


def _save_best(path: Path, origin: dict[str, Any], lesson: Lesson) -> None:
    record, recipe = lesson.best_record, lesson.recipe
    origin = {"recipe": asdict(recipe), **asdict(record), **origin}
    facts = {"fusion": recipe.fusion, "threshold": record.threshold, "origin": origin}
    save_weights(cast(LFDTNet, lesson.best), path.with_suffix(".part"), **facts)
    path.with_suffix(".part").replace(path)


def _check_folder(out: Path, recipe: Recipe) -> None:
    """Before the slow loading: it is empty, or holds this same run."""
    if not (out / RUN_FILE).exists():
        new_folder(out)
        return
    stored, given = (
        json.loads((out / RUN_FILE).read_bytes())["recipe"],
        json.loads(json.dumps(asdict(recipe))),
    )
    if changed := [key for key, value in given.items() if stored.get(key) != value]:
        raise InspectError(
            f"{out} holds a run with another {', '.join(changed)}. "
            "Repeat its options to resume it, or name a new folder."
        )


def _claim_folder(out: Path, recipe: Recipe, sets: Sets) -> None:
    checksum = 0
    for each in (*sets.training, *sets.validation):
        for sample in each.samples:
            checksum = zlib.crc32(sample.label.tobytes(), checksum)
    about = {
        "format": RUN_FORMAT,
        "recipe": asdict(recipe),
        "labels_crc": checksum,
        "splits": sets.splits,
    }
    if not (out / RUN_FILE).exists():
        (out / RUN_FILE).write_text(json.dumps(about, indent=2) + "\n", encoding="utf-8")
    elif json.loads((out / RUN_FILE).read_bytes())["labels_crc"] != checksum:
        raise InspectError(f"The labels have changed since {out} was begun. Name a new folder.")
