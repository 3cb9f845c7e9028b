"""What can be shown without a GPU: real engines build, and the cache does its job."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from crack_inspect_ros.errors import GpuError, InspectError
from crack_inspect_ros.inference import engine_build, engine_cache
from crack_inspect_ros.inference.engine_build import build_engine, half_precision, tensorrt
from crack_inspect_ros.inference.engine_cache import check_reference, checked_engine
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.onnx_backend import OnnxBackend
from crack_inspect_ros.inference.tiling import padded

MODEL, SIZE = load_model(), (640, 512)


@pytest.fixture
def _needs_tensorrt():
    try:
        tensorrt()
    except InspectError as error:
        pytest.skip(str(error))


@pytest.mark.usefixtures("_needs_tensorrt")
@pytest.mark.parametrize("name", ["default", "default-second-look"])
def test_the_shipped_models_build_real_engines(name):
    model = load_model(name, role=None)
    for size in model.gpu_sizes:  # each holds at least the weights, at two bytes each
        assert len(build_engine(model, size)) > 0.4 * len(model.content)


def test_the_half_precision_graph_gives_the_reference():
    halved = half_precision(MODEL, SIZE)
    assert len(halved) < 0.55 * len(MODEL.content)
    check_reference(MODEL, SIZE, OnnxBackend(halved, 1).infer)


def test_nan_is_made_level_0_before_it_is_cast():
    graph = onnx.load_from_string(half_precision(MODEL, SIZE)).graph
    assert [node.op_type for node in graph.node[-3:]] == ["Greater", "Where", "Cast"]
    broken = onnx.load_from_string(MODEL.content)
    bias = next(
        each
        for each in broken.graph.initializer
        if len(each.dims) == 1 and each.data_type == 1 and each.dims[0] > 4
    )
    bias.CopyFrom(onnx.numpy_helper.from_array(np.full(bias.dims, np.nan, "f4"), bias.name))
    halved = half_precision(replace(MODEL, content=broken.SerializeToString()), SIZE)
    assert not OnnxBackend(halved, 1).infer(padded(MODEL.reference()[0], SIZE)).any()


def test_a_tensorrt_that_cannot_start_cuda_is_named(monkeypatch):
    def fail(_):
        raise TypeError("pybind11::init(): factory function returned nullptr")

    monkeypatch.setattr(engine_build, "tensorrt", lambda: (SimpleNamespace(Builder=fail), None))
    with pytest.raises(InspectError, match="tensorrt-cu12 or tensorrt-cu13"):
        build_engine(MODEL, SIZE)


@pytest.fixture
def open_engine(monkeypatch, tmp_path, _needs_tensorrt):
    """Stands in for the GPU: a plan is right, wrong or unloadable as its bytes say."""
    right = padded(MODEL.reference()[1][..., None] * 254 + 1, SIZE)[..., 0]

    def load(plan):
        if plan not in (b"right", b"wrong"):
            raise InspectError("cannot load")
        output = right if plan == b"right" else np.zeros_like(right)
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


def test_a_gpu_without_memory_is_named_and_nothing_is_rebuilt(open_engine, monkeypatch, tmp_path):
    engine_run = pytest.importorskip("crack_inspect_ros.inference.engine_run")
    open_engine()
    runtime = SimpleNamespace(deserialize_cuda_engine=lambda _: None)
    monkeypatch.setattr(
        engine_run, "tensorrt", lambda: (SimpleNamespace(Runtime=lambda _: runtime), None)
    )
    monkeypatch.setattr(engine_run, "cuda", PretendCuda(engine_run.cuda))  # it has one byte free
    monkeypatch.setattr(engine_cache, "build_engine", lambda *_: pytest.fail("It was rebuilt."))
    with pytest.raises(GpuError, match="out of memory"):
        checked_engine(MODEL, SIZE, "A", tmp_path, engine_run.Engine)


def test_an_engine_that_builds_wrong_is_neither_used_nor_kept(open_engine, tmp_path):
    with pytest.raises(InspectError, match="reference"):
        open_engine(plan=b"wrong")
    assert not list(tmp_path.iterdir())


def test_a_cache_that_cannot_be_written_still_works(open_engine, tmp_path):
    (tmp_path / "file").touch()
    assert open_engine(cache=tmp_path / "file" / "cache") == 1


class PretendCuda:
    """CUDA's calls on host memory. It checks their order and their names, and nothing of a GPU."""

    def __init__(self, real):
        self.real, self.memory, self.recording = real, {}, None

    def __getattr__(self, name):
        found = getattr(self.real, name)
        if isinstance(found, type):
            return found
        return lambda *arguments: (
            0,
            getattr(type(self), f"_{name}", lambda *_: 1)(self, *arguments),
        )

    def later(self, work):
        work() if self.recording is None else self.recording.append(work)
        return True

    def _cudaMalloc(self, count):
        block = np.zeros(count, np.uint8)
        self.memory[block.ctypes.data] = block
        return block.ctypes.data

    def _cudaFree(self, address):
        del self.memory[address]

    _cudaMallocHost, _cudaFreeHost = _cudaMalloc, _cudaFree

    def _cudaMemcpyAsync(self, target, source, count, *_):
        self.later(lambda: np.copyto(self.memory[target][:count], self.memory[source]))

    def _cudaStreamBeginCapture(self, *_):
        self.recording = []

    def _cudaStreamEndCapture(self, _):
        graph, self.recording = self.recording, None
        return graph

    def _cudaGraphInstantiate(self, graph, _):
        return graph

    def _cudaGraphLaunch(self, graph, _):
        for work in graph:
            work()


