"""The shipped second looks, on each back end, and their terms of use."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.inference.engine_build import half_precision
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.onnx_backend import OnnxBackend
from crack_inspect_ros.inference.second_look import (
    CONTEXT_PX,
    SecondLook,
    second_look_model,
    windows_over,
)
from crack_inspect_ros.inference.terms import OWN_DATA, PAID_WORK, RESEARCH, terms_of
from crack_inspect_ros.inference.tiling import check_reference
from crack_inspect_ros.inference.windows import WINDOW_PX
from crack_inspect_ros.settings import SHIPPED_SECOND_LOOKS, Settings
from crack_inspect_ros.simulation.clutter import paint, pipe, plant, wet_streak, writing
from crack_inspect_ros.simulation.cracks import grow_crack
from crack_inspect_ros.simulation.noise import fractal_noise, photograph
from crack_inspect_ros.simulation.weathering import lay_weathered_crack
from crack_inspect_ros.survey.thinning import thin

SIZE = (300, 260)


@pytest.fixture(scope="module", params=SHIPPED_SECOND_LOOKS)
def second_look(request):
    with closing(SecondLook(load_model(request.param, "second look"), Settings())) as opened:
        yield opened


def scene(seed, lay=None, level=120):
    """A picture with a crack or a layer of clutter, and the points along that."""
    rng = np.random.default_rng(seed)
    wall = np.exp(0.1 * fractal_noise(rng, SIZE, 2, 60)).astype(np.float32)
    if lay:
        layer = lay(rng, SIZE)
        tint = layer.on_tint(np.ones((*wall.shape, 3), np.float32))
        light, cover = layer.on_light(wall)[..., None] * tint**2.2, layer.cover
    else:
        light, _, cover = lay_weathered_crack(rng, wall, grow_crack(rng, SIZE, (2, 12)))
    points, half_px, _ = thin((cover > 0.5).astype(np.uint8))
    return photograph(rng, light, level), points, half_px


@pytest.mark.parametrize("level", [120, 14])
def test_it_upholds_cracks(second_look, level):
    found = [second_look.judge(*scene(seed, level=level)) for seed in range(4)]
    assert (np.concatenate(found) > 0.5).mean() > 0.9


@pytest.mark.parametrize("lay", [wet_streak, paint, writing, pipe, plant])
def test_it_rejects_clutter(second_look, lay):
    found = [second_look.judge(*scene(seed, lay)) for seed in range(4)]
    assert (np.concatenate(found) < 0.5).mean() > 0.85


def test_the_depth_of_the_pixels_changes_nothing(second_look):
    pixels, *where = scene(0)
    expected = second_look.judge(pixels, *where)
    for same in (np.dstack([pixels] * 3), pixels.astype(np.uint16) * 16, pixels / np.float32(255)):
        assert second_look.judge(same, *where) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (257, 40)])
def test_any_picture_and_any_width_is_judged(second_look, size):
    corners = np.array([[-0.4, 0], np.subtract(size, 0.6)])
    found = second_look.judge(np.full((*size[::-1], 3), 9, np.uint8), corners, np.array([1, 99]))
    assert ((found >= 0) & (found <= 1)).all()


def test_every_back_end_gives_its_reference(second_look):
    model, size = second_look.model, (WINDOW_PX, WINDOW_PX)
    assert second_look.backend.precision != "fp32"
    check_reference(model, size, OnnxBackend(half_precision(model, size), 1).infer)
    for backend in ("onnxruntime", "torch"):
        with closing(SecondLook(model, Settings(backend=backend, precision="fp32"))) as other:
            check_reference(model, size, other.levels)


@given(
    arrays(float, st.tuples(st.integers(1, 60), st.just(2)), elements=st.floats(0, 1)),
    st.tuples(*[st.integers(1, 1500)] * 2),
)
def test_each_point_is_in_one_window_with_its_context(shares, size):
    size = np.array(size)
    points, seen = (shares * (size - 1)).astype(int), []
    for corner, held in windows_over(points, size):
        assert (np.maximum(points[held] - CONTEXT_PX, 0) >= corner).all()
        assert (np.minimum(points[held] + CONTEXT_PX, size - 1) < corner + WINDOW_PX).all()
        seen += held.tolist()
    assert sorted(seen) == list(range(len(points)))


@pytest.mark.parametrize(
    ("model", "name", "terms"),
    [("", "default", RESEARCH), ("open", "open", PAID_WORK), ("simulated", "open", PAID_WORK)],
)
def test_a_model_for_paid_work_never_gets_the_second_look_for_research(model, name, terms):
    chosen = second_look_model(Settings(model=model))
    assert chosen.path.stem == f"{name}-second-look"
    for each in (chosen, load_model(model)):
        assert {RESEARCH, PAID_WORK} & set(each.terms) == {terms}


@pytest.mark.parametrize(
    ("origin", "terms"),
    [
        ({"recipe": {"data": ["site"]}, "start": {"recipe": {"data": ["a/deepcrack"]}}}, RESEARCH),
        ({"recipe": {"coarse": ["site"]}, "start": {"recipe": {"data": []}}}, OWN_DATA),
        ({"recipe": {"data": []}}, PAID_WORK),
    ],
)
def test_the_terms_of_an_earlier_releases_model_follow_from_its_origin(origin, terms):
    assert terms_of({"origin": origin}) == [terms]


def test_one_kind_of_model_in_place_of_the_other_is_named():
    with pytest.raises(InspectError, match="Give it as --second-look"):
        load_model("open-second-look")
    with pytest.raises(InspectError, match="Give it as --model"):
        second_look_model(Settings(second_look="open"))
