"""What can be shown without a GPU: real engines build, and the cache does its job."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.inference import engine_cache
from crack_inspect_ros.inference.engine_build import build_engine, half_precision, tensorrt
from crack_inspect_ros.inference.engine_cache import check_reference, checked_engine
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.onnx_backend import OnnxBackend
from crack_inspect_ros.inference.tiling import padded

MODEL, SIZE = load_model(), (640, 512)


@pytest.fixture(autouse=True)
def _needs_tensorrt():
    try:
        tensorrt()
    except InspectError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("size", [SIZE, (1920, 1088)])
def test_the_shipped_model_builds_a_real_engine(size):
    # It holds at least the weights, at two bytes each.
    assert len(build_engine(MODEL, size)) > 0.4 * len(MODEL.content)


def test_the_half_precision_graph_gives_the_reference():
    halved = replace(MODEL, content=half_precision(MODEL, SIZE))
    assert len(halved.content) < 0.55 * len(MODEL.content)
    check_reference(MODEL, SIZE, OnnxBackend(halved, 1).infer)


@pytest.fixture
def open_engine(monkeypatch, tmp_path):
    """Stands in for the GPU: a plan is right, wrong or unloadable as its bytes say."""
    right = padded(MODEL.reference()[1][..., None] * 255, SIZE)[..., 0] / 255

    def load(plan):
        if plan not in (b"right", b"wrong"):
            raise InspectError("cannot load")
        output = right if plan == b"right" else np.full_like(right, np.nan)
        return SimpleNamespace(infer=lambda _: output, close=lambda: None)

    def count_builds(gpu="A", plan=b"right", cache=tmp_path, model=MODEL):
        builds = []
        monkeypatch.setattr(engine_cache, "build_engine", lambda *_: builds.append(1) or plan)
        checked_engine(model, SIZE, gpu, cache, load)
        return len(builds)

    return count_builds


def test_an_engine_is_built_once_for_each_gpu_and_model(open_engine):
    other = replace(MODEL, content=b"other")
    assert [open_engine(), open_engine(), open_engine(gpu="B"), open_engine(model=other)] == [
        1,
        0,
        1,
        1,
    ]


@pytest.mark.parametrize("damage", [b"junk", b"wrong"])
def test_a_bad_cached_engine_is_rebuilt(open_engine, tmp_path, damage):
    open_engine()
    next(tmp_path.iterdir()).write_bytes(damage)
    assert [open_engine(), open_engine()] == [1, 0]


def test_an_engine_that_builds_wrong_is_neither_used_nor_kept(open_engine, tmp_path):
    with pytest.raises(InspectError, match="reference"):
        open_engine(plan=b"wrong")
    assert not list(tmp_path.iterdir())


def test_a_cache_that_cannot_be_written_still_works(open_engine, tmp_path):
    (tmp_path / "file").touch()
    assert open_engine(cache=tmp_path / "file" / "cache") == 1