@pytest.mark.usefixtures("_needs_tensorrt")
def test_the_captured_graph_copies_in_runs_and_copies_out(monkeypatch):
    engine_run = pytest.importorskip("crack_inspect_ros.inference.engine_run")
    cuda, addresses = PretendCuda(engine_run.cuda), {}

    def execute():
        cuda.memory[addresses["probability"]][:] = cuda.memory[addresses["fused"]][::2]

    context = SimpleNamespace(
        set_tensor_address=addresses.__setitem__, execute_async_v3=lambda _: cuda.later(execute)
    )
    shapes = {"fused": (1, 2, 3, 2), "probability": (1, 2, 3)}
    plan = SimpleNamespace(create_execution_context=lambda: context, get_tensor_shape=shapes.get)
    trt = SimpleNamespace(Runtime=lambda _: SimpleNamespace(deserialize_cuda_engine=lambda _: plan))
    assert hasattr(tensorrt()[0].IExecutionContext, "execute_async_v3")
    monkeypatch.setattr(engine_run, "cuda", cuda)
    monkeypatch.setattr(engine_run, "tensorrt", lambda: (trt, None))

    engine = engine_run.Engine(b"")
    assert engine.infer(np.arange(12).reshape(2, 3, 2)).tolist() == [[0, 2, 4], [6, 8, 10]]
    engine.close()
    assert not cuda.memory
    with pytest.raises(AttributeError):  # rather than write to memory that has been freed
        engine.infer(np.zeros((2, 3, 2)))


def test_on_a_gpu_the_buffers_and_the_graph_work_around_a_stand_in_engine(monkeypatch):
    engine_run = pytest.importorskip("crack_inspect_ros.inference.engine_run")
    try:
        engine_run.gpu_name()
    except InspectError as error:
        pytest.skip(str(error))
    cuda, addresses, shape = engine_run.cuda, {}, (1, 512, 640)

    def execute(stream):
        ends, kind = (addresses["probability"], addresses["fused"]), cuda.cudaMemcpyKind
        return not cuda.cudaMemcpyAsync(*ends, 512 * 640, kind.cudaMemcpyDeviceToDevice, stream)[0]

    context = SimpleNamespace(set_tensor_address=addresses.__setitem__, execute_async_v3=execute)
    plan = SimpleNamespace(
        create_execution_context=lambda: context, get_tensor_shape=lambda _: shape
    )
    trt = SimpleNamespace(Runtime=lambda _: SimpleNamespace(deserialize_cuda_engine=lambda _: plan))
    monkeypatch.setattr(engine_run, "tensorrt", lambda: (trt, None))
    engine = engine_run.Engine(b"")
    assert engine._graph is not None
    with ThreadPoolExecutor(1) as other_thread:
        for image in np.random.default_rng(0).integers(0, 256, (3, *shape[1:]), np.uint8):
            assert np.array_equal(other_thread.submit(engine.infer, image).result(), image)
    engine.close()
