"""Muon for the convolutions and AdamW for the rest, as the one optimiser that a trainer expects."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn


class ConvMuon(torch.optim.Optimizer):
    """torch's Muon takes only matrices, so it gets views of the channels-last kernels."""

    def __init__(self, parameters: Iterable[nn.Parameter], weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0})
        self._kernels: list[nn.Parameter] = []
        others: list[nn.Parameter] = []
        for each in self.param_groups[0]["params"]:
            (self._kernels if each.ndim == 4 and min(each.shape[:2]) >= 8 else others).append(each)
        self._views = [nn.Parameter(_rows(each.data)) for each in self._kernels]
        self._parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(others, fused=True)]
        if self._views:
            self._parts.append(
                torch.optim.Muon(
                    self._views, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"
                )
            )

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for kernel, view in zip(self._kernels, self._views, strict=True):
            view.grad = None if kernel.grad is None else _rows(kernel.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = self.param_groups[0]["lr"]
            part.step()
        return loss

    def state_dict(self) -> dict[str, Any]:
        return {"parts": [part.state_dict() for part in self._parts]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for part, state in zip(self._parts, state_dict["parts"], strict=True):
            part.load_state_dict(state)


def _rows(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).flatten(1)
