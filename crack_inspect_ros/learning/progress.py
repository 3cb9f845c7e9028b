"""What a person sees of a run: a bar, a line a round, log.jsonl and curves.png."""

import json
from pathlib import Path
from typing import Any

from lightning import Callback
from matplotlib.figure import Figure
from tqdm import tqdm

from crack_inspect_ros.learning.lesson import Lesson


class Progress(Callback):
    def __init__(self, out: Path, then: Any) -> None:
        """`then(lesson)` is called after each round that validated."""
        self._out, self._then = out, then

    def on_train_start(self, trainer: Any, lesson: Any) -> None:
        steps, quiet = lesson.recipe.steps, None if trainer.is_global_zero else True
        self._bar = tqdm(initial=lesson.global_step, total=steps, unit="step", disable=quiet)
        self._shown = len(lesson.records)

    def on_train_batch_end(self, *_: Any) -> None:
        self._bar.update()

    def on_train_epoch_start(self, trainer: Any, lesson: Any) -> None:
        if trainer.is_global_zero:
            self._report(lesson)

    def on_train_end(self, trainer: Any, lesson: Any) -> None:
        self.on_train_epoch_start(trainer, lesson)
        self._bar.close()

    def _report(self, lesson: Lesson) -> None:
        words = [f"loss {loss:.3f}" for _, loss in lesson.losses[-1:]]
        for record in lesson.records[self._shown :]:
            words += [f"{name} {score:.3f}" for name, score in record.validation.items()]
        self._shown = len(lesson.records)
        if words:
            with tqdm.external_write_mode():
                print(
                    f"step {lesson.global_step} of {lesson.recipe.steps}:",
                    ", ".join(words),
                    flush=True,
                )
        if lesson.records and lesson.records[-1].step == lesson.global_step:
            lines = "".join(json.dumps(vars(record)) + "\n" for record in lesson.records)
            (self._out / "log.jsonl").write_text(lines, encoding="utf-8")
            _curves(lesson).savefig(self._out / "curves.png")
            self._then(lesson)


def _curves(lesson: Lesson) -> Figure:
    figure = Figure((13, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot([step for step, _ in lesson.losses], [loss for _, loss in lesson.losses], ".-")
    left.set(xlabel="step", title="Training loss")
    steps, names = [record.step for record in lesson.records], list(lesson.records[0].validation)
    lines = [
        right.plot(steps, [each.validation[name] for each in lesson.records], "o-")[0]
        for name in names
    ]
    lines.append(right.axvline(lesson.best_record.step, color="grey", linestyle=":"))
    right.set(xlabel="step", title="Validation: mIoU, or centreline F1 for coarse labels")
    for text in figure.legend(lines, [*names, "kept"], loc="outside right upper").get_texts():
        text.set_parse_math(False)
    return figure
