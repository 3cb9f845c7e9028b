from dataclasses import replace

import cv2
import numpy as np
import pytest

from crack_inspect_ros.ahead import opencv_on_one_thread
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import translation
from crack_inspect_ros.learning.metrics import count, distance_to
from crack_inspect_ros.overlay import draw_overlay
from crack_inspect_ros.pipeline import Pipeline
from crack_inspect_ros.registration.rig import Rig
from crack_inspect_ros.registration.rig_file import save_rig
from crack_inspect_ros.settings import Settings


@pytest.fixture
def pair(flight):
    return Pair(flight.rgb(1), flight.thermal(1))


@pytest.fixture
def truth(flight):
    return flight.mask(1) > 0


def with_rig(homography, tmp_path, **settings):
    save_rig(Rig(homography, (640, 512), (320, 256)), tmp_path / "rig.yaml")
    return Pipeline(Settings(rig=str(tmp_path / "rig.yaml"), **settings))


def test_it_finds_the_cracks_of_a_dark_pair(pair, truth):
    result = Pipeline().process(pair)
    assert result.cameras == ["rgb", "thermal"]
    assert count(result.mask > 0, truth).centreline_f1 > 0.9


def test_it_finds_them_without_thermal(pair, truth):
    result = Pipeline().process(Pair(pair.rgb))
    assert (result.cameras, result.registration) == (["rgb"], None)
    assert count(result.mask > 0, truth).centreline_f1 > 0.85


def test_with_a_rig_a_black_frame_gets_its_mask_from_thermal(flight, pair, truth, tmp_path):
    black = replace(pair.rgb, pixels=0 * pair.rgb.pixels)
    result = with_rig(flight.rgb_from_thermal(1, 1), tmp_path).process(replace(pair, rgb=black))
    assert (result.cameras, result.registration.status.value) == (["thermal"], "held")
    assert count(result.mask > 0, truth).centreline_f1 > 0.6


def test_black_hot_thermal_gives_the_same_cracks(pair):
    inverted = replace(pair, thermal=replace(pair.thermal, pixels=~pair.thermal.pixels))
    first, second = (Pipeline().process(each).mask > 0 for each in (pair, inverted))
    assert count(first, second).centreline_f1 > 0.95


def test_a_blind_pair_is_unusable_not_sound():
    noise = np.random.default_rng(0).integers(0, 256, (512, 640), np.uint8)
    result = Pipeline().process(Pair(Frame(noise), Frame(np.zeros((256, 320), np.uint16))))
    assert result.cameras == []
    assert not result.mask.any()


def test_thermal_that_cannot_be_aligned_changes_nothing(flight, pair):
    stranger = Frame(
        cv2.rotate(flight.thermal(9).pixels, cv2.ROTATE_90_CLOCKWISE), pair.rgb.stamp_ns
    )
    result = Pipeline().process(replace(pair, thermal=stranger))
    assert result.registration.status.value == "uncalibrated"
    assert np.array_equal(result.mask, Pipeline().process(Pair(pair.rgb)).mask)


@pytest.mark.parametrize("off_px", [15, 40])
def test_even_a_wrong_rig_draws_no_ghost(flight, pair, truth, tmp_path, off_px):
    wrong = translation(np.array([off_px, off_px])) @ flight.rgb_from_thermal(1, 1)
    result = with_rig(wrong, tmp_path, registration_method="fixed").process(pair)
    assert result.cameras == ["rgb", "thermal"]
    assert (distance_to(truth)[result.mask > 0] > 6).mean() < 0.05


@pytest.mark.parametrize("sequence", [True, False])
@pytest.mark.parametrize("size", [(1, 1), (7, 3), (33, 40), (1500, 9), (40, 700)])
def test_any_size_of_either_camera_gives_a_full_size_mask(flight, size, sequence):
    pipeline = Pipeline(sequence=sequence)
    rgb, thermal = flight.rgb(0), flight.thermal(0)
    odd_rgb, odd_thermal = (
        replace(each, pixels=cv2.resize(each.pixels, size)) for each in (rgb, thermal)
    )
    for each in (
        Pair(odd_rgb, thermal),
        Pair(odd_rgb, thermal),
        Pair(rgb, odd_thermal),
        Pair(odd_rgb, odd_thermal),
    ):
        result = pipeline.process(each)
        assert draw_overlay(each.rgb, result.fused, result.mask, 1).shape == each.rgb.pixels.shape
        assert np.isfinite(result.registration.rgb_from_thermal).all()


def test_running_ahead_gives_the_same_masks_in_order(flight):
    pairs, one_by_one = [pair for pair, _, _ in flight.pairs(8)], Pipeline()
    with opencv_on_one_thread():
        expected = [one_by_one.process(pair).mask for pair in pairs]
    assert np.array_equal([result.mask for result in Pipeline().run(pairs)], expected)
