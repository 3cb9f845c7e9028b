import logging
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.fusion.warp import Warp
from crack_inspect_ros.inference import choice
from crack_inspect_ros.inference.backend import as_levels
from crack_inspect_ros.inference.choice import open_backend
from crack_inspect_ros.inference.engine_build import tensorrt
from crack_inspect_ros.inference.model import SHIPPED, load_model
from crack_inspect_ros.inference.segmenter import Segmenter
from crack_inspect_ros.inference.tiling import check_reference, crack_mask, probabilities
from crack_inspect_ros.learning.metrics import count
from crack_inspect_ros.settings import Settings

MODEL = load_model()


def segment(backend, fused, threshold):
    return crack_mask(probabilities(backend, fused), threshold)


def no_tensorrt():
    try:
        from crack_inspect_ros.inference.engine_run import gpu_name

        gpu_name()
        tensorrt()
    except (ImportError, InspectError) as error:
        return str(error)


@pytest.fixture(scope="module")
def fused(flight):
    warp = Warp(flight.rgb_from_thermal(1, 1), (640, 512))
    return MODEL.fusion.fuse(flight.rgb(1).grey, flight.thermal(1).grey, warp)


@pytest.fixture(
    scope="module",
    params=["onnxruntime fastest", "onnxruntime fp32", "torch fastest", "tensorrt fastest"],
)
def backend(request, tmp_path_factory):
    name, precision = request.param.split()
    if name == "tensorrt" and no_tensorrt():
        pytest.skip(no_tensorrt())
    settings = Settings(
        backend=name, precision=precision, engine_cache=str(tmp_path_factory.mktemp("engines"))
    )
    with closing(open_backend(MODEL, settings)) as opened:
        yield opened


@pytest.mark.parametrize("size", [(640, 512), (1920, 1088)])
def test_each_reproduces_the_stored_reference(backend, size):
    check_reference(MODEL, size, backend.infer)
    with pytest.raises(InspectError, match="off the model's stored reference"):
        check_reference(MODEL, size, lambda image: 0 * backend.infer(image))


def test_all_agree(backend, fused):
    expected = open_backend(MODEL, Settings(backend="onnxruntime", precision="fp32")).infer(fused)
    found = backend.infer(fused)
    assert (
        np.abs(found - expected.astype(int)).max()
        <= {"fp32": 1, "fp16": 25, "int8": 100}[backend.precision]
    )
    assert (
        count(*(crack_mask(each, MODEL.threshold) > 0 for each in (found, expected))).crack_iou
        > 0.97
    )


def test_an_int8_twin_is_used_only_with_its_own_model(tmp_path):
    def precision():
        return open_backend(
            load_model(tmp_path / "m.onnx"), Settings(backend="onnxruntime")
        ).precision

    (tmp_path / "m.onnx").write_bytes(MODEL.content)
    assert precision() == "fp32"
    own, other = (load_model(name).int8_path.read_bytes() for name in ("default", "simulated"))
    for content, expected in ((other, "fp32"), (own[:9999], "fp32"), (own, "int8")):
        (tmp_path / "m.int8.onnx").write_bytes(content)
        assert precision() == expected
    with pytest.raises(InspectError, match="Name the model itself"):
        load_model(tmp_path / "m.int8.onnx")


@pytest.mark.parametrize("shape", [(1, 1), (33, 97), (512, 640), (700, 1500)])
def test_a_mask_has_the_frames_size(backend, fused, shape):
    mask = segment(backend, np.tile(fused, (2, 3, 1))[: shape[0], : shape[1]], 0.5)
    assert (mask.shape, mask.dtype) == (shape, np.uint8)
    assert set(np.unique(mask)) <= {0, 255}


@pytest.mark.parametrize("sizes", [(), ((640, 512),), ((640, 512), (1920, 1088))])
@pytest.mark.parametrize("shape", [(513, 641), (300, 2900), (1281, 1280)])
def test_tiles_are_put_back_exactly(sizes, shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 2), np.uint8)
    backend = SimpleNamespace(sizes=sizes, precision="fp32", infer=lambda tile: tile[..., 0])
    assert np.array_equal(segment(backend, image, 0.5) > 0, image[..., 0] > 128)


def test_the_smallest_engines_tiles_find_the_same_cracks(fused):
    backend = open_backend(MODEL, Settings(backend="onnxruntime"))
    large = np.pad(fused, ((0, 512), (0, 640), (0, 0)), "reflect")
    whole = segment(backend, large, 0.5)
    backend.sizes = ((640, 512),)
    counts = count(segment(backend, large, 0.5) > 0, whole > 0)
    assert counts.both > 0.98 * counts.labelled
    assert counts.crack_iou > 0.9


