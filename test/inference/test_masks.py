import cv2
import numpy as np
import pytest

from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.inference.backend import as_levels
from crack_inspect_ros.inference.masks import add_coarse, followed
from crack_inspect_ros.pipeline import Pipeline
from crack_inspect_ros.simulation.cracks import opened, wander
from crack_inspect_ros.simulation.noise import fractal_noise, photograph
from crack_inspect_ros.simulation.weathering import lay_weathered_crack


def test_a_faint_line_counts_only_where_it_carries_on_from_a_mark():
    strength = np.interp(
        np.arange(200), (0, 50, 60, 120, 130, 150, 160), (0.9, 0.9, 0.25, 0.25, 0.9, 0.9, 0.25)
    )
    across = np.exp(-((np.arange(100)[:, None] - (20, 70)) ** 2) / 6)
    levels = as_levels((across[:, :1] * strength + across[:, 1:] * 0.25).astype(np.float32))
    mask = followed(levels, 0.4) > 0
    assert mask[20, 65:115].all()
    assert mask[20, 165:].all()
    assert not mask[50:].any()
    assert np.array_equal(mask[:, :45], levels[:, :45] > 102)  # the mark itself is no wider


def test_only_what_is_wide_or_was_missed_is_taken_from_the_coarse_scale():
    coarse, mask = np.ones((100, 100), np.uint8), np.zeros((400, 400), np.uint8)
    coarse[10:13] = coarse[30:33] = coarse[50:65] = coarse[80:83, 40:60] = 255
    mask[45:47] = 255
    add_coarse(mask, coarse, 0.5)
    expected = [45, 46, *range(121, 131), *range(200, 260)]
    assert np.flatnonzero(mask[:, 200]).tolist() == expected


@pytest.mark.parametrize("seed", [0, 1])
def test_a_crack_of_60_px_in_a_large_photograph_is_marked_whole(seed):
    rng = np.random.default_rng(seed)
    wall = np.exp(0.15 * fractal_noise(rng, (450, 300), 1, 60)).astype(np.float32)
    line = opened(rng, wander(rng, np.array([20.0, 150]), 0, 480, 1), 15)
    light, _, label = (
        cv2.resize(each, None, fx=4, fy=4) for each in lay_weathered_crack(rng, wall, [line])
    )
    mask = Pipeline(sequence=False).process(Pair(Frame(photograph(rng, light, 120)))).mask
    assert (mask[label > 0.5] > 0).mean() > 0.85
