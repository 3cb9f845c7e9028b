"""What the nodes share: the lifecycle, a worker thread, outputs and diagnostics."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.nodes.inputs import Input
from crack_inspect_ros.nodes.parameters import declare_settings
from crack_inspect_ros.nodes.worker import Worker

NAMESPACE = "crack_inspect"
T = TypeVar("T")


@dataclass(frozen=True)
class Health:
    level: bytes = DiagnosticStatus.OK
    message: str = "Running."


class Output:
    """A reliable publisher with its own thread, since a slow subscriber can block `publish`."""

    def __init__(self, node: "Stage[Any]", kind: type, name: str) -> None:
        self._publisher = node.create_publisher(kind, name, 5)
        self.worker: Worker[Callable[[], Any]] = Worker(
            lambda make: self._publisher.publish(make()), node.failed, 3
        )

    @property
    def wanted(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def offer(self, make: Callable[[], Any]) -> None:
        """The message is made on that thread too, and only for a subscriber."""
        if self.wanted:
            self.worker.put(make)


class Stage(LifecycleNode, Generic[T]):
    """Callbacks only store messages. The worker takes the newest, and calls `process`."""

    def __init__(self, name: str, setting_prefixes: tuple[str, ...]) -> None:
        super().__init__(
            name, namespace=NAMESPACE, automatically_declare_parameters_from_overrides=True
        )
        self.settings = declare_settings(self, setting_prefixes)
        self.inputs: list[Input] = []
        self.worker: Worker[T] = Worker(self._timed, self.failed)
        self._outputs: list[Output] = []
        self._skipped: Counter[str] = Counter()
        self._failure: InspectError | None = None
        self._loaded = False
        self._processed, self._busy_s = 0, 0.0
        self._reported, self._last_problem = (time.monotonic(), 0, 0.0), ("", 0.0)
        self._recent_skip = ""
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        self.create_timer(0.2, self._poll, clock=steady)
        self.create_timer(1.0, self._report, clock=steady)

    def load(self) -> None:
        """Get ready, on configuring."""

    def unload(self) -> None:
        """Undo `load`."""

    def process(self, item: T) -> None:
        raise NotImplementedError

    def health(self) -> tuple[Health, dict[str, object]]:
        return Health(), {}

    def output(self, kind: type, name: str) -> Output:
        self._outputs.append(Output(self, kind, name))
        return self._outputs[-1]

    def skipped(self, cause: str) -> None:
        if cause not in self._skipped:
            self.get_logger().warning(cause)
        self._skipped[cause] += 1
        self._recent_skip = cause

    def failed(self, error: Exception) -> None:
        self.skipped(f"A frame failed: {type(error).__name__}: {error}")

    def start(self) -> None:
        self.trigger_configure()
        if self._failure:
            raise self._failure
        self.trigger_activate()

    def stop(self) -> None:
        self._pause()
        if self._loaded:
            self._loaded = False
            self.unload()

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        try:
            self.load()
        except InspectError as error:
            if self.executor:  # otherwise `start` reports it
                self.get_logger().error(str(error))
            self._failure = error
            return TransitionCallbackReturn.FAILURE
        self._loaded = True
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        for output in self._outputs:
            output.worker.start()
        self.worker.start()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        self._pause()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        self.stop()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        return self.on_cleanup(state)

    def _pause(self) -> None:
        self.worker.stop()
        for output in self._outputs:
            output.worker.stop()

    def _timed(self, item: T) -> None:
        started_s = time.perf_counter()
        self.process(item)
        self._busy_s += time.perf_counter() - started_s
        self._processed += 1

    def _poll(self) -> None:
        for each in self.inputs:
            each.poll()

    def _report(self) -> None:
        now_s, (then_s, processed, busy_s) = time.monotonic(), self._reported
        self._reported = now_s, self._processed, self._busy_s
        frames = self._processed - processed
        health, facts = (
            self.health()
            if self.worker.running
            else (Health(DiagnosticStatus.WARN, "Not active."), {})
        )
        if health.level != DiagnosticStatus.OK:
            if health.message != self._last_problem[0] and now_s > self._last_problem[1]:
                self.get_logger().warning(health.message)
                self._last_problem = health.message, now_s + 5
        elif self._recent_skip:
            health = Health(DiagnosticStatus.WARN, self._recent_skip)
        elif not frames:
            health = Health(DiagnosticStatus.WARN, "Waiting for frames.")
        self._recent_skip = ""
        facts |= {
            "rate_hz": f"{frames / (now_s - then_s):.1f}",
            "mean_ms": f"{1000 * (self._busy_s - busy_s) / max(frames, 1):.2f}",
            "processed": self._processed,
            "dropped_busy": self.worker.dropped,
            "skipped": self._skipped.total(),
        }
        status = DiagnosticStatus(
            level=health.level,
            name=self.get_fully_qualified_name(),
            message=health.message,
            hardware_id=self.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in facts.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
