"""One frame, part by part."""

import json
import warnings

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.visibility import Cause
from crack_inspect_ros.pipeline import Pipeline
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.scenario import Scenario
from crack_inspect_ros.survey.surveyor import Surveyor
from crack_inspect_ros.visibility.assessor import Assessor

Y, X = np.mgrid[:512, :640]
rng = np.random.default_rng(0)


def noisy(levels, deviation=1.2):
    return (levels + rng.normal(0, deviation, levels.shape)).round().clip(0, 255).astype(np.uint8)


def jpeg(pixels, quality=95):
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def decoded(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR)


@pytest.fixture(scope="module")
def result_of():
    pipeline = Pipeline(sequence=False)
    return lambda pixels: pipeline.process(Pair(Frame(pixels)))


@pytest.fixture(scope="module")
def photograph(wall_with):
    return wall_with([((10, 200), (630, 260), 4)], zigzag_px=3).pictures([0])[0]


SPOILT_FROM_320 = {
    "glare": (Cause.GLARE, lambda each: np.full_like(each, 255)),
    "noisy glare": (Cause.GLARE, lambda each: noisy(np.full(each.shape, 254.0))),
    "grey fill": (Cause.BLANK, lambda each: np.full_like(each, 128)),
    "dark fill": (Cause.BLANK, lambda each: np.full_like(each, 60)),
    "shadow": (Cause.TOO_DARK, lambda each: noisy(each / 60)),
    "defocus": (Cause.BLURRED, lambda each: noisy(cv2.GaussianBlur(each, (0, 0), 6))),
    "a smear": (Cause.BLURRED, lambda each: noisy(cv2.GaussianBlur(each, (0, 0), 25))),
}


@pytest.mark.parametrize("name", SPOILT_FROM_320)
def test_only_the_part_that_was_seen_counts_and_its_edge_is_no_crack(photograph, result_of, name):
    cause, spoil = SPOILT_FROM_320[name]
    result = result_of(np.where(X < 320, photograph, spoil(photograph)))
    shares = result.pair.visibility.shares
    assert shares == pytest.approx({Cause.SEEN: 0.5, cause: 0.5}, abs=0.08)
    assert not result.mask[:, 360:].any()
    surveyor = Surveyor(sequence=False)
    surveyor.add(result.pair, None, result.mask)
    (crack,) = surveyor.cracks()
    assert (surveyor.view().coverage, crack.cut_off) == ("partly inspected", True)
    assert crack.px.width_mean == pytest.approx(4, abs=0.3)
    assert crack.px.total_length < 380


