"""A stage's counts and its worst problem, once a second."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from crack_inspect_ros.nodes.inputs import SILENCE_S
from crack_inspect_ros.nodes.worker import Worker

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
WAITING = "Waiting for frames. Check the cameras, and the stage before this one."
STUCK_S = 30
LOG_PAUSE_S, LOG_AGAIN_S, MOST_UNLOGGED = 3, 60, 4


@dataclass(frozen=True)
class Health:
    """ERROR: the surface is not being inspected. WARN: it is, but less well, or nothing comes."""

    level: bytes = OK
    message: str = "Running."


@dataclass
class _Second:
    """What has happened since the last report."""

    started_s: float = field(default_factory=time.monotonic)
    spans_s: list[tuple[float, float]] = field(default_factory=list)
    """For each frame, the time in this stage and the time since it came into the process."""
    problems: dict[bytes, Health] = field(default_factory=dict)


class Diagnostics:
    """Each frame that the worker receives ends up in `processed` or in one of the `dropped_`."""

    def __init__(self, node: Node, worker: Worker[Any]) -> None:
        self.dropped: Counter[str] = Counter(bad=0, missing=0, failed=0)
        self._node, self._worker = node, worker
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._processed = self._skipped = self._received = self._overrun = 0
        self._second, self._last_frame_s = _Second(), -SILENCE_S
        self._unlogged: dict[str, bytes] = {}
        self._logged_s: dict[str, float] = {}

    def processed(self, busy_s: float, latency_s: float) -> None:
        self._processed += 1
        self._last_frame_s = time.monotonic()
        self._second.spans_s.append((busy_s, latency_s))

    def skipped(self, message: str, level: bytes = WARN) -> None:
        self._skipped += 1
        self._second.problems[level] = Health(level, message)

    def publish(self, problems: Iterable[Health], facts: dict[str, object]) -> None:
        second, self._second = self._second, _Second()
        seconds, frames = self._second.started_s - second.started_s, len(second.spans_s)
        dropped, total = {**self._worker.dropped, **self.dropped}, self._worker.received
        received, self._received = total - self._received, total
        overrun, self._overrun = dropped["busy"] - self._overrun, dropped["busy"]
        found = [*problems, *second.problems.values(), *self._own_problems(received, overrun)]
        if received > 1 and not frames and WARN in second.problems:  # every frame was bad
            found.insert(0, Health(ERROR, second.problems[WARN].message))
        if not self._worker.running:
            name = self._node.get_fully_qualified_name()
            found = [
                Health(
                    WARN,
                    f"Not active. To resume: ros2 lifecycle set {name} activate, after configure "
                    "if it was cleaned up.",
                )
            ]
        health = max(found, key=lambda each: each.level, default=Health())
        for each in sorted(found, key=lambda each: each.level):
            self.note(each.message, each.level)
        self._log()
        busy_ms, latency_ms = (
            1000 * sum(span[i] for span in second.spans_s) / max(frames, 1) for i in (0, 1)
        )
        facts |= {
            "input_hz": f"{received / seconds:.1f}",
            "rate_hz": f"{frames / seconds:.1f}",
            "mean_ms": f"{busy_ms:.2f}",
            "latency_ms": f"{latency_ms:.2f}",
            "received": total,
            "processed": self._processed,
            **{f"dropped_{cause}": count for cause, count in dropped.items()},
            "skipped": self._skipped,
        }
        status = DiagnosticStatus(
            level=health.level,
            name=self._node.get_fully_qualified_name(),
            message=health.message,
            hardware_id=self._node.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in facts.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _own_problems(self, received: int, overrun: int) -> Iterable[Health]:
        now_s = time.monotonic()
        if now_s - (self._worker.busy_since_s or now_s) > STUCK_S:
            yield Health(ERROR, f"One frame has taken over {STUCK_S} s. Restart the node.")
        if overrun > 1 + 0.2 * received:
            yield Health(
                WARN,
                "Frames come faster than they are served, and the older ones are dropped. Lower "
                "the camera's rate or size, or use a GPU.",
            )
        if now_s - self._last_frame_s > SILENCE_S:
            yield Health(WARN, WAITING)

    def note(self, message: str, level: bytes = WARN) -> None:
        """For the log, where each line comes once a minute at most."""
        if len(self._unlogged) < MOST_UNLOGGED and message not in (*self._logged_s, WAITING):
            self._unlogged[message] = level

    def _log(self) -> None:
        """The worst that is waiting: one line a report, and fewer once there have been many."""
        now_s = time.monotonic()
        recent = self._logged_s = {
            text: at for text, at in self._logged_s.items() if now_s - at < LOG_AGAIN_S
        }
        if self._unlogged and (len(recent) < 4 or now_s - max(recent.values()) > LOG_PAUSE_S):
            message = max(self._unlogged.copy().items(), key=lambda each: each[1])[0]
            self._logged_s[message] = now_s
            if self._unlogged.pop(message) == ERROR:
                self._node.get_logger().error(message)
            else:
                self._node.get_logger().warning(message)
