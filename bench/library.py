"""The Python interface: each frame size, each stage and each option."""

import math
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from bench.flights import median_ms, pairs_per_s, replayed
from bench.table import table
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.fusion.fused import fuse
from crack_inspect_ros.fusion.methods import FUSIONS
from crack_inspect_ros.inference.model import load_model
from crack_inspect_ros.inference.onnx_backend import OnnxBackend
from crack_inspect_ros.inference.second_look import second_look_model
from crack_inspect_ros.inference.segmenter import Segmenter
from crack_inspect_ros.inference.tiling import crack_mask
from crack_inspect_ros.inference.windows import WINDOW_PX, toned
from crack_inspect_ros.pipeline import Pipeline
from crack_inspect_ros.registration.registrar import Registrar
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.survey.surveyor import Surveyor

T = TypeVar("T")
Row = tuple[object, ...]
STAGES = ("register", "assess", "fuse", "segment", "survey")
SIZES = {(640, 512): 750, (320, 256): 750, (1920, 1080): 150, (3840, 2160): 45, (5472, 3648): 24}
RIVALS_PYTHON = Path(".venv/paper/bin/python")


def main() -> None:
    columns = (
        "RGB size",
        *(f"{each} ms" for each in STAGES),
        "survey %",
        "`run` pairs/s",
        "time a pixel against 640×512",
    )
    table("Python, by frame size", columns, _sizes())
    table("Options, ms a pair at 640×512", ("", "ms"), _options())
    columns = ("RGB size", "ms", "depth 0 and a plain threshold, ms", "ratio")
    table("From a fused image to its mask", columns, _masks())
    if RIVALS_PYTHON.exists():
        subprocess.run(
            [RIVALS_PYTHON, "-c", "import bench.paper.baselines as each; each.speeds()"], check=True
        )


def _sizes() -> Iterator[Row]:
    usual_s = 0.0
    for size, count in SIZES.items():
        pairs = replayed(size, min(count // 3, 60))
        means_ms, rate = _stages_ms(pairs(2 * count // 3)), pairs_per_s(pairs(count), Settings())
        pixel_s = 1 / rate / math.prod(size)
        usual_s = usual_s or pixel_s
        yield (
            f"{size[0]}×{size[1]}",
            *means_ms,
            round(100 * means_ms[4] / sum(means_ms)),
            rate,
            pixel_s / usual_s,
        )


def _stages_ms(pairs: Iterator[Pair]) -> list[float]:
    """One after the other. The mean over the second half, by when the rig is known."""
    spans_s = defaultdict(list)

    def timed(stage: str, work: Callable[..., T], *arguments: object) -> T:
        started_s = time.perf_counter()
        result = work(*arguments)
        spans_s[stage].append(time.perf_counter() - started_s)
        return result

    with closing(Pipeline()) as pipeline, closing(Surveyor()) as surveyor:
        for pair in pairs:
            registration = timed("register", pipeline.registrar.register, pair)
            pair = timed("assess", pipeline.assessor.assess, pair, registration)
            fused = timed("fuse", fuse, pipeline.model.fusion, pair, registration)
            mask = timed("segment", pipeline.segmenter.mask, fused)
            timed(
                "survey",
                lambda *seen: (surveyor.add(*seen), surveyor.save()),
                pair,
                registration,
                mask,
            )
    return [1000 * float(np.mean(np.array_split(spans_s[each], 2)[1])) for each in STAGES]


def _masks() -> Iterator[Row]:
    """`simulated` has the layers of the default model of release 0.3.0."""
    ours, plain = (Segmenter(load_model(name), Settings()) for name in ("default", "simulated"))
    for size in ((640, 512), (1920, 1080), (5472, 3648)):
        fused = fuse(ours.model.fusion, next(replayed(size, 1)(1)), None)
        repeats = 5 + 30_000_000 // math.prod(size)
        now_ms = median_ms(lambda each=fused: ours.mask(each), repeats)
        plain_ms = median_ms(lambda each=fused: crack_mask(plain.levels(each), 0.4), repeats)
        yield f"{size[0]}×{size[1]}", now_ms, plain_ms, now_ms / plain_ms


def _options() -> Iterator[Row]:
    pairs = replayed((640, 512), 30)
    for label, method, sequence in (
        ("adaptive, learning included", "adaptive", True),
        ("adaptive, as stills", "adaptive", False),
        ("paper", "paper", True),
        ("fixed", "fixed", True),
    ):
        registrar, started_s = (
            Registrar(Settings(registration_method=method), sequence),
            time.perf_counter(),
        )
        found = list(registrar.run(pairs(150 if sequence else 30)))
        yield f"registration: {label}", 1000 * (time.perf_counter() - started_s) / len(found)
    pair, registration = found[-1]
    for name, fusion in FUSIONS.items():
        yield (
            f"fusion: {name}",
            median_ms(lambda each=fusion: fuse(each, next(pairs(1)), registration), 50),
        )
    model = load_model()
    fused = fuse(model.fusion, pair, registration)
    window = toned(pair.rgb.pixels[:WINDOW_PX, :WINDOW_PX])
    for label, network, image in (
        ("the network", model, fused),
        ("the second look, one window", second_look_model(Settings()), window),
    ):
        for exact in (False, True):
            backend = OnnxBackend.of(network, 0, exact)
            ms = median_ms(partial(backend.infer, image), 100)
            yield f"{label}: {backend.precision.upper()}", ms
