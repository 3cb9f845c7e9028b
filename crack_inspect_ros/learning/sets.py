"""A recipe's folders, checked, aligned and split."""

import logging
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from crack_inspect_ros.errors import BadFrameError, InspectError
from crack_inspect_ros.frames.files import listed, read_image
from crack_inspect_ros.frames.folder import holds_images, list_folder, read_pairs
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import centre_of, size_of
from crack_inspect_ros.frames.labelme import LabelMe
from crack_inspect_ros.frames.labels import Label, Labels
from crack_inspect_ros.learning.alignment import aligned
from crack_inspect_ros.learning.recipe import Recipe
from crack_inspect_ros.learning.samples import (
    FIRST_TRAINING_SEED,
    Sample,
    SampleSet,
    sample_of,
    simulated_set,
)
from crack_inspect_ros.learning.split import split
from crack_inspect_ros.learning.teacher import model_labelled, with_marks

log = logging.getLogger(__name__)

MOST_NAMED = 20
VALIDATED_PX = 1280


@dataclass(frozen=True)
class Sets:
    training: list[SampleSet] = field(default_factory=list)
    validation: list[SampleSet] = field(default_factory=list)
    splits: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """For each folder that was split here, the names in train, val and test."""


def load_sets(recipe: Recipe) -> Sets:
    """Every bad or missing label is named at once, before anything slow."""
    sets, named = Sets(), Counter((*recipe.data, *recipe.coarse))
    problems: list[str] = []
    read = {
        name: {part: _read(folder, recipe, problems) for part, folder in _parts(Path(name)).items()}
        for name in named
    }
    if problems:
        more = [f"And {len(problems) - MOST_NAMED} more."] if problems[MOST_NAMED:] else []
        raise InspectError(
            "\n  ".join(["Mend these before training:", *problems[:MOST_NAMED], *more])
        )
    # Simulated frames alone would not show what was learnt about the site.
    unvalidated = all(list(parts) == ["train"] for parts in read.values())
    for name, times in named.items():
        coarse = name in recipe.coarse
        parts = {
            part: _set_of(str(Path(name, part)), each, coarse, recipe.rig)
            for part, each in read.pop(name).items()
        }
        whole = parts.get("") or parts["train"]
        if "" in parts or (unvalidated and len(whole.samples) >= 3):
            parts = split(whole)
            sets.splits[str(Path(whole.name).resolve())] = {
                part: [sample.name for sample in each.samples] for part, each in parts.items()
            }
        sets.training.extend([parts["train"]] * times)
        if "val" in parts:
            sets.validation.append(_in_brief(parts["val"]))
    for name, times in Counter(recipe.sound).items():
        pairs = _pictures(Path(name))
        empty = (np.zeros(pair.rgb.size[::-1], bool) for pair in pairs)
        samples = [
            sample_of(pair, Label(mask, mask)) for pair, mask in zip(pairs, empty, strict=True)
        ]
        sets.training.extend([SampleSet(name, samples)] * times)
    for name, times in Counter(recipe.unlabelled).items():
        taught = model_labelled(name, pairs := _pictures(Path(name)), recipe.teacher)
        log.info("%s: the teacher labels %d of %d pictures.", name, len(taught.samples), len(pairs))
        sets.training.extend([taught] * times if taught.samples else [])
    if recipe.simulated:
        log.info("Simulating %d frames.", recipe.simulated)
        sets.training.append(simulated_set(recipe.simulated))
        sets.validation.append(simulated_set(recipe.simulated // 25 + 3, 2 * FIRST_TRAINING_SEED))
    if not sets.validation:
        raise InspectError("Nothing to validate on. Give a folder with val/, or --simulated 1000.")
    if recipe.marks_of:
        for part in (sets.training, sets.validation):
            part[:] = with_marks(part, recipe.marks_of)
    return sets


def _pictures(folder: Path) -> list[Pair]:
    """The visible ones in rgb/, or in the folder itself."""
    paths = listed(folder / "rgb") or listed(folder)
    if not paths:
        raise InspectError(f"There are no pictures in {folder}, nor in rgb/ under it.")
    return [Pair(Frame(read_image(path)), name=path.stem) for path in paths]


def load_set(folder: Path) -> SampleSet:
    """One folder, whole."""
    problems: list[str] = []
    labelled = _read(folder, Recipe(), problems)
    if problems:
        raise InspectError(problems[0])
    return _set_of(str(folder), labelled, coarse=False, rig="")


def _in_brief(whole: SampleSet) -> SampleSet:
    """Of each large photograph only a square in the middle of its cracks, to validate quickly."""

    def square(sample: Sample) -> Sample:
        if sample.label.size < 2 * VALIDATED_PX**2 or sample.thermal is not None:
            return sample
        points = sample.on_crack if len(sample.on_crack) else [centre_of(size_of(sample.label))]
        x, y = np.maximum(points[len(points) // 2] - VALIDATED_PX // 2, 0).astype(int)
        window = np.s_[y : y + VALIDATED_PX, x : x + VALIDATED_PX]
        images = ("pixels", "label", "target", "trust")
        return replace(sample, **{name: getattr(sample, name)[window].copy() for name in images})

    return replace(whole, samples=[square(sample) for sample in whole.samples])


def _parts(folder: Path) -> dict[str, Path]:
    if (folder / "train").is_dir():
        return {part: folder / part for part in ("train", "val") if (folder / part).is_dir()}
    if holds_images(folder):
        return {"": folder}
    raise InspectError(
        f"{folder} has no labelled images. It needs LabelMe files, or rgb/ and mask/, or those "
        "under train/ and val/. For a bag, start with `crack-inspect run BAG --labelme`."
    )


def _read(folder: Path, recipe: Recipe, problems: list[str]) -> list[tuple[Pair, Label]]:
    files, labels, labelled = list_folder(folder), Labels(folder, recipe.label), []
    for pair in read_pairs(folder, files, problems.append):
        try:
            labelled.append((pair, labels.read(pair.name, pair.rgb.size)))
        except BadFrameError as error:
            problems.append(str(error))
    problems += [
        f"{path} has no label. Save one for it, with no shapes if it is sound, or remove it."
        for path in _unlabelled([each.rgb for each in files if each.rgb.suffix.lower() == ".json"])
    ]
    if recipe.label and labelled and not any(label.mask.any() for _, label in labelled):
        problems.append(
            f"No shape in {folder} is labelled {' or '.join(recipe.label)}. Check --label."
        )
    return labelled


def _unlabelled(labelme_files: list[Path]) -> list[Path]:
    """LabelMe saves nothing for a picture without shapes: it may be sound, or just not done."""
    stems = {path.stem for path in labelme_files}
    beside = listed(labelme_files[0].parent) if labelme_files else []
    if any(path.stem not in stems for path in beside):  # a file may name a picture unlike itself
        for path in labelme_files:
            with suppress(BadFrameError):  # named already
                stems.add(LabelMe(path).picture_path().stem)
    return [path for path in beside if path.stem not in stems]


def _set_of(name: str, labelled: list[tuple[Pair, Label]], coarse: bool, rig: str) -> SampleSet:
    pairs = aligned(name, [pair for pair, _ in labelled], rig)
    labels = [label for _, label in labelled]
    samples = [sample_of(pair, label, coarse) for pair, label in zip(pairs, labels, strict=True)]
    mostly_lines = (
        sum((label.rough & label.mask).sum() for label in labels)
        > sum(label.mask.sum() for label in labels) / 4
    )
    return SampleSet(name, samples, coarse or bool(mostly_lines))
