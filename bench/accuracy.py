"""The shipped models' masks, through `crack-inspect evaluate` with its defaults."""

import io
import json
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from bench.table import table
from crack_inspect_ros.cli.__main__ import main as command
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.noise import photograph
from crack_inspect_ros.simulation.recording import write_folder
from crack_inspect_ros.simulation.scenario import Scenario

SEED = 9200
SCORES = {
    "miou": "mIoU",
    "crack_iou": "crack IoU",
    "centreline_f1": "centreline F1",
    "mpa": "mPA",
    "f1": "F1",
}


def main(data: Path | None) -> None:
    with TemporaryDirectory() as scratch:
        sets = {
            f"simulated {each}": [_flights(Path(scratch), each)] for each in ("concrete", "masonry")
        }
        if data:
            real = {name: [data / name / "test"] for name in ("deepcrack", "lcsd", "walls", "rgbt")}
            sets = real | {"rgbt, unlit": [*real["rgbt"], "--only=dark_*"]} | sets
        table(
            "Accuracy",
            (
                "set",
                "frames",
                *SCORES.values(),
                "breaks a crack",
                "in FP32",
                "`open`",
                "`simulated`",
            ),
            (_row(name, words) for name, words in sets.items()),
        )


def _row(name: str, words: list[object]) -> tuple[object, ...]:
    suited = "centreline_f1" if name.startswith(("walls", "rgbt")) else "miou"
    ours, *others = (
        _scores(*words, *more)
        for more in (
            [],
            ["--set=inference.precision=fp32"],
            ["--model=open"],
            ["--model=simulated"],
        )
    )
    cells = (f"**{ours[key]:.3f}**" if key == suited else f"{ours[key]:.3f}" for key in SCORES)
    return (
        name,
        ours["frames"],
        *cells,
        ours["breaks_per_crack"],
        *(f"{each[suited]:.3f}" for each in others),
    )


def _scores(*words: object) -> dict[str, Any]:
    with TemporaryDirectory() as out, redirect_stdout(io.StringIO()):
        assert command(["evaluate", *map(str, words), "--second-look=none", "--out", out]) == 0
        return json.loads(Path(out, "scores.json").read_bytes())["sources"][0]


def _flights(scratch: Path, surface: str) -> Path:
    """Three stills from each of 20 simulated night flights."""
    pooled = scratch / f"simulated {surface}"
    for seed in range(SEED, SEED + 20):
        flight = scratch / f"{surface}{seed}"
        write_folder(Flight(Scenario(seed=seed, surface=surface, rgb_hz=0.25)), 3, flight)
        for path in flight.glob("*/*.png"):
            (pooled / path.parent.name).mkdir(parents=True, exist_ok=True)
            path.rename(pooled / path.parent.name / f"{seed}_{path.name}")
    return pooled


def darkened(rng: np.random.Generator, frame: Frame, level: float) -> Frame:
    """As the simulator's camera would see it at that mean grey level."""
    light = cv2.pow(frame.grey / float(frame.grey.mean()), 2.2)
    return Frame(photograph(rng, np.dstack([light] * 3), level))
