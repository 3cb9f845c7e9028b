"""The split graph on a looping bag, with a random fault every few seconds."""

import time
from collections import Counter, defaultdict
from contextlib import closing
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil

from bench.harness import STAGES, Harness, camera_message, harness
from bench.table import table
from crack_inspect_ros.frames.bag import Bag
from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.messages import Incoming, stamp_ns
from crack_inspect_ros.frames.topics import Topics
from crack_inspect_ros.simulation.flight import Flight
from crack_inspect_ros.simulation.recording import write_bag
from crack_inspect_ros.simulation.scenario import Scenario

SEED, RATE_HZ, LOOP_S, CALM_S = 9500, 10, 18, 9
FAULTS = (
    "RGB stops",
    "thermal stops",
    "both clocks jump",
    "one clock jumps",
    "corrupt frames",
    "size changes",
    "node killed",
)


class Soak:
    def __init__(self, live: Harness, loop: list[tuple[str, float, Frame]]) -> None:
        self.live, self._loop = live, loop
        self._publishers = {
            camera: live.publisher(f"{camera}/image") for camera in ("rgb", "thermal")
        }
        live.listen("mask", lambda mask: self._heard(stamp_ns(mask.header)))
        self.processes = live.start_nodes(composed=False)
        live.wait_for_nodes()
        live.spin(1)
        self.totals: Counter[str] = Counter()
        self._booked: Counter[tuple[str, str]] = Counter()
        self._victims = cycle(range(len(STAGES)))
        self._rng = np.random.default_rng(SEED)
        self._sent_s: dict[int, float] = {}
        self._newest_answered_s = 0.0
        self._shift_ns = {"rgb": 0, "thermal": 0}
        self._index, self._started_s = 0, time.monotonic()

    def play(self, seconds: float, fault: str = "", until_sent_s: float | None = None) -> None:
        """With `until_sent_s`, it ends at the first mask of a frame that was sent after that."""
        end_s = time.monotonic() + seconds
        while time.monotonic() < end_s and not (
            until_sent_s and self._newest_answered_s > until_sent_s
        ):
            laps, at = divmod(self._index, len(self._loop))
            camera, time_s, frame = self._loop[at]
            if (wait_s := self._started_s + laps * LOOP_S + time_s - time.monotonic()) > 0:
                self.live.spin(min(wait_s, 0.02))
                continue
            self._index += 1
            if fault.lower() != f"{camera} stops":
                self._send(camera, frame, fault)

    def suffer(self, fault: str) -> float:
        """Seconds from the fault's end to a new mask. A kill ends when the new process starts."""
        if fault == "node killed":
            self.settle()
            stage = next(self._victims)
            self.processes[stage] = self.live.kill_and_respawn(self.processes[stage])
        elif "jump" in fault:
            jump_ns = int(self._rng.choice([-1, 1]) * self._rng.uniform(3, 3600) * 1e9)
            self._shift_ns["rgb"] += jump_ns * ("both" in fault)
            self._shift_ns["thermal"] = self._shift_ns["rgb"] + jump_ns * ("one" in fault)
        else:
            self.play(self._rng.uniform(1, 5), fault)
        ended_s = time.monotonic()
        self.play(30, until_sent_s=ended_s)
        back_s = time.monotonic() - ended_s
        if fault == "node killed":
            self.settle(down=True)
        return back_s

    def settle(self, down: bool = False) -> None:
        """With the cameras paused, book every frame since the last time, by the nodes' counts."""
        paused_s = time.monotonic()
        self.live.spin(2.5)
        now = Counter(
            {
                (stage, key): int(value)
                for stage in STAGES[:3]  # those that a mask depends on
                for key, value in self.live.facts(stage).items()
                if key.startswith("dropped_")
            }
        )
        sent, masks = self.totals.pop("pending", 0), self.totals.pop("answered", 0)
        self.totals.update(sent=sent, masks=masks)
        if down:
            self.totals["sent while a node was down"] += sent - masks
        else:
            for (_, cause), count in (now - self._booked).items():
                self.totals[cause] += count
        self._booked = now
        self._started_s += time.monotonic() - paused_s

    def memory_mb(self) -> list[float]:
        """Each process's private memory. Shared DDS segments would be counted many times."""
        each = (psutil.Process(process.popen.pid).memory_info() for process in self.processes)
        return [(info.rss - info.shared) / 1e6 for info in each]

    def _send(self, camera: str, frame: Frame, fault: str) -> None:
        pixels = (
            cv2.resize(frame.pixels, None, fx=0.8, fy=0.7)
            if fault == "size changes"
            else frame.pixels
        )
        message = camera_message(Frame(pixels, frame.stamp_ns + self._shift_ns[camera]))
        if fault == "corrupt frames":
            setattr(
                message,
                *(("height", 9999), ("width", 0), ("encoding", "junk"))[self._rng.integers(3)],
            )
        if camera == "rgb":
            self._sent_s[stamp_ns(message.header)] = time.monotonic()
            self.totals["pending"] += 1
        self._publishers[camera].publish(message)

    def _heard(self, at_ns: int) -> None:
        self._newest_answered_s = self._sent_s.get(at_ns, 0.0)
        self.totals["answered"] += 1


def main(minutes: float) -> None:
    back_s, memory = defaultdict(list), []
    with harness() as live:
        soak, end_s = Soak(live, _loop()), time.monotonic() + 60 * minutes
        soak.play(2 * CALM_S)
        rng = np.random.default_rng(SEED)
        while time.monotonic() < end_s or not memory:
            # A new process would hide a leak, so nodes are killed in the first third alone.
            killing = not memory and (not back_s or end_s - time.monotonic() > 40 * minutes)
            for fault in rng.permutation([*FAULTS[:-1], *FAULTS[-1:] * 2 * killing]).tolist():
                back_s[fault].append(soak.suffer(fault))
                soak.play(CALM_S)
                memory += [soak.memory_mb()] * (not killing)
        soak.settle()
        crashes = sum(each.popen.poll() is not None for each in soak.processes)
    table(
        "A soak",
        ("fault", "times", "output back, median s", "worst s"),
        (
            (fault, len(back_s[fault]), np.median(back_s[fault]), max(back_s[fault]))
            for fault in FAULTS
        ),
    )
    totals, quarters = (
        soak.totals,
        np.array([np.median(each, 0) for each in np.array_split(memory, 4)]),
    )
    table(
        "Its accounts",
        ("", ""),
        [
            ("minutes", f"{minutes:g}"),
            *totals.items(),
            ("unaccounted for", 2 * totals["sent"] - totals.total()),
            ("crashes", crashes),
        ],
    )
    table(
        "Its memory, median MB in each quarter of the time since the last kill",
        ("process", "first", "second", "third", "fourth"),
        (
            (name, *(round(each) for each in row))
            for name, row in zip((*STAGES, "all"), (*quarters.T, quarters.sum(1)), strict=True)
        ),
    )


def _loop() -> list[tuple[str, float, Frame]]:
    """A bag's camera frames, and when each comes."""
    with TemporaryDirectory() as scratch:
        write_bag(
            Flight(Scenario(seed=SEED, rgb_hz=RATE_HZ)),
            RATE_HZ * LOOP_S,
            path := Path(scratch, "bag"),
        )
        with closing(Bag(path, Topics(), print)) as bag:
            images = [each for each in bag.messages() if each[0].endswith("image")]
    return [
        (name.partition("/")[0], (at_ns - images[0][1]) / 1e9, Incoming(message).decoded())
        for name, at_ns, message in images
    ]
