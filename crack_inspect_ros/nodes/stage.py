"""What the nodes share: the lifecycle, a worker thread, outputs and diagnostics."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.task import Future
from std_srvs.srv import Trigger

from crack_inspect_ros.errors import BadFrameError, InspectError
from crack_inspect_ros.nodes.diagnostics import ERROR, Diagnostics, Health
from crack_inspect_ros.nodes.inputs import Input
from crack_inspect_ros.nodes.parameters import LiveSettings
from crack_inspect_ros.nodes.worker import Worker
from crack_inspect_ros.settings import Settings

NAMESPACE = "crack_inspect"
T = TypeVar("T")


class MissingFrameError(InspectError):
    """A message is about a camera's frame that this node does not have."""


_CAUSES: dict[type, str] = {BadFrameError: "bad", MissingFrameError: "missing"}


def _cause(error: BaseException) -> str:
    return str(error) if isinstance(error, InspectError) else f"{type(error).__name__}: {error}"


class Output:
    """A reliable publisher with its own thread, since a slow subscriber can block `publish`."""

    def __init__(self, node: "Stage[Any]", kind: type, name: str) -> None:
        self._publisher = node.create_publisher(kind, name, 5)
        self.worker: Worker[Callable[[], Any]] = Worker(
            lambda make: self._publisher.publish(make()), node.unpublished, 3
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

    def __init__(self, name: str, setting_prefixes: tuple[str, ...], queue: int = 1) -> None:
        super().__init__(
            name, namespace=NAMESPACE, automatically_declare_parameters_from_overrides=True
        )
        self._settings = LiveSettings(self, setting_prefixes)
        self.inputs: list[Input] = []
        self.arrived_s = 0.0
        """When the frame in hand came into this process."""
        self.worker: Worker[tuple[T, float]] = Worker(self._timed, self._failed, queue)
        self.diagnostics = Diagnostics(self, self.worker)
        self.background = ThreadPoolExecutor(1)
        """For whatever is slow and is not a frame. The executor must stay free for the cameras."""
        self._outputs: list[Output] = []
        self._failure: InspectError | None = None
        self._loaded = False
        self.every(0.2, self._poll)
        self.every(1.0, self._report)

    @property
    def settings(self) -> Settings:
        return self._settings.now

    def put(self, item: T) -> None:
        self.hand(item, time.monotonic())

    def hand(self, item: T, arrived_s: float) -> None:
        """From the stage before, in the same process."""
        self.worker.put((item, arrived_s))

    def load(self) -> None:
        """Get ready, on configuring."""

    def unload(self) -> None:
        """Undo `load`."""

    def process(self, item: T) -> None:
        raise NotImplementedError

    def problems(self) -> Iterable[Health]:
        """Asked once a second, while active."""
        return ()

    def facts(self) -> dict[str, object]:
        return {}

    def output(self, kind: type, name: str) -> Output:
        self._outputs.append(Output(self, kind, name))
        return self._outputs[-1]

    def every(self, period_s: float, call: Callable[[], object]) -> None:
        """By the steady clock, since simulated time may stand still."""
        self.create_timer(period_s, call, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def slow_service(self, name: str, work: Callable[[], tuple[bool, str]]) -> None:
        """A Trigger service. `work` runs in the background, and gives the response's fields."""

        async def serve(_: Any, response: Any) -> Any:
            answer = Future()
            self.background.submit(work).add_done_callback(answer.set_result)
            done = await answer
            error = done.exception()
            response.success, response.message = (False, _cause(error)) if error else done.result()
            return response

        # A group of its own, so that frames keep coming while it waits.
        self.create_service(Trigger, name, serve, callback_group=MutuallyExclusiveCallbackGroup())

    def unpublished(self, error: Exception) -> None:
        self.diagnostics.skipped(f"An output failed: {type(error).__name__}: {error}")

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
        except Exception as error:  # rclpy would discard it
            self._failure = InspectError(_cause(error))
            if self.executor:  # otherwise `start` reports it
                self.get_logger().error(str(self._failure))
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

    def _timed(self, work: tuple[T, float]) -> None:
        (item, self.arrived_s), started_s = work, time.monotonic()
        self.process(item)
        done_s = time.monotonic()
        self.diagnostics.processed(done_s - started_s, done_s - self.arrived_s)

    def _failed(self, error: Exception) -> None:
        cause = _CAUSES.get(type(error), "failed")
        self.diagnostics.dropped[cause] += 1
        if cause != "failed":
            self.diagnostics.skipped(str(error))
        else:
            self.diagnostics.skipped(f"A frame failed. {_cause(error)}", ERROR)

    def _poll(self) -> None:
        for each in self.inputs:
            each.poll()

    def _report(self) -> None:
        unsent = sum(output.worker.dropped["busy"] for output in self._outputs)
        problems = list(self.problems()) if self.worker.running else []
        self.diagnostics.publish(problems, self.facts() | {"outputs_unsent": unsent})
