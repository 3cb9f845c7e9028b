"""What a training run does. Free of torch, so that the command can describe it at once."""

from dataclasses import dataclass
from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {"widths": (16, 32, 64, 96), "haar_stem": True},
    "paper": {"widths": (64, 128, 256, 512), "gate_per_channel": False},
}


@dataclass(frozen=True)
class Recipe:
    data: tuple[str, ...] = ()
    coarse: tuple[str, ...] = ()
    simulated: int = 1000
    preset: str = "default"
    width: int | None = None
    fusion: str = "channels"
    steps: int = 56_000
    batch: int = 6
    crop: int = 256
    learning_rate: float = 3e-3
    seed: int = 0
