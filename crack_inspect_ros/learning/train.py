"""From a recipe to the weights of LFDT-Net or of a second look."""

import json
import math
import zlib
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch
from safetensors.torch import load_file

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.files import new_folder, replacing
from crack_inspect_ros.fusion.methods import FUSIONS
from crack_inspect_ros.inference.model import load_model, model_path
from crack_inspect_ros.inference.terms import OWN_DATA, PAID_WORK, combined, terms_of
from crack_inspect_ros.learning.fit import CHECKPOINT, fit
from crack_inspect_ros.learning.lesson import Lesson
from crack_inspect_ros.learning.recipe import NETWORKS, Recipe
from crack_inspect_ros.learning.sets import Sets, load_sets
from crack_inspect_ros.learning.split import RUN_FILE, RUN_FORMAT
from crack_inspect_ros.learning.validate import Record
from crack_inspect_ros.lfdt_net import Architecture, LFDTNet, deepened
from crack_inspect_ros.second_look_net import Backbone, SecondLookNet
from crack_inspect_ros.weights import Network, load_weights, save_weights

BEST = "best.safetensors"
PRETRAINED = "timm/convnext_pico.d1_in1k"


def build_network(recipe: Recipe, **changes: Any) -> LFDTNet:
    """With seeded random weights."""
    options = NETWORKS[recipe.network] | changes
    if recipe.width:
        options["widths"] = [w * recipe.width // options["widths"][0] for w in options["widths"]]
    torch.manual_seed(recipe.seed)
    network = LFDTNet(Architecture(channels=FUSIONS[recipe.fusion].channels, **options))
    torch.nn.init.constant_(cast(torch.Tensor, network.head.bias), -3)  # cracks are rare
    return network


def pretrained_second_look(seed: int) -> SecondLookNet:
    """Its encoder is downloaded from huggingface.co, once."""
    from huggingface_hub import hf_hub_download

    torch.manual_seed(seed)
    network = SecondLookNet(Backbone())
    network.load_pretrained(load_file(hf_hub_download(PRETRAINED, "model.safetensors")))
    return network


def train(recipe: Recipe, out: Path, compiled: bool = False) -> list[Record]:
    """Train, or carry on in `out`. The weights that validate best are saved there as BEST."""
    network, start = _starting_point(recipe, out)
    recipe = replace(recipe, fusion=start.get("fusion", recipe.fusion))
    _check_roles(recipe, network)
    if isinstance(network, LFDTNet) and recipe.depth > network.architecture.depth:
        torch.manual_seed(recipe.seed)
        network = deepened(network, recipe.depth)
    inherited: dict[str, Any] = {
        "origin": {"start": start["origin"]} if start else {},
        "terms": _terms(recipe, start),
    }
    if start and recipe.marks_of:  # validation chooses no threshold for a second look
        inherited["threshold"] = start["threshold"]
    _check_folder(out, recipe)
    sets = load_sets(recipe)
    _claim_folder(out, recipe, sets)
    if recipe.epochs:
        images = sum(len(each.samples) for each in sets.training)
        recipe = replace(recipe, steps=math.ceil(recipe.epochs * images / recipe.batch))
    lesson = Lesson(network, recipe, (sets.training, sets.validation), recipe.validations, compiled)
    save = partial(_save_best, out / BEST, inherited)
    fit(lesson, out, save)
    save(lesson)
    return lesson.records


def _starting_point(recipe: Recipe, out: Path) -> tuple[Network, dict[str, Any]]:
    """The network, and the facts of the model that it comes from, if any."""
    if recipe.start == "random":
        return build_network(recipe), {}
    if recipe.start == "pretrained":
        return pretrained_second_look(recipe.seed), {}
    if (out / CHECKPOINT).exists() and (out / BEST).exists():
        # The run began already, perhaps from an earlier release's model of the same name.
        network, facts = load_weights(out / BEST)
        return network, facts | {"origin": facts["origin"]["start"]}
    return load_weights(model_path(recipe.start).with_suffix(".safetensors"))


def _check_roles(recipe: Recipe, network: Network) -> None:
    if isinstance(network, SecondLookNet) != bool(recipe.marks_of):
        raise InspectError(
            f"A second look cannot start from {recipe.start}. Start from another second look."
            if recipe.marks_of
            else f"{recipe.start} starts a second look. Add --preset second-look."
        )
    if bool(recipe.unlabelled) != bool(recipe.teacher):
        raise InspectError("--unlabelled and --teacher go together. Give both or neither.")


def _terms(recipe: Recipe, start: dict[str, Any]) -> list[str]:
    """Those of every model that the run draws on, and of its data."""
    helpers = [load_model(name, role=None) for name in (recipe.teacher, recipe.marks_of) if name]
    has_data = recipe.data or recipe.coarse or recipe.sound or recipe.unlabelled
    inherited = [*(terms_of(start) if start else ()), *(t for each in helpers for t in each.terms)]
    return combined([*inherited, recipe.terms or (OWN_DATA if has_data else "")]) or [PAID_WORK]


def _save_best(path: Path, inherited: dict[str, Any], lesson: Lesson) -> None:
    record, recipe = lesson.best_record, lesson.recipe
    origin = {"recipe": asdict(recipe), **asdict(record), **inherited["origin"]}
    facts = {"fusion": recipe.fusion, "threshold": record.threshold, **inherited, "origin": origin}
    save_weights(cast(Network, lesson.best), path.with_suffix(".part"), **facts)
    path.with_suffix(".part").replace(path)


def _check_folder(out: Path, recipe: Recipe) -> None:
    """Before the slow loading: it is empty, or holds this same run."""
    if not (out / RUN_FILE).exists():
        new_folder(out)
        return
    usual, given = (json.loads(json.dumps(asdict(each))) for each in (Recipe(), recipe))
    about = json.loads((out / RUN_FILE).read_bytes())
    if about["format"] > RUN_FORMAT:
        raise InspectError(f"{out} is from a newer release. Upgrade crack_inspect_ros.")
    stored = usual | about["recipe"]  # an earlier release's recipe has fewer options
    if changed := [key for key, value in given.items() if stored.get(key) != value]:
        raise InspectError(
            f"{out} holds a run with another {', '.join(changed)}. "
            "Repeat its options to resume it, or name a new folder."
        )


def _claim_folder(out: Path, recipe: Recipe, sets: Sets) -> None:
    checksum = 0
    for each in (*sets.training, *sets.validation):
        # A teacher's labels can differ by a pixel from one machine to the next.
        for sample in each.samples if each.name not in recipe.unlabelled else ():
            checksum = zlib.crc32(sample.label.tobytes(), checksum)
    about = {
        "format": RUN_FORMAT,
        "recipe": asdict(recipe),
        "labels_crc": checksum,
        "splits": sets.splits,
    }
    stored = json.loads((out / RUN_FILE).read_bytes()) if (out / RUN_FILE).exists() else {}
    # The checksum of format 1 also covers simulated frames that are no longer made.
    if stored.get("format") != RUN_FORMAT:
        with replacing(out / RUN_FILE) as file:
            print(json.dumps(about, indent=2), file=file)
    elif stored["labels_crc"] != checksum:
        raise InspectError(f"The labels have changed since {out} was begun. Name a new folder.")
