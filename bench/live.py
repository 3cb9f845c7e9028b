"""Rate, latency and memory from topics to masks."""

import time

import numpy as np
import psutil
from crack_inspect_ros.msg import CrackArray

from bench.flights import SEED
from bench.harness import STAGES, camera_message, harness
from bench.table import table
from crack_inspect_ros.frames.messages import stamp_ns
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.scenario import Scenario

WARM_UP_S, MEASURED_S = 4, 10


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
        live.listen("cracks", id, CrackArray)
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
