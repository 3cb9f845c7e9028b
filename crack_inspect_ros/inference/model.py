"""The model file: FP32 ONNX from 1×H×W×C uint8 to 1×H×W probabilities, and facts about it."""

import base64
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.files import decode_file
from crack_inspect_ros.frames.geometry import Array, Size
from crack_inspect_ros.fusion.methods import FUSIONS, Fusion
from crack_inspect_ros.inference.backend import GPU_SIZES
from crack_inspect_ros.inference.terms import terms_of
from crack_inspect_ros.inference.windows import WINDOW_PX
from crack_inspect_ros.settings import SHIPPED_MODELS, SHIPPED_SECOND_LOOKS

SHIPPED = {
    name: Path(__file__).parents[1] / "models" / f"{name}.onnx"
    for name in (*SHIPPED_MODELS, *SHIPPED_SECOND_LOOKS)
}
MODEL_FORMAT = 2
METADATA_KEY = "crack_inspect"
INPUT, OUTPUT = "fused", "probability"
STRIDE = 32
"""The network takes sides that are multiples of this."""


@dataclass(frozen=True)
class Model:
    path: Path
    content: bytes
    facts: dict[str, Any]

    @property
    def is_second_look(self) -> bool:
        """Otherwise it makes masks."""
        return self.facts.get("role") == "second look"

    @property
    def channels(self) -> int:
        return 3 if self.is_second_look else self.fusion.channels

    @property
    def gpu_sizes(self) -> tuple[Size, ...]:
        return ((WINDOW_PX, WINDOW_PX),) if self.is_second_look else GPU_SIZES

    @property
    def fusion(self) -> Fusion:
        return FUSIONS[self.facts["fusion"]]

    @property
    def terms(self) -> list[str]:
        return terms_of(self.facts)

    @property
    def threshold(self) -> float:
        return float(self.facts["threshold"])

    @property
    def weights_path(self) -> Path:
        return self.path.with_suffix(".safetensors")

    @property
    def int8_path(self) -> Path:
        """A twin for CPUs, whose metadata has this model's `sha256`."""
        return self.path.with_suffix(".int8.onnx")

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def summary(self) -> dict[str, Any]:
        keys = ("origin",) if self.is_second_look else ("fusion", "threshold", "origin")
        facts = {key: self.facts[key] for key in keys}
        return {"name": self.path.name, "sha256": self.sha256, "terms": self.terms, **facts}

    def reference(self) -> tuple[Array, Array]:
        """A small fused image, and the probabilities that torch gave it at export."""
        planes = decode_file(base64.b64decode(self.facts["reference_png"]))
        if self.is_second_look:
            window, probability = np.vsplit(planes, 2)
            return window, probability[..., 0] / 255
        return planes[..., : self.channels], planes[..., 2] / 255


def pack_reference(fused: Array, probability: Array) -> str:
    """As one PNG: in the third plane or, for a colour window, beneath it."""
    coded = cv2.convertScaleAbs(probability, alpha=255)
    if fused.shape[2] == 3:
        planes = np.vstack([fused, cv2.merge([coded] * 3)])
    else:
        planes = cv2.merge([fused[..., 0], fused[..., -1], coded])
    return base64.b64encode(cv2.imencode(".png", planes)[1].tobytes()).decode()


def model_path(name: str | Path) -> Path:
    """A file, or a shipped model by its name. Empty is the default one."""
    return SHIPPED.get(str(name) or "default") or Path(name).expanduser()


def _metadata(content: bytes) -> dict[str, str]:
    """ModelProto's field 14. Importing onnx to read it would add half a second to every start."""
    entries = (
        each.data for each in UnknownFieldSet(Empty.FromString(content)) if each.field_number == 14
    )
    texts = (
        [part.data.decode() for part in UnknownFieldSet(Empty.FromString(each))] for each in entries
    )
    return {key: "".join(value) for key, *value in texts}


def load_model(name: str | Path = "", role: str | None = "masks") -> Model:
    """`role` is "masks", "second look", or None for either."""
    path = model_path(name)
    remedy = "Give an .onnx file made by `crack-inspect export`."
    try:
        content = path.read_bytes()
        metadata = _metadata(content)
    except OSError as error:
        raise InspectError(f"Cannot read the model {path}: {error.strerror}. {remedy}") from error
    except (DecodeError, AttributeError, TypeError, ValueError) as error:
        raise InspectError(f"The model {path} is cut short or is not ONNX. {remedy}") from error
    if METADATA_KEY not in metadata:
        raise InspectError(f"The model {path} does not say what input it needs. {remedy}")
    if not metadata[METADATA_KEY].startswith("{"):
        raise InspectError(
            f"{path} is a model's INT8 twin. Name the model itself, which lies beside it."
        )
    facts = json.loads(metadata[METADATA_KEY])
    if facts["format"] > MODEL_FORMAT or facts["fusion"] not in FUSIONS:
        raise InspectError(f"The model {path} is from a newer release. Upgrade crack_inspect_ros.")
    if role and role != facts.get("role", "masks"):
        raise InspectError(
            f"{path} is a second look. Give it as --second-look or survey.second_look."
            if role == "masks"
            else f"{path} makes masks, and is no second look. Give it as --model."
        )
    return Model(path, content, facts)
