"""Every setting, once. ROS parameters, `--set`, config/ and the settings page derive from here."""

import difflib
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import Field, dataclass, field, fields
from itertools import pairwise
from typing import Any

from crack_inspect_ros.errors import InspectError

SHIPPED_MODELS = ("default", "open", "simulated")
SHIPPED_SECOND_LOOKS = ("default-second-look", "open-second-look")
NAMED_SECOND_LOOKS = ("auto", "none", *SHIPPED_SECOND_LOOKS)


def _setting(
    key: str,
    default: Any,
    help_text: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = False,
    series: bool = False,
) -> Any:
    spec = Spec(key, default, help_text, limits, choices, live, series)
    return field(default=default, metadata={"spec": spec})


@dataclass(frozen=True)
class Spec:
    key: str
    default: Any
    help: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]
    live: bool
    """It may change while the nodes run."""
    series: bool

    @property
    def allowed(self) -> str:
        if self.series:
            return "up to seven rising numbers above 0, with spaces or commas between"
        if self.limits:
            kind = "a whole number" if isinstance(self.default, int) else "a number"
            return f"{kind} from {self.limits[0]:g} to {self.limits[1]:g}"
        return "one of " + ", ".join(self.choices) if self.choices else "a path"

    def parse(self, given: object) -> Any:
        """The value, from itself or from its text."""
        refusal = InspectError(f"The setting {self.key} must be {self.allowed}, not {given!r}.")
        try:
            value: Any = _series(given) if self.series else type(self.default)(str(given))
        except ValueError:
            raise refusal from None
        in_range = not self.limits or self.limits[0] <= value <= self.limits[1]
        if not in_range or (self.choices and value not in self.choices):
            raise refusal
        return value


def _series(given: object) -> str:
    """From a list or its text. A decimal comma, as in "0,3", is refused for its 0."""
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    text = " ".join(map(str, listed)).strip("[]")
    numbers = [float(word) for word in text.replace(",", " ").split()]
    steps = pairwise([0, *numbers, math.inf])
    ambiguous = re.search(r"\d,\d", text) and re.search(r"\d\s+\d|, ", text)  # "1,5 7"
    if ambiguous or not 0 < len(numbers) < 8 or not all(low < high for low, high in steps):
        raise ValueError
    return " ".join(f"{number:g}" for number in numbers)


