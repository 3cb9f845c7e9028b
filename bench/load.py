"""Latency under overload, a stalled subscriber, and how time and memory grow with a bag."""

import signal
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.command import timed_command
from bench.flights import SEED
from bench.harness import STAGES, camera_message, harness
from bench.table import table
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.messages import stamp_ns
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.recording import write_bag
from crack_inspect_ros.simulation.scenario import Scenario

MEASURED_S = 10


def main() -> None:
    table(
        "Under load, 640×512",
        ("", "camera Hz", "masks/s", "frame time ms", "median latency ms", "99th percentile"),
        _overload(),
    )
    table("A bag ten times longer", ("frames", "seconds", "pairs/s", "peak MB"), _scaling())


def _overload() -> Iterator[tuple[object, ...]]:
    """A frame time is the sum of the stages up to the mask. The feeder can lengthen it."""
    pairs = [pair for pair, _, _ in Flight(Scenario(seed=SEED, rgb_hz=30)).pairs(150)]
    pairs += pairs[-2:0:-1]
    sent_s: dict[int, float] = {}
    latencies_s: list[float] = []
    with harness() as live:
        rgb, thermal = live.publisher("rgb/image"), live.publisher("thermal/image")
        live.listen(
            "mask",
            lambda mask: latencies_s.append(time.monotonic() - sent_s[stamp_ns(mask.header)]),
        )
        live.start_nodes()
        live.wait_for_nodes(seconds=1800)
        live.spin(1)
        began_s = time.monotonic()

        def feed(rate_hz: float) -> tuple[float, ...]:
            started_s, last = time.monotonic(), None
            latencies_s.clear()
            for index in range(round(rate_hz * MEASURED_S)):
                live.spin(max(started_s + index / rate_hz - time.monotonic(), 1e-4))
                pair, now_ns = (
                    pairs[int(30 * (time.monotonic() - began_s)) % len(pairs)],
                    time.time_ns(),
                )
                if pair.thermal is not last:
                    thermal.publish(camera_message(Frame((last := pair.thermal).pixels, now_ns)))
                message = camera_message(Frame(pair.rgb.pixels, now_ns))
                sent_s[now_ns] = time.monotonic()
                rgb.publish(message)
            masks_hz = len(latencies_s) / (time.monotonic() - started_s)
            reports = [live.facts(stage, -back) for stage in STAGES[:3] for back in range(1, 6)]
            frame_ms = sum(float(each["mean_ms"]) for each in reports) / 5
            return rate_hz, masks_hz, frame_ms, *1000 * np.percentile(latencies_s, (50, 99))

        yield "calm", *(calm := feed(15))
        yield "three times what it can serve", *feed(3000 / calm[2])
        viewer = live.start_viewer()
        for label, number in (("a viewer", signal.SIGCONT), ("a stalled viewer", signal.SIGSTOP)):
            viewer.popen.send_signal(number)
            yield label, *feed(30)
        viewer.popen.send_signal(signal.SIGCONT)


def _scaling() -> Iterator[tuple[object, ...]]:
    for frames in (200, 2000):
        with TemporaryDirectory() as scratch:
            write_bag(Flight(Scenario(seed=SEED)), frames, bag := Path(scratch, "bag"))
            yield timed_command(str(frames), frames, "run", bag, "--out", Path(scratch, "out"))
