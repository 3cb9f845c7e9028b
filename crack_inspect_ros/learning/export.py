"""Weights to a model file."""

import io
import json
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.folding import Folded, Probability
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.fusion.methods import FUSIONS, Fusion
from crack_inspect_ros.fusion.warp import Warp
from crack_inspect_ros.inference.model import (
    INPUT,
    METADATA_KEY,
    MODEL_FORMAT,
    OUTPUT,
    Model,
    load_model,
    pack_reference,
)
from crack_inspect_ros.inference.onnx_backend import OnnxBackend
from crack_inspect_ros.inference.terms import terms_of
from crack_inspect_ros.inference.tiling import crack_mask, padded
from crack_inspect_ros.inference.windows import WINDOW_PX, toned
from crack_inspect_ros.learning.quantise import matrices_quantised, quantised
from crack_inspect_ros.learning.samples import FIRST_TRAINING_SEED, simulated_set
from crack_inspect_ros.lfdt_net import LFDTNet
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.scenario import Scenario
from crack_inspect_ros.weights import Network, load_weights, save_weights

REFERENCE_PX = 128
LEAST_AGREEMENT = 0.93


def export(weights: Path, out: Path, int8: bool = True, threshold: float | None = None) -> float:
    """Write `out`, the weights for torch and further training, and an INT8 twin if it agrees.

    It gives how far it does, as the crack IoU of the two's masks.
    """
    beside, twin = out.with_suffix(".safetensors"), out.with_suffix(".int8.onnx")
    if out.suffix != ".onnx":
        raise InspectError(f"The model's name must end in .onnx, unlike {out}.")
    network, facts = load_weights(weights)
    in_place = beside.resolve() == weights.resolve()
    for path in [out, twin] if in_place else [out, twin, beside]:
        if path.exists():
            raise InspectError(f"{path} exists. Choose another name, or remove it.")

    if threshold:
        facts["threshold"] = threshold
    facts["terms"] = terms_of(facts)
    if not in_place:
        out.parent.mkdir(parents=True, exist_ok=True)
        save_weights(network, beside, **facts)
    module = Probability(network).eval()
    makes_masks = isinstance(network, LFDTNet)
    patch = _reference_patch(FUSIONS[facts["fusion"]] if makes_masks else None)
    example = torch.from_numpy(padded(patch, (640, 512) if makes_masks else (WINDOW_PX,) * 2)[None])
    with torch.no_grad():
        expected = module(example)[0, :REFERENCE_PX, :REFERENCE_PX].numpy()
    facts |= {"format": MODEL_FORMAT, "reference_png": pack_reference(patch, expected)}

    proto = to_onnx(module, example)
    if not makes_masks:
        _store_halved(proto.graph)
    onnx.helper.set_model_props(proto, {METADATA_KEY: json.dumps(facts)})
    onnx.save(proto, out)
    return write_twin(network, load_model(out, role=None)) if int8 else 0


def write_twin(network: Network, model: Model) -> float:
    samples = simulated_set(24, 3 * FIRST_TRAINING_SEED).samples
    if isinstance(network, LFDTNet):
        # Every third frame goes without thermal, as when that camera is left out.
        frames = [
            model.fusion.fuse(each.visible, each.thermal if index % 3 else None, each.warp)
            for index, each in enumerate(samples)
        ]
        halves = [frame[128:384] for frame in frames[::2]]
        proto = quantised(to_onnx(Folded(network), torch.from_numpy(halves[0][None])), halves)
    else:
        frames = [toned(each.pixels[128:384]) for each in samples]
        example = torch.from_numpy(frames[0][None])
        proto = matrices_quantised(to_onnx(Probability(network).eval(), example))
    onnx.helper.set_model_props(proto, {METADATA_KEY: model.sha256})
    backends = OnnxBackend(content := proto.SerializeToString()), OnnxBackend(model.content)
    both = either = 0
    for frame in frames[1::2]:
        twin, own = (crack_mask(each.infer(frame), model.threshold) for each in backends)
        both, either = both + cv2.countNonZero(twin & own), either + cv2.countNonZero(twin | own)
    if (agreement := both / max(either, 1)) >= LEAST_AGREEMENT:
        model.int8_path.write_bytes(content)
    return agreement


def _store_halved(graph: onnx.GraphProto) -> None:
    """A second look's matrices are FP16 in its weights, so the file loses nothing by this."""
    casts = []
    for tensor in graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.ndim == 2:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}_half"))
            casts.append(onnx.helper.make_node("Cast", [tensor.name], [name], to=tensor.FLOAT))
    nodes = [*casts, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)


def _reference_patch(fusion: Fusion | None) -> Array:
    """The most cracked square of a simulated frame, fused or else in colour."""
    flight = Flight(Scenario(grey_level=40))
    rgb, side = flight.rgb(0), REFERENCE_PX
    warp = Warp(flight.rgb_from_thermal(0, 0), rgb.size)
    fused = fusion.fuse(rgb.grey, flight.thermal(0).grey, warp) if fusion else toned(rgb.pixels)
    cracked = flight.mask(0).reshape(-1, side, rgb.size[0] // side, side).sum((1, 3))
    y, x = side * np.argwhere(cracked == cracked.max())[0]
    return fused[y : y + side, x : x + side]


def to_onnx(module: nn.Module, example: Tensor, any_size: bool = True) -> onnx.ModelProto:
    """Opset 17, as TensorRT 10.3 takes it, with constants and batch norms folded away."""
    traced = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the newer exporter starts at opset 18
        torch.onnx.export(
            module,
            (example,),
            traced,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={name: {1: "height", 2: "width"} for name in (INPUT, OUTPUT) if any_size},
        )
    with TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = f"{scratch}/folded.onnx"
        onnxruntime.InferenceSession(traced.getvalue(), options, ["CPUExecutionProvider"])
        proto = onnx.load(options.optimized_model_filepath)
    del proto.opset_import[:]
    proto.opset_import.append(onnx.helper.make_opsetid("", 17))
    proto.graph.output[0].type.tensor_type.shape.dim[0].dim_value = 1
    return proto
