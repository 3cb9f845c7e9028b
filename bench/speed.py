"""Rate, latency and memory through each interface: topics, the command and Python."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import cv2
import numpy as np
import psutil

from bench.harness import STAGES, camera_message, harness
from bench.table import table
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import Size
from crack_inspect_ros.frames.messages import stamp_ns
from crack_inspect_ros.fusion.fused import fuse
from crack_inspect_ros.overlay import draw_overlay
from crack_inspect_ros.pipeline import Pipeline
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.recording import write_bag
from crack_inspect_ros.simulation.scenario import Scenario

SEED = 9100
WARM_UP_S, MEASURED_S = 4, 10
PYTHON_COLUMNS = ("RGB size", "register", "fuse", "segment", "overlay", "total", "ms a megapixel")
T = TypeVar("T")


def main() -> None:
    table(
        "Topics to masks, both cameras 640×512",
        (
            "graph",
            "camera Hz",
            "masks/s",
            "median latency ms",
            "peak MB",
            *(f"{stage} ms" for stage in STAGES),
        ),
        [
            _live(composed, rate_hz)
            for composed, rate_hz in ((True, 15), (True, 30), (True, 60), (False, 30))
        ],
    )
    table("The command, from start to exit", ("", "seconds", "pairs/s", "peak MB"), _command())
    table(
        "Python, ms a pair",
        PYTHON_COLUMNS,
        (
            in_python(size, Settings())
            for size in ((320, 256), (640, 512), (1920, 1536), (3840, 3072))
        ),
    )


def _live(composed: bool, rate_hz: int) -> tuple[object, ...]:
    """Both cameras run at that rate, from this process, on the same cores as the nodes."""
    flight = Flight(
        Scenario(seed=SEED, thermal_size=(640, 512), rgb_hz=rate_hz, thermal_hz=rate_hz)
    )
    pairs = [pair for pair, _, _ in flight.pairs(rate_hz * (WARM_UP_S + MEASURED_S))]
    sent_s: dict[int, float] = {}
    latencies_s: dict[int, float] = {}
    with harness() as live:
        rgb, thermal = live.publisher("rgb/image"), live.publisher("thermal/image")
        live.listen(
            "mask",
            lambda mask: latencies_s.update(
                {(at := stamp_ns(mask.header)): time.monotonic() - sent_s[at]}
            ),
        )
        nodes = [psutil.Process(each.popen.pid) for each in live.start_nodes(composed)]
        live.wait_for_nodes(seconds=1800)
        live.spin(1)
        started_s, peak = time.monotonic(), 0
        for index, pair in enumerate(pairs):
            messages = camera_message(pair.thermal), camera_message(pair.rgb)
            live.spin(started_s + index / rate_hz - time.monotonic())
            sent_s[pair.rgb.stamp_ns] = time.monotonic()
            thermal.publish(messages[0])
            rgb.publish(messages[1])
            if index % rate_hz == 0:
                peak = max(peak, sum(node.memory_info().rss for node in nodes))
        stage_ms = [
            np.mean([float(live.facts(stage, -back)["mean_ms"]) for back in range(1, MEASURED_S)])
            for stage in STAGES
        ]
        elapsed_s = time.monotonic() - sent_s[pairs[rate_hz * WARM_UP_S].rgb.stamp_ns] + 1 / rate_hz
        live.spin(0.5)
    counted = [latencies_s[at] for at in list(sent_s)[rate_hz * WARM_UP_S :] if at in latencies_s]
    graph = "composed" if composed else "split"
    return (
        graph,
        rate_hz,
        len(counted) / elapsed_s,
        1000 * np.median(counted),
        peak // 10**6,
        *stage_ms,
    )


def timed_command(label: str, frames: int, *words: object) -> tuple[object, ...]:
    started_s, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "crack_inspect_ros.cli", *map(str, words)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    assert process.returncode == 0, process.stderr.read()
    seconds = time.perf_counter() - started_s
    return label, seconds, frames / seconds if frames else "", peak // 10**6


def _command() -> Iterator[tuple[object, ...]]:
    yield timed_command("`--help`", 0, "--help")
    for size, frames in (((640, 512), 1), ((640, 512), 450), ((1920, 1080), 60)):
        with TemporaryDirectory() as scratch:
            bag, out = Path(scratch) / "bag", Path(scratch) / "out"
            write_bag(Flight(Scenario(seed=SEED, rgb_size=size)), frames, bag)
            about = f"a bag of {frames} at {size[0]}×{size[1]}"
            yield timed_command(f"`run`, {about}", frames, "run", bag, "--out", out)
            if frames > 100:
                yield timed_command(
                    f"`calibrate`, {about}", frames, "calibrate", bag, "--out", out / "rig.yaml"
                )
                yield timed_command(f"`evaluate`, {about}", frames, "evaluate", bag)


def in_python(size: Size, settings: Settings) -> tuple[object, ...]:
    """Medians, so without the rig's first solves. Other sizes are a 640×512 flight resampled."""
    times_ms: list[list[float]] = [[], [], [], []]

    def timed(stage: int, work: Callable[..., T], *arguments: object) -> T:
        started_s = time.perf_counter()
        result = work(*arguments)
        times_ms[stage].append(1000 * (time.perf_counter() - started_s))
        return result

    with closing(Pipeline(settings)) as pipeline:
        for made, _, _ in Flight(Scenario(seed=SEED)).pairs(45 if size[0] < 1000 else 15):
            pair: Pair = replace(
                made, rgb=Frame(cv2.resize(made.rgb.pixels, size), made.rgb.stamp_ns)
            )
            registration = timed(0, pipeline.registrar.register, pair)
            fused = timed(1, fuse, pipeline.model.fusion, pair, registration)
            mask = timed(2, pipeline.segmenter.mask, fused)
            timed(3, draw_overlay, pair.rgb, fused, mask, settings.overlay_opacity)
    medians = np.median(times_ms, axis=1)
    return f"{size[0]}×{size[1]}", *medians, medians.sum(), medians.sum() / np.prod(size) * 1e6
