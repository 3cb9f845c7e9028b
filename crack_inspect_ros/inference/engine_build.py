"""From the model file to a serialised TensorRT engine. TensorRT-RTX can do this without a GPU."""

import importlib
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from crack_inspect_ros.errors import GpuError, InspectError
from crack_inspect_ros.frames.geometry import Size
from crack_inspect_ros.inference.backend import LEVELS
from crack_inspect_ros.inference.model import OUTPUT, Model


@cache
def tensorrt() -> tuple[Any, Any]:
    """The TensorRT module, and the one logger that it allows a process."""
    name = next(filter(find_spec, ("tensorrt", "tensorrt_rtx", "tensorrt_rtx_bindings")), None)
    if name is None:
        raise InspectError("TensorRT is not installed")
    trt = importlib.import_module(name)
    if name == "tensorrt" and tuple(map(int, trt.__version__.split(".")[:2])) < (10, 3):
        raise InspectError(f"TensorRT {trt.__version__} is too old: 10.3 is needed (JetPack 6.1)")
    return trt, trt.Logger(trt.Logger.ERROR)


def started(kind: Any, logger: Any) -> Any:
    """A Builder or a Runtime. The bindings raise TypeError for one that could not be made."""
    try:
        return kind(logger)
    except TypeError as error:
        raise GpuError(
            "TensorRT cannot start CUDA. It may be built for a newer CUDA than the driver has: "
            "install tensorrt-cu12 or tensorrt-cu13, as `nvidia-smi` says"
        ) from error


def half_precision(model: Model, size: Size) -> bytes:
    """The model in FP16 at one size, giving levels. TensorRT takes precision from it."""
    import onnx  # slow, and a cached engine does without it
    from onnx import TensorProto, helper, numpy_helper

    proto = onnx.load_from_string(model.content)
    graph = proto.graph
    tensors = list(graph.initializer)
    for node in graph.node:
        for attribute in node.attribute:
            if (
                node.op_type == "Cast"
                and attribute.name == "to"
                and attribute.i == TensorProto.FLOAT
            ):
                attribute.i = TensorProto.FLOAT16
        node.output[:] = ["half" if name == OUTPUT else name for name in node.output]
    scales = {name for node in graph.node if node.op_type == "Resize" for name in node.input[1:]}
    for tensor in tensors:
        if tensor.data_type == TensorProto.FLOAT and tensor.name not in scales:
            halved = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(halved, tensor.name))
    for name, value in (("levels", LEVELS), ("offset", 1.5), ("zero", 0)):  # the cast rounds down
        graph.initializer.append(numpy_helper.from_array(np.array(value, np.float16), name))
    graph.node.append(helper.make_node("Mul", ["half", "levels"], ["scaled"]))
    graph.node.append(helper.make_node("Add", ["scaled", "offset"], ["level"]))
    # TensorRT does not define the cast of NaN, but any comparison with it is false.
    graph.node.append(helper.make_node("Greater", ["level", "zero"], ["is_number"]))
    graph.node.append(helper.make_node("Where", ["is_number", "level", "zero"], ["checked"]))
    graph.node.append(helper.make_node("Cast", ["checked"], [OUTPUT], to=TensorProto.UINT8))
    graph.output[0].type.tensor_type.elem_type = TensorProto.UINT8
    del graph.value_info[:]
    for value in (*graph.input, *graph.output):
        dimensions = value.type.tensor_type.shape.dim
        dimensions[1].dim_value, dimensions[2].dim_value = size[1], size[0]
    return bytes(proto.SerializeToString())


def build_engine(model: Model, size: Size) -> bytes:
    trt, logger = tensorrt()
    builder = started(trt.Builder, logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(half_precision(model, size)):
        raise InspectError(f"TensorRT cannot parse {model.path}: {parser.get_error(0)}")
    plan = builder.build_serialized_network(network, builder.create_builder_config())
    if plan is None:
        raise InspectError(f"TensorRT could not build {model.path}; its own message says why")
    return bytes(plan)
