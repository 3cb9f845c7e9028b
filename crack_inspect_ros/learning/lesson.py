"""What Lightning does with any network from fused images to logits: each step, and each round."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import cv2
import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.utils.data import DataLoader

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.fusion.methods import FUSIONS
from crack_inspect_ros.learning.batches import Batches
from crack_inspect_ros.learning.loss import crack_loss
from crack_inspect_ros.learning.optimiser import ConvMuon
from crack_inspect_ros.learning.recipe import Recipe
from crack_inspect_ros.learning.samples import SampleSet
from crack_inspect_ros.learning.validate import Record, kept, validate, validate_second_look
from crack_inspect_ros.machine import cores

ROUND_STEPS = 250
"""A round is Lightning's epoch, and ends in a checkpoint."""


def _one_thread(_: int) -> None:
    cv2.setNumThreads(0)


class Lesson(LightningModule):
    """`best` is the running average of the weights, as it was when it validated best."""

    def __init__(
        self,
        network: nn.Module,
        recipe: Recipe,
        sets: tuple[list[SampleSet], list[SampleSet]],
        validations: int,
        compiled: bool,
    ) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.average, self.best = (deepcopy(network).requires_grad_(False) for _ in range(2))
        self.recipe, self.validations, self._compiled = recipe, validations, compiled
        self.training_sets, self.validation_sets = sets
        each = math.ceil(recipe.steps / ROUND_STEPS / validations)
        self.rounds = np.array_split(np.arange(recipe.steps), min(each * validations, recipe.steps))
        self.losses: list[tuple[int, float]] = []
        self.records: list[Record] = []
        self._round_losses: list[Tensor] = []
        self._loss: Callable[..., Tensor] = crack_loss

    @property
    def best_record(self) -> Record:
        return kept(self.records)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        kind = ConvMuon if self.recipe.optimiser == "muon" else torch.optim.AdamW
        return kind(self.network.parameters(), weight_decay=self.recipe.weight_decay)

    def train_dataloader(self) -> DataLoader[Any]:
        on_gpu = self.device.type == "cuda"
        return DataLoader(
            Batches(self.training_sets, self.recipe, self.global_rank),
            batch_size=None,
            sampler=self.rounds[min(self.current_epoch, len(self.rounds) - 1)].tolist(),
            num_workers=max(min(cores() // self.trainer.world_size - 1, 14), 0) * on_gpu,
            pin_memory=on_gpu,
            worker_init_fn=_one_thread,
        )

    def on_train_start(self) -> None:
        if self._compiled:
            self.network.compile()
            self._loss = torch.compile(crack_loss)
        if self.recipe.start not in ("random", "pretrained") and not self.records:
            self._validate()  # so that the result is never worse than the start

    def training_step(self, batch: list[Tensor]) -> Tensor:
        self.trainer.optimizers[0].param_groups[0]["lr"] = self._learning_rate()
        fused, target, trust = batch
        logits = self.network(fused)
        with torch.autocast(self.device.type, enabled=False):
            # Dice would make a second look's probabilities too sure to serve as confidences.
            weights = (0, 0) if self.recipe.marks_of else (self.recipe.topology, 0.5)
            loss = self._loss(logits.float(), target[:, None], trust[:, None], *weights)
        self._round_losses.append(loss.detach())
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        share = 1 if self.recipe.published else max(0.002, 9 / (8 + self.global_step))
        pairs = zip(
            self.average.state_dict().values(), self.network.state_dict().values(), strict=True
        )
        for average, latest in pairs:
            if average.is_floating_point():
                average.lerp_(latest, share)

    def on_train_epoch_end(self) -> None:
        loss = float(torch.stack(self._round_losses).mean())
        if not math.isfinite(loss):
            raise InspectError("Training diverged. Start again with a lower --learning-rate.")
        self.losses.append((self.global_step, loss))
        self._round_losses.clear()
        if (
            len(self.losses) % max(len(self.rounds) // self.validations, 1) == 0
            or self.global_step == self.recipe.steps
        ):
            self._validate()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.losses, [vars(record) for record in self.records]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.losses, records = checkpoint["history"]
        self.records = [Record(**record) for record in records]

    def _validate(self) -> None:
        if self.trainer.is_global_zero:
            recipe, sets = self.recipe, self.validation_sets
            if recipe.marks_of:
                scores = validate_second_look(self.average, recipe.crop, sets)
            else:
                scores = validate(self.average, FUSIONS[recipe.fusion], sets)
            self.records.append(Record(self.global_step, *scores))
            if self.best_record is self.records[-1]:
                self.best.load_state_dict(self.average.state_dict())

    def _learning_rate(self) -> float:
        done = self.global_step / self.recipe.steps
        warm_up = (
            1
            if self.recipe.published
            else min(1, (self.global_step + 1) / (1 + 0.02 * self.recipe.steps))
        )
        return self.recipe.learning_rate * warm_up * (1 + math.cos(math.pi * done)) / 2