def test_a_720p_frame_runs_whole_rather_than_in_small_tiles():
    shapes = []
    backend = SimpleNamespace(
        sizes=((640, 512), (1920, 1088)),
        infer=lambda tile: shapes.append(tile.shape) or tile[..., 0],
    )
    segment(backend, np.zeros((720, 1280, 2), np.uint8), 0.5)
    assert shapes == [(1088, 1920, 2)]


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="there is a GPU")
def test_a_named_back_end_never_falls_back_and_auto_says_why(caplog, monkeypatch):
    # Importing launch stops loggers from propagating to pytest's handler.
    monkeypatch.setattr(choice.log, "handlers", [caplog.handler])
    with pytest.raises(InspectError, match="tensorrt cannot run"):
        open_backend(MODEL, Settings(backend="tensorrt"))
    with caplog.at_level(logging.INFO, "crack_inspect_ros"):
        assert open_backend(MODEL, Settings()).name == "onnxruntime"
    assert "Back end: onnxruntime, the fastest that works, in INT8." in caplog.text


def test_a_refusal_is_logged_before_the_next_back_end_can_abort(caplog, monkeypatch):
    def refuse_then_abort(name, *_):
        raise InspectError("it is too old") if name == "tensorrt" else SystemExit

    monkeypatch.setattr(choice.log, "handlers", [caplog.handler])
    monkeypatch.setattr(choice, "_open", refuse_then_abort)
    with caplog.at_level(logging.INFO, "crack_inspect_ros"), pytest.raises(SystemExit):
        open_backend(MODEL, Settings())
    assert "tensorrt cannot run: it is too old." in caplog.text


def test_a_back_end_that_was_closed_is_never_used_again(fused, monkeypatch):
    segmenter, calls = Segmenter(MODEL, Settings(backend="onnxruntime")), []
    segmenter.backend.infer = lambda _: calls.append("infer") or 1 / 0
    segmenter.backend.close = lambda: calls.append("close")
    with monkeypatch.context() as patched:
        patched.setattr("crack_inspect_ros.inference.runner.open_backend", lambda *_: 1 / 0)
        for one_core in (False, True, False):
            with pytest.raises(InspectError, match="even after a restart"):
                segmenter.mask(fused, one_core)
    assert segmenter.mask(fused).any()
    assert calls == ["infer", "close"]


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli.run", "torch"),
        ("cli.run", "rclpy"),
        ("cli.run", "onnxruntime"),
        ("cli.__main__", "numpy"),
    ],
)
def test_nothing_is_imported_before_it_is_needed(module, unwanted):
    probe = f"import sys, crack_inspect_ros.{module}; print({unwanted!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "False\n"


@pytest.mark.parametrize(
    ("keep", "cause"), [(100_000, "cut short"), (0, "does not say what input")]
)
def test_a_damaged_model_is_named(tmp_path, keep, cause):
    (tmp_path / "bad.onnx").write_bytes(SHIPPED["default"].read_bytes()[:keep])
    with pytest.raises(InspectError, match=rf"bad\.onnx.*{cause}"):
        load_model(tmp_path / "bad.onnx")


def test_the_shipped_files_are_small():
    sizes = {path.name: path.stat().st_size for path in SHIPPED["default"].parent.iterdir()}
    for name, size in sizes.items():
        assert size <= (25_000_000 if "second-look" in name else 5_000_000)
    assert sum(sizes.values()) <= 80_000_000


@pytest.mark.parametrize(
    "fault", [lambda _: 1 / 0, lambda image: as_levels(np.full(image.shape[:2], np.nan))]
)
def test_a_back_end_that_fails_is_restarted_and_one_that_keeps_failing_is_named(
    fused, fault, monkeypatch
):
    segmenter = Segmenter(MODEL, Settings(backend="onnxruntime", precision="fp32"))
    expected = segmenter.mask(fused)
    segmenter.backend.infer = fault
    assert np.array_equal(segmenter.mask(fused), expected)
    with monkeypatch.context() as patched:
        patched.setattr(type(segmenter.backend), "infer", staticmethod(fault))
        with pytest.raises(InspectError, match="fails even after a restart"):
            segmenter.mask(fused)
    assert np.array_equal(segmenter.mask(fused), expected)
    assert segmenter.restarts == 2
