"""The three-part loss: BCE + λ1 · Dice + λ2 · topology."""

import torch
from torch import Tensor
from torch.nn import functional

EPSILON = 1.0
"""One pixel: an empty skeleton then agrees with an empty skeleton, with finite gradients."""


def _dilated(x: Tensor) -> Tensor:
    """The maximum over a 3×3 cross. Shifts are several times faster than pooling on a CPU."""
    padded = functional.pad(x, (1, 1, 1, 1), value=-1.0)
    rows = torch.maximum(padded[..., :-2, 1:-1], padded[..., 2:, 1:-1])
    columns = torch.maximum(padded[..., 1:-1, :-2], padded[..., 1:-1, 2:])
    return torch.maximum(x, torch.maximum(rows, columns))


def soft_skeleton(x: Tensor, steps: int = 4) -> Tensor:
    """A differentiable centreline of N×1×H×W shapes up to 2 · steps px wide, as in clDice."""
    skeleton = torch.zeros_like(x)
    for _ in range(steps):
        eroded = -_dilated(-x)
        ridge = functional.relu(x - _dilated(eroded))
        skeleton = skeleton + ridge * (1 - skeleton)
        x = eroded
    return skeleton


def topology_loss(probability: Tensor, label: Tensor, weight: Tensor) -> Tensor:
    predicted, true = soft_skeleton(probability) * weight, soft_skeleton(label) * weight
    precision = ((predicted * label).sum() + EPSILON) / (predicted.sum() + EPSILON)
    sensitivity = ((true * probability).sum() + EPSILON) / (true.sum() + EPSILON)
    return 1 - 2 * precision * sensitivity / (precision + sensitivity + 1e-7)


def dice_loss(probability: Tensor, label: Tensor, weight: Tensor) -> Tensor:
    overlap = (weight * probability * label).sum()
    return 1 - (2 * overlap + EPSILON) / ((weight * (probability + label)).sum() + EPSILON)


def crack_loss(
    logits: Tensor, label: Tensor, weight: Tensor, topology: float = 0.15, dice: float = 0.5
) -> Tensor:
    """All N×1×H×W, pooled over the batch. `weight` is how far each pixel's label is trusted."""
    probability = torch.sigmoid(logits)
    return (
        functional.binary_cross_entropy_with_logits(logits, label, weight)
        + dice * dice_loss(probability, label, weight)
        + (topology * topology_loss(probability, label, weight) if topology else 0)
    )