def test_a_torn_jpeg_and_a_green_frame_are_named_everywhere(photograph, run, folder_of):
    green = np.where((Y < 150)[..., None], photograph[..., None], np.uint8([0, 135, 0]))
    source, whole = folder_of(green), jpeg(photograph)
    (source / "rgb/torn.jpg").write_bytes(whole[: len(whole) // 3] + b"\xff\xd9")
    printed, rows, out = run(source)
    assert not rows
    assert (
        "Frames inspected: 0 of 2, and 2 in part. NOT INSPECTED: of the frames' area, 7" in printed
    )
    assert "% blank" in (out / "report.html").read_text()
    for line in map(json.loads, (out / "frames.jsonl").read_text().splitlines()):
        assert (line["seen"], line["unseen"]["blank"]) == pytest.approx((0.3, 0.7), abs=0.06)
        blue, _, red = cv2.split(cv2.imread(str(out / f"overlays/{line['name']}.jpg")).astype(int))
        assert (blue - red)[300:].mean() > 15 > abs((blue - red)[50:120].mean())


@pytest.mark.parametrize("level", [0, 8, 40])
def test_burnt_in_text_on_a_capped_lens_is_no_signal(result_of, level):
    picture = noisy(np.full((512, 640), level), 1.2 * bool(level))
    for row in (30, 70, 490):
        cv2.putText(picture, "12:00:05 ALT 3.2m SAT 11", (12, row), 0, 0.8, (255,), 2)
    result = result_of(decoded(jpeg(picture)))
    assert (result.cameras, result.mask.any(), result.pair.visibility.seen_share) == ([], False, 0)


def test_a_small_patch_of_lamp_light_is_inspected(photograph, result_of):
    lit = noisy(photograph * np.exp(-((np.hypot(X - 320, Y - 230) / 130) ** 4)), 0.6)
    result = result_of(lit)
    assert 0.1 < result.pair.visibility.seen_share < 0.3
    assert result.mask[:, 260:380].any(0).all()


def test_black_bars_and_lens_corners_leave_the_rest_inspected(photograph, result_of):
    corners = cv2.GaussianBlur(np.float32(np.hypot(X - 320, Y - 256) < 350), (0, 0), 5)
    for picture in (np.pad(photograph, ((0, 0), (140, 140))), noisy(photograph * corners)):
        surveyor, result = Surveyor(sequence=False), result_of(picture)
        surveyor.add(result.pair, None, result.mask)
        (crack,) = surveyor.cracks()
        assert crack.px.width_mean == pytest.approx(4, abs=0.3)
        assert result.pair.visibility.seen_share * picture.size > 0.88 * photograph.size
        assert not result.mask[:150].any()


@pytest.mark.parametrize("blur_px", [0.8, 5])
def test_a_very_wide_black_crack_is_never_taken_out(wall_with, result_of, blur_px):
    wall = wall_with([((0, 230), (640, 280), 50)], blur_px=blur_px, zigzag_px=4)
    visibility = result_of(noisy(150 * np.maximum(wall.light - 0.22, 0) ** 0.6)).pair.visibility
    assert np.array_equal(visibility.cleared(wall.mask)[:, 40:-40], wall.mask[:, 40:-40])


@pytest.mark.parametrize("kind", ["map cracking", "sand", "tiled"])
def test_a_fine_even_texture_is_a_surface(photograph, result_of, kind):
    y, x = np.mgrid[:1024, :1280]
    light = {
        "map cracking": lambda: (
            1 - 0.8 * np.float32(((x + 3 * np.sin(y / 9)) % 45 < 3) | (y % 45 < 3))
        ),
        "sand": lambda: 1 + cv2.GaussianBlur(rng.normal(0, 1, x.shape), (0, 0), 1.5),
        "tiled": lambda: np.tile(photograph[:64, :64] / 120, (24, 30)) ** 2.2,
    }[kind]()
    result = result_of(noisy(150 * cv2.GaussianBlur(light.clip(0), (0, 0), 0.7) ** (1 / 2.2)))
    assert (result.cameras, result.pair.visibility.seen_share) == (["rgb"], 1)


def test_a_smooth_sharp_wall_is_not_blurred(result_of):
    straight = np.abs(X - 320 - 0.03 * Y) < 1.5
    stain = np.exp(-(((X - 420) / 9) ** 2))
    hairlines = np.isin(X, (150, 240, 300))
    for light in (1 - 0.85 * straight, (1 - 0.8 * stain) * (1 - 0.2 * hairlines)):
        picture = noisy(200 * cv2.GaussianBlur(light, (0, 0), 0.7) ** (1 / 2.2), 0.7)
        visibility = result_of(picture).pair.visibility
        assert (visibility.seen_share, visibility.quality.blur_px < 2) == (1, True)


def test_the_noise_of_a_jpeg_does_not_pass_for_focus(wall_with, result_of):
    light = wall_with([((10, 200), (630, 260), 2)], blur_px=7).light
    picture = decoded(jpeg(noisy(150 * light ** (0.4 / 2.2), 1.6)))
    assert result_of(picture).pair.visibility.shares == {Cause.BLURRED: 1}


@pytest.mark.parametrize("level", [1, 2, 3])
def test_thermal_keeps_its_marks_where_the_lamp_fades(level):
    flight = Flight(Scenario(seed=7, grey_level=level))
    pair = Pair(flight.rgb(1), flight.thermal(1), rgb_from_thermal=flight.rgb_from_thermal(1, 1))
    result = Pipeline(sequence=False).process(pair)
    assert result.pair.visibility.seen_share < 0.9
    assert (result.cameras[-1], result.pair.visibility.hidden.any()) == ("thermal", False)


@given(
    st.sampled_from([(2, 2), (3, 700), (33, 35), (47, 900), (900, 40), (131, 129), (240, 321)]),
    st.sampled_from([("u1", 1), ("u2", 257), ("i2", -50), ("f4", 1 / 255), ("f8", 1e4)]),
    st.lists(
        st.tuples(st.floats(0, 1), st.floats(0, 1), st.sampled_from([0, 3, 128, 255])), max_size=3
    ),
)
def test_any_frames_are_judged_without_a_warning(photograph, shape, kind, patches):
    assessor, (dtype, gain) = Assessor(Settings()), kind
    for shift in (0, 30, 60):
        levels = cv2.resize(np.roll(photograph, shift, 1), shape[::-1])
        for down, across, level in patches:
            levels[round(down * shape[0]) :, : round(across * shape[1])] = level
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            frame = Frame((levels * float(gain)).astype(dtype))
            visibility = assessor.assess(Pair(frame), None).visibility
        assert sum(visibility.shares.values()) == pytest.approx(1)
        assert not visibility.seen_share or 1 < visibility.quality.narrowest_px < 12


def test_glare_does_not_raise_the_noise_that_is_assumed_beside_it(result_of):
    grain = cv2.GaussianBlur(np.random.default_rng(1).normal(0, 9, X.shape), (0, 0), 1.2)
    plain = np.rint(110 + grain).astype(np.uint8)
    alone, beside = (
        result_of(each).pair.visibility.quality for each in (plain, np.where(X < 170, plain, 255))
    )
    assert beside.blur_px == pytest.approx(alone.blur_px, abs=0.3)
