import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import distance_px
from crack_inspect_ros.frames.labelme import write_labelme
from crack_inspect_ros.frames.labels import Label
from crack_inspect_ros.learning.recipe import Recipe
from crack_inspect_ros.learning.samples import SampleSet, sample_of, tighten
from crack_inspect_ros.learning.sets import load_set, load_sets
from crack_inspect_ros.learning.split import split
from crack_inspect_ros.simulation.noise import photograph
from crack_inspect_ros.simulation.scenario import Scenario
from crack_inspect_ros.simulation.surface import Surface

SIDE = 256


@pytest.fixture(scope="module")
def wall():
    return Surface(np.random.default_rng(5), (31 * SIDE, SIDE), Scenario()).albedo


def split_views(wall, lefts, names=None):
    """The left edges of each part's dark views of the wall."""
    rng, blank = np.random.default_rng(0), np.zeros((SIDE, SIDE), bool)
    left_of = dict(zip(names or [f"{i}" for i in range(len(lefts))], lefts, strict=True))
    samples = [
        sample_of(
            Pair(Frame(photograph(rng, np.dstack([wall[:, x : x + SIDE]] * 3), 25)), name=name),
            Label(blank, blank),
        )
        for name, x in left_of.items()
    ]
    return [
        [left_of[each.name] for each in part.samples]
        for part in split(SampleSet("", samples)).values()
    ]


def test_unrelated_pictures_split_7_2_1_within_each_series(wall):
    names = [f"dark_{i}" for i in range(20)] + [f"lit_{i}" for i in range(10)]
    train, val, test = split_views(wall, range(0, 30 * SIDE, SIDE), names)
    assert len(train) == 21
    assert [[x // SIDE for x in part] for part in (val, test)] == [
        [14, 15, 16, 17, 27, 28],
        [18, 19, 29],
    ]


@pytest.mark.parametrize("back", [0, 15])
def test_no_surface_is_in_two_parts_even_if_the_camera_comes_back(wall, back, caplog):
    lefts = [96 * i for i in range(60 - back)] + [96 * i + 40 for i in range(back)]
    train, val, test = split_views(wall, lefts)
    assert min(len(train) / 20, len(val) / 6, len(test) / 6) >= 1
    for first, second in ((train, val), (train, test), (val, test)):
        assert np.abs(np.subtract.outer(first, second)).min() > 0.75 * SIDE


def test_a_camera_that_hovers_still_trains_and_is_told_that_its_scores_flatter(wall, monkeypatch):
    warnings = []
    monkeypatch.setattr(
        "crack_inspect_ros.learning.split.log.warning", lambda *words: warnings.append(words)
    )
    assert [len(part) for part in split_views(wall, range(10))] == [4, 1, 1]
    assert warnings[0][1] > 90


def test_with_no_val_anywhere_train_is_split(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "train", ignore=shutil.ignore_patterns("thermal"))
    sets = load_sets(Recipe(data=(str(tmp_path),), simulated=0))
    assert [sample.name for each in sets.validation for sample in each.samples] == ["000002"]


def test_unaligned_pairs_are_registered(folder, flight):
    for index, sample in enumerate(load_set(folder).samples):
        truth = flight.rgb_from_thermal(index / 15, index / 15)
        assert distance_px(sample.rgb_from_thermal, truth, (320, 256)) < 3


def test_a_thermal_image_that_cannot_be_placed_is_left_out(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "set", ignore=shutil.ignore_patterns("*[123].png"))
    cv2.imwrite(str(tmp_path / "set/thermal/000000.png"), np.zeros((60, 80), np.uint16))
    assert load_set(tmp_path / "set").samples[0].thermal is None


def test_every_bad_or_missing_label_is_named_at_once(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "masks")
    (tmp_path / "masks/mask/000000.png").unlink()
    cv2.imwrite(str(tmp_path / "masks/mask/000001.png"), np.zeros((9, 9), np.uint8))
    (tmp_path / "masks/rgb/000002.png").write_bytes(b"")
    (drawn := tmp_path / "drawn").mkdir()
    for name in "ab":
        write_labelme(drawn / f"{name}.json", *[np.zeros((40, 40), np.uint8)] * 2)
    (drawn / "b.json").unlink()
    recipe = Recipe(data=(str(tmp_path / "masks"), str(drawn)))
    with pytest.raises(
        InspectError,
        match=r"(?s)000000 has no label.*000001.png is 9×9.*000002.png.*b.jpg has no label",
    ):
        load_sets(recipe)
    with pytest.raises(InspectError, match="is labelled Riss"):
        load_sets(replace(recipe, label=("Riss",)))


def test_a_wide_label_is_tightened_to_its_crack():
    grey, label = np.full((64, 64), 100, np.float32), np.zeros((64, 64), bool)
    grey[30:33], label[20:44] = 40, True
    target, trust = tighten(grey, label)
    assert target[30:33].all()
    assert not target[:28].any()
    assert (trust[~label] == 1).all()
    assert (trust[label & ~target] < 0.2).all()
