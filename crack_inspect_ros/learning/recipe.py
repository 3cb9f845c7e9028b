"""What a training run does. Free of torch, so that the command can describe it at once."""

from dataclasses import dataclass, replace
from typing import Any

NETWORKS: dict[str, dict[str, Any]] = {
    "default": {"widths": (16, 32, 64, 80), "haar_stem": True, "context": 2},
    "paper": {"widths": (64, 128, 256, 512), "gate_per_channel": False},
}


@dataclass(frozen=True)
class Recipe:
    """The defaults fine-tune the shipped model."""

    data: tuple[str, ...] = ()
    coarse: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    """The LabelMe labels that mean crack."""
    sound: tuple[str, ...] = ()
    """Folders of pictures that show no crack, and so need no labels."""
    unlabelled: tuple[str, ...] = ()
    teacher: str = ""
    """The model that labels those."""
    terms: str = ""
    """What the data's terms of use add to those of the models that the run draws on."""
    rig: str = ""
    simulated: int = 150
    start: str = "default"
    """A model, its weights, "pretrained" for a new second look, or "random".

    Only with the last do the next three apply."""
    network: str = "default"
    width: int | None = None
    fusion: str = "channels"
    depth: int = 0
    """Residual convolutions that LFDT-Net's decoder gains, if it has fewer."""
    marks_of: str = ""
    """If set, a second look is trained, to judge the marks of this model."""
    published: bool = False
    """The paper's augmentation, with no warm-up and no averaging of the weights."""
    optimiser: str = "muon"
    steps: int = 2000
    epochs: int | None = None
    """In place of `steps`: one crop for each training image makes an epoch."""
    batch: int = 6
    crop: int = 256
    learning_rate: float = 6e-4
    weight_decay: float = 0.05
    topology: float = 0.15
    seed: int = 0
    validations: int = 10


_SCRATCH = Recipe(start="random", simulated=1600, steps=36_000, learning_rate=3e-3)
PRESETS = {
    "default": Recipe(),
    "scratch": _SCRATCH,
    "second-look": Recipe(
        start="default-second-look",
        marks_of="default",
        steps=600,
        batch=12,
        crop=192,
        learning_rate=1e-4,
        topology=0,
    ),
    "paper": replace(
        _SCRATCH,
        simulated=0,
        network="paper",
        fusion="paper",
        published=True,
        optimiser="adamw",
        epochs=150,
        batch=16,
        crop=512,  # the paper's 500, up to the next size that halves four times
        learning_rate=1e-4,
        weight_decay=1e-2,
    ),
}
