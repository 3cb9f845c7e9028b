"""The command, from start to exit."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from bench.flights import SEED, replayed
from bench.table import table
from crack_inspect_ros.frames.files import write_image
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.recording import write_bag
from crack_inspect_ros.simulation.scenario import Scenario
from crack_inspect_ros.survey.journal import JOURNAL_FILE, Journal

Row = tuple[object, ...]
FRAMES = 900


def main() -> None:
    with TemporaryDirectory() as scratch:
        table("The command", ("", "seconds", "a second", "peak MB", "target"), _rows(Path(scratch)))


def timed_command(label: str, count: int, *words: object) -> Row:
    started_s, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "crack_inspect_ros.cli", *map(str, words)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    assert process.returncode == 0, process.stderr.read()
    seconds = time.perf_counter() - started_s
    return label, seconds, count / seconds if count else "", peak // 10**6


def _rows(scratch: Path) -> Iterator[Row]:
    def bag(frames: int, **scenario: object) -> Path:
        write_bag(Flight(Scenario(seed=SEED, **scenario)), frames, scratch / str(frames))
        return scratch / str(frames)

    def run(label: str, count: int, source: Path, *more: str) -> Row:
        return timed_command(
            f"`run`, {label}", count, "run", source, "--out", scratch / label, *more
        )

    yield *timed_command("`--help`", 0, "--help"), "0.3 s"
    yield *run("one pair to its mask and report", 0, bag(1)), "2 s"
    long = bag(FRAMES)
    yield *(ours := run(f"{FRAMES} pairs at 640×512", FRAMES, long)), "45 a second"
    paper_ms = _paper_size_ms()
    yield (
        "the paper-size network alone, eager torch, a frame",
        paper_ms / 1000,
        1000 / paper_ms,
        "",
        f"`run` 25× this: it is {ours[2] * paper_ms / 1000:.0f}×",
    )
    yield run("the same in FP32", FRAMES, long, "--set=inference.precision=fp32")
    yield run("90 pairs at 1920×1080", 90, bag(90, rgb_size=(1920, 1080)))
    for pair in replayed((5472, 3648), 3)(6):
        for camera, frame, suffix in (("rgb", pair.rgb, "jpg"), ("thermal", pair.thermal, "png")):
            (scratch / "large" / camera).mkdir(parents=True, exist_ok=True)
            write_image(scratch / "large" / camera / f"{pair.name}.{suffix}", frame.pixels)
    yield *run("6 JPEG pairs of 20 MP", 6, scratch / "large", "--sequence"), "1,500 MB"
    yield timed_command(
        f"`calibrate`, 600 of the {FRAMES}", 600, "calibrate", long, "--out", scratch / "rig.yaml"
    )
    yield timed_command(f"`evaluate`, the {FRAMES}", FRAMES, "evaluate", long)
    _multiply(results := scratch / f"{FRAMES} pairs at 640×512", 2000)
    yield timed_command("`report`, 2,000 cracks", 2000, "report", results)
    training = (
        "train",
        "--simulated",
        30,
        "--start",
        "default",
        "--steps",
        200,
        "--out",
        scratch / "run",
    )
    yield timed_command("`train`, 1,200 crops of 256×256", 1200, *training)
    yield timed_command(
        "`export`", 0, "export", scratch / "run/best.safetensors", "--out", scratch / "model.onnx"
    )


def _paper_size_ms() -> float:
    command = [sys.executable, "-c", "import bench.networks as each; print(each.paper_size_ms())"]
    return float(subprocess.check_output(command))


def _multiply(results: Path, count: int) -> None:
    with closing(Journal(results / JOURNAL_FILE, create=False)) as journal:
        cracks = journal.cracks()
        for number in range(count - len(cracks)):
            crack = cracks[number % len(cracks)]
            journal.put_crack(replace(crack, crack_id=1000 + number), journal.crops(crack.crack_id))
        journal.commit()
