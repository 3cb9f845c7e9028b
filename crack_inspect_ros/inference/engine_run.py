"""One TensorRT engine on the GPU: pinned buffers, and one CUDA graph that copies and infers."""

import ctypes
import logging
from contextlib import ExitStack
from typing import Any

import numpy as np
from cuda.bindings import runtime as cuda

from crack_inspect_ros.errors import GpuError, InspectError
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.inference.engine_build import started, tensorrt
from crack_inspect_ros.inference.model import INPUT, OUTPUT

log = logging.getLogger(__name__)

_OUT_OF_MEMORY = "the GPU is out of memory. Close other programs that use it"
LEAST_FREE_BYTES = 256 * 2**20
"""TensorRT does not say why an engine does not load. With less free, memory is the cause."""


def _checked(result: tuple[Any, ...]) -> Any:
    """cuda-bindings returns the status, then any values."""
    if int(result[0]) == int(cuda.cudaError_t.cudaErrorMemoryAllocation):
        raise GpuError(_OUT_OF_MEMORY)
    if int(result[0]):
        raise InspectError(f"CUDA reports {result[0].name}")
    return result[1] if len(result) > 1 else None


def gpu_name() -> str:
    try:
        device = _checked(cuda.cudaGetDeviceProperties(0))
    except (InspectError, RuntimeError) as error:
        raise InspectError(f"there is no usable NVIDIA GPU: {error}") from error
    return f"{device.name.decode()} sm{device.major}{device.minor}"


class Engine:
    """The CUDA runtime's primary context serves any thread, so long as one calls at a time."""

    def __init__(self, plan: bytes) -> None:
        trt, logger = tensorrt()
        self._runtime = started(trt.Runtime, logger)
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        if self._engine is None:
            if _checked(cuda.cudaMemGetInfo()) < LEAST_FREE_BYTES:
                raise GpuError(_OUT_OF_MEMORY)
            raise InspectError("TensorRT cannot load the engine; its own message says why")
        self._context: Any = self._engine.create_execution_context()
        if self._context is None:  # the engine is sound, and this only takes memory
            raise GpuError(_OUT_OF_MEMORY)
        with ExitStack() as self._held:
            self._stream = _checked(cuda.cudaStreamCreate())
            self._held.callback(cuda.cudaStreamDestroy, self._stream)
            self._input, self._input_on_gpu = self._buffers(INPUT)
            self._output, self._output_on_gpu = self._buffers(OUTPUT)
            self._enqueue()  # TensorRT sets itself up on its first run, which cannot be captured
            _checked(cuda.cudaStreamSynchronize(self._stream))
            self._graph = self._capture()
            self._held = self._held.pop_all()

    def infer(self, fused: Array) -> Array:
        self._input[0] = fused
        if self._graph is None:
            self._enqueue()
        else:
            _checked(cuda.cudaGraphLaunch(self._graph, self._stream))
        _checked(cuda.cudaStreamSynchronize(self._stream))
        levels: Array = self._output[0]
        return levels

    def close(self) -> None:
        self._held.close()
        # The two arrays lie in memory that has just been freed.
        del self._input, self._output, self._context, self._engine, self._runtime

    def _buffers(self, name: str) -> tuple[Array, int]:
        shape = tuple(self._engine.get_tensor_shape(name))
        byte_count = int(np.prod(shape))
        pinned = _checked(cuda.cudaMallocHost(byte_count))
        self._held.callback(cuda.cudaFreeHost, pinned)
        on_gpu = _checked(cuda.cudaMalloc(byte_count))
        self._held.callback(cuda.cudaFree, on_gpu)
        self._context.set_tensor_address(name, int(on_gpu))
        memory = (ctypes.c_uint8 * byte_count).from_address(int(pinned))
        return np.ctypeslib.as_array(memory).reshape(shape), int(on_gpu)

    def _enqueue(self) -> None:
        source, result, kinds = self._input, self._output, cuda.cudaMemcpyKind
        up = (self._input_on_gpu, source.ctypes.data, source.nbytes, kinds.cudaMemcpyHostToDevice)
        down = (
            result.ctypes.data,
            self._output_on_gpu,
            result.nbytes,
            kinds.cudaMemcpyDeviceToHost,
        )
        _checked(cuda.cudaMemcpyAsync(*up, self._stream))
        if not self._context.execute_async_v3(int(self._stream)):
            raise InspectError("TensorRT could not run the engine")
        _checked(cuda.cudaMemcpyAsync(*down, self._stream))

    def _capture(self) -> Any:
        mode = cuda.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        try:
            _checked(cuda.cudaStreamBeginCapture(self._stream, mode))
            try:
                self._enqueue()
            finally:
                graph = _checked(cuda.cudaStreamEndCapture(self._stream))
            self._held.callback(cuda.cudaGraphDestroy, graph)
            launchable = _checked(cuda.cudaGraphInstantiate(graph, 0))
        except InspectError as error:
            cuda.cudaGetLastError()  # clears it
            log.warning("Running without a CUDA graph, which is a little slower: %s.", error)
            return None
        self._held.callback(cuda.cudaGraphExecDestroy, launchable)
        return launchable
