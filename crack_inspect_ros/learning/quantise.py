"""A model's INT8 twin, for CPUs. Simulated frames calibrate it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationMethod, QuantType, quantize_dynamic, quantize_static

from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.inference.backend import LEVELS
from crack_inspect_ros.inference.model import INPUT

_QUANTISED = ["Conv", "Relu", "Sigmoid", "Mul", "Add", "Concat", "Resize", "MaxPool"]
_SURE_LOGIT = 6.0


def quantised(folded: onnx.ModelProto, frames: Sequence[Array]) -> onnx.ModelProto:
    """In QDQ form, from uint8 fused images to uint8 levels. `folded` is a traced `Folded`."""
    nodes = folded.graph.node
    first = next(node for node in nodes if node.op_type == "Conv")
    last = [node for node in nodes if node.op_type == "Sigmoid"][-1]
    makers = {name: node for node in nodes for name in node.output}
    scaling, name = [], first.input[0]
    while name != INPUT:
        scaling += [makers[name].name] * (makers[name].op_type in ("Cast", "Sub", "Mul"))
        name = makers[name].input[0]
    fixed = {first.input[0]: _coded(1 / 32, 128), last.output[0]: _coded(1 / LEVELS, 1)}
    # A sigmoid is flat far from zero, so its input's 256 steps are better spent near it.
    fixed |= {
        node.input[0]: _coded(_SURE_LOGIT / 127, 128) for node in nodes if node.op_type == "Sigmoid"
    }
    feed = ({INPUT: frame[None]} for frame in frames)
    proto = _through(
        quantize_static,
        folded,
        calibration_data_reader=SimpleNamespace(get_next=lambda: next(feed, None)),
        op_types_to_quantize=_QUANTISED,
        nodes_to_exclude=scaling,
        activation_type=QuantType.QUInt8,
        calibrate_method=CalibrationMethod.MinMax,
        extra_options={
            "TensorQuantOverrides": fixed,
            "CalibMovingAverage": True,
            "CalibMaxIntermediateOutputs": None,
        },
    )
    # The input is coded that way already, and the output stays so.
    ends = (f"{first.input[0]}_QuantizeLinear", f"{last.output[0]}_DequantizeLinear")
    _bypass(proto.graph, [*scaling, *ends])
    proto.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    del proto.graph.value_info[:]
    return proto


def matrices_quantised(proto: onnx.ModelProto) -> onnx.ModelProto:
    """For a second look, whose time goes into matrix products. Those need no calibration."""
    return _through(quantize_dynamic, proto, op_types_to_quantize=["MatMul"])


def _through(quantiser: Any, proto: onnx.ModelProto, **options: Any) -> onnx.ModelProto:
    with TemporaryDirectory() as scratch:
        logging.disable(logging.WARNING)  # advice on steps that have been taken
        try:
            # Without VNNI, x86 overflows on weights of 8 bits, so their range is reduced.
            path = Path(scratch, "int8.onnx")
            quantiser(proto, path, per_channel=True, reduce_range=True, **options)
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(path)


def _coded(scale: float, zero: int) -> list[dict[str, Any]]:
    return [{"scale": np.array(scale, np.float32), "zero_point": np.array(zero, np.uint8)}]


def _bypass(graph: onnx.GraphProto, names: list[str]) -> None:
    for node in [node for node in graph.node if node.name in names]:
        graph.node.remove(node)
        for other in graph.node:
            other.input[:] = [
                node.input[0] if name == node.output[0] else name for name in other.input
            ]
    used = {name for node in graph.node for name in node.input}
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in used]:
        graph.initializer.remove(tensor)
