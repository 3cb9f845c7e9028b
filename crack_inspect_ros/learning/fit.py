"""Runs a lesson on whatever the machine has, from its checkpoint if there is one."""

import logging
import signal
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint

from crack_inspect_ros.learning.lesson import Lesson
from crack_inspect_ros.learning.progress import Progress

CHECKPOINT = "checkpoint.ckpt"


def fit(lesson: Lesson, out: Path, validated: Callable[[Lesson], object] = id) -> None:
    """Afterwards `lesson` holds the finished run, even if other processes made it."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    checkpoint, hardware = out / CHECKPOINT, _hardware()
    saving = ModelCheckpoint(
        out, checkpoint.stem, save_on_train_epoch_end=True, enable_version_counter=False
    )
    on_interrupt = signal.getsignal(signal.SIGINT)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # advice to programmers
        trainer = Trainer(
            **hardware,
            strategy="ddp_spawn" if hardware["devices"] > 1 else "auto",
            max_epochs=len(lesson.rounds),
            reload_dataloaders_every_n_epochs=1,
            use_distributed_sampler=False,
            gradient_clip_val=1.0,
            callbacks=[Progress(out, validated), saving],
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            default_root_dir=out,
        )
        try:
            trainer.fit(
                lesson, ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True
            )
        except SystemExit as error:  # Lightning's answer to Ctrl-C
            raise KeyboardInterrupt from error
        finally:
            signal.signal(signal.SIGINT, on_interrupt)
    finished = torch.load(checkpoint, "cpu", weights_only=True)
    lesson.load_state_dict(finished["state_dict"])
    lesson.on_load_checkpoint(finished)


def _hardware() -> dict[str, Any]:
    """bfloat16 only where it is native. Emulated, it is slower than float32."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bf16-mixed" if native else "16-mixed"
        return {"accelerator": "cuda", "devices": torch.cuda.device_count(), "precision": precision}
    precision = "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"
    return {"accelerator": "cpu", "devices": 1, "precision": precision}