@dataclass(frozen=True)
class Settings:
    """Checked on creation. `Settings.of({"sync.policy": "exact"})` takes the users' names."""

    model: str = _setting(
        "model",
        "",
        "The ONNX model, which also selects the fusion. Empty for the default one; open for "
        "the one that may be used for paid work.",
    )
    sync_policy: str = _setting(
        "sync.policy",
        "nearest",
        "How live frames pair. The last two use message_filters, and drop unpaired RGB frames.",
        choices=("nearest", "approximate", "exact"),
    )
    max_skew_ms: float = _setting(
        "sync.max_skew_ms",
        1200.0,
        "A thermal frame whose stamp is further than this from the RGB frame's is left out.",
        limits=(0, 10_000),
    )
    slop_ms: float = _setting(
        "sync.slop_ms", 50.0, "The approximate policy's tolerance.", limits=(0, 10_000)
    )
    registration_method: str = _setting(
        "registration.method",
        "adaptive",
        "How thermal is aligned to RGB.",
        choices=("adaptive", "paper", "fixed"),
    )
    rig: str = _setting(
        "registration.rig", "", "A rig file to start from. Empty to learn from nothing."
    )
    save_rig: str = _setting(
        "registration.save_to",
        "~/.ros/crack_inspect/rigs",
        "The folder that the save_rig service writes to.",
    )
    camera_mask: str = _setting(
        "camera.mask",
        "",
        "An image of the RGB frames' shape that is black on what is fixed to the camera, and white "
        "elsewhere. In a sequence, such parts are also learnt from the motion.",
    )
    backend: str = _setting(
        "inference.backend",
        "auto",
        "What runs the network. auto takes the fastest that works; a named one never falls back.",
        choices=("auto", "tensorrt", "onnxruntime", "torch"),
    )
    precision: str = _setting(
        "inference.precision",
        "fastest",
        "fastest is FP16 on a GPU, and INT8 on a CPU if the model has such a twin.",
        choices=("fastest", "fp32"),
    )
    threshold: float = _setting(
        "inference.threshold",
        0.0,
        "The probability above which a pixel is crack. 0 for the model's own.",
        limits=(0, 0.99),
        live=True,
    )
    threads: int = _setting(
        "inference.threads", 0, "CPU threads for the network. 0 for every core.", limits=(0, 256)
    )
    engine_cache: str = _setting(
        "inference.engine_cache",
        "~/.cache/crack_inspect",
        "The folder that keeps TensorRT engines.",
    )
    overlay_opacity: float = _setting(
        "overlay.opacity", 0.8, "How solidly cracks are painted.", limits=(0, 1), live=True
    )
    preview_hz: float = _setting(
        "preview.rate_hz", 2.0, "The most previews a second.", limits=(0.01, 60), live=True
    )
    preview_width_px: int = _setting(
        "preview.width_px", 480, "The preview's greatest width.", limits=(64, 4096), live=True
    )
    mm_per_px: float = _setting(
        "survey.mm_per_px",
        0.0,
        "The size of a pixel on the surface. 0 to take it from depth, range or the standoff.",
        limits=(0, 1000),
    )
    standoff_m: float = _setting(
        "survey.standoff_m",
        0.0,
        "The camera's fixed distance to the surface, where no sensor gives it. 0 for unknown.",
        limits=(0, 1000),
    )
    depth_unit_mm: float = _setting(
        "survey.depth_unit_mm",
        1.0,
        "One count of a depth image of whole numbers. A RealSense D405 may send 0.1.",
        limits=(0.001, 100),
    )
    classes_mm: str = _setting(
        "survey.classes_mm",
        "0.3 1 3",
        "The widths at which one class ends and the next begins. They follow no standard.",
        series=True,
    )
    gamma: float = _setting(
        "survey.gamma",
        0.0,
        "The power that turns RGB values into light. 1 for a linear camera, and 2.2 for most "
        "others. 0 takes 2.2, and widens the uncertainty to cover a linear camera.",
        limits=(0, 3),
    )
    second_look: str = _setting(
        "survey.second_look",
        "auto",
        "The model that judges each mark. auto takes the shipped one whose terms of use suit the "
        "masks' model. With none, every mark is listed.",
    )
    min_confidence: float = _setting(
        "survey.min_confidence",
        0.5,
        "A mark with a lower confidence goes to doubtful.csv and not to cracks.csv.",
        limits=(0, 1),
    )
    folder: str = _setting(
        "survey.folder", "", "Where the survey node writes its results. Empty for nowhere."
    )

    def __post_init__(self) -> None:
        for member, spec in _members():
            object.__setattr__(self, member.name, spec.parse(getattr(self, member.name)))

    @classmethod
    def of(cls, values: Mapping[str, object]) -> "Settings":
        names = {spec.key: member.name for member, spec in _members()}
        for key in sorted(values.keys() - names.keys()):
            nearest = difflib.get_close_matches(key, names, 1, cutoff=0)[0]
            raise InspectError(f"There is no setting {key!r}. Did you mean {nearest}?")
        given: dict[str, Any] = {names[key]: value for key, value in values.items()}
        return cls(**given)

    def by_key(self) -> dict[str, Any]:
        return {spec.key: getattr(self, member.name) for member, spec in _members()}


def _members() -> Iterator[tuple[Field[Any], Spec]]:
    return ((member, member.metadata["spec"]) for member in fields(Settings))


SPECS = [spec for _, spec in _members()]
