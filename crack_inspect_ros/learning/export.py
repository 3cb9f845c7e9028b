"""Weights to a model file."""

import io
import json
import shutil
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
from crack_inspect_ros.folding import Folded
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
from crack_inspect_ros.inference.tiling import crack_mask, padded
from crack_inspect_ros.learning.quantise import quantised
from crack_inspect_ros.learning.samples import FIRST_TRAINING_SEED, simulated_set
from crack_inspect_ros.lfdt_net import LFDTNet, load_weights
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.scenario import Scenario

REFERENCE_PX = 128
LEAST_AGREEMENT = 0.93


class Probability(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, fused: Tensor) -> Tensor:
        return torch.sigmoid(self.network(fused)).squeeze(1)


def export(weights: Path, out: Path, int8: bool = True) -> float:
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

    module = Probability(network).eval()
    patch = _reference_patch(FUSIONS[facts["fusion"]])
    example = torch.from_numpy(padded(patch, (640, 512))[None])
    with torch.no_grad():
        expected = module(example)[0, :REFERENCE_PX, :REFERENCE_PX].numpy()
    facts |= {"format": MODEL_FORMAT, "reference_png": pack_reference(patch, expected)}

    proto = to_onnx(module, example)
    onnx.helper.set_model_props(proto, {METADATA_KEY: json.dumps(facts)})
    out.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(proto, out)
    if not in_place:
        shutil.copyfile(weights, beside)
    return write_twin(network, load_model(out)) if int8 else 0


def write_twin(network: LFDTNet, model: Model) -> float:
    samples = simulated_set(24, 3 * FIRST_TRAINING_SEED).samples
    # Every third frame goes without thermal, as when that camera is left out.
    frames = [
        model.fusion.fuse(each.visible, each.thermal if index % 3 else None, each.warp)
        for index, each in enumerate(samples)
    ]
    halves = [frame[128:384] for frame in frames[::2]]
    proto = quantised(to_onnx(Folded(network), torch.from_numpy(halves[0][None])), halves)
    onnx.helper.set_model_props(proto, {METADATA_KEY: model.sha256})
    backends = OnnxBackend(content := proto.SerializeToString()), OnnxBackend(model.content)
    both = either = 0
    for frame in frames[1::2]:
        twin, own = (crack_mask(each.infer(frame), model.threshold) for each in backends)
        both, either = both + cv2.countNonZero(twin & own), either + cv2.countNonZero(twin | own)
    if (agreement := both / max(either, 1)) >= LEAST_AGREEMENT:
        model.int8_path.write_bytes(content)
    return agreement


def _reference_patch(fusion: Fusion) -> Array:
    """The most cracked square of a simulated frame."""
    flight = Flight(Scenario(grey_level=40))
    rgb, side = flight.rgb(0), REFERENCE_PX
    fused = fusion.fuse(
        rgb.grey, flight.thermal(0).grey, Warp(flight.rgb_from_thermal(0, 0), rgb.size)
    )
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
