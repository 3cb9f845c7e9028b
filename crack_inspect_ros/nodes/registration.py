"""The node that pairs the cameras' frames and publishes their homography and visibility."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from threading import Condition, Lock
from typing import Any

from crack_inspect_ros.errors import BadFrameError, InspectError
from crack_inspect_ros.frames.messages import Incoming
from crack_inspect_ros.frames.pairing import WAIT_NS, Pairer
from crack_inspect_ros.msg import Homography, Intake, Visibility
from crack_inspect_ros.nodes.conversions import homography_message, visibility_message
from crack_inspect_ros.nodes.diagnostics import ERROR, WARN, Health
from crack_inspect_ros.nodes.inputs import SILENCE_S, Input
from crack_inspect_ros.nodes.registered import Registered
from crack_inspect_ros.nodes.stage import Stage
from crack_inspect_ros.registration.registrar import Registrar
from crack_inspect_ros.registration.result import Status
from crack_inspect_ros.registration.rig_file import save_rig
from crack_inspect_ros.visibility.assessor import Assessor

MOST_CAUSES = 50
"""Of skipped frames, that are counted each under its own name."""


class RegistrationNode(Stage[tuple[int, Callable[[], tuple[Incoming, Incoming | None]]]]):
    """Its items are how many RGB frames came before one, and a call that pairs it."""

    def __init__(self, hand_on: Callable[[Registered, float], None] | None) -> None:
        super().__init__("registration", ("sync.", "registration.", "camera.", "survey.gamma"))
        self._hand_on = hand_on
        self._homography = self.output(Homography, "homography")
        self._visibility = self.output(Visibility, "visibility")
        self._intake = self.create_publisher(Intake, "intake", 5)
        self._skipped: Counter[str] = Counter()
        self._unreadable = 0
        self._pairer = Pairer(self.settings.max_skew_ms, self._skip, self.diagnostics.note)
        self._arrived, self._learning = Condition(), Lock()
        self._seen: Registered | None = None
        self._last_facts: dict[str, object] = {}
        self._paired_s, self._rgb_hz, self._thermal_hz = time.monotonic(), 0.0, 0.0
        cameras = ("rgb/image", "thermal/image")
        takers = [partial(self._receive, name) for name in cameras]
        if self.settings.sync_policy != "nearest":
            takers = self._message_filters()
        self._rgb, self._thermal = (
            Input(self, *each) for each in zip(cameras, takers, strict=True)
        )
        self.inputs += [self._rgb, self._thermal]
        for name, kind in (
            ("rgb/camera_info", "CameraInfo"),
            ("thermal/camera_info", "CameraInfo"),
            ("range", "Range"),
        ):
            self.inputs.append(
                Input(self, name, partial(self._receive, name), (f"sensor_msgs/msg/{kind}",))
            )
        self.every(0.5, self._publish_intake)
        self.slow_service("save_rig", self._save_rig)

    def load(self) -> None:
        self._registrar = Registrar(self.settings, background=True)
        self._assessor = Assessor(self.settings)

    def process(self, item: tuple[int, Callable[[], tuple[Incoming, Incoming | None]]]) -> None:
        counts, (rgb, thermal) = (item[0], self._unreadable), item[1]()
        try:
            pair = self._pairer.decode(rgb, thermal)
        except BadFrameError as error:
            self._unreadable += 1
            self._count(str(error))
            raise
        with self._learning:
            registration = self._registrar.register(pair)
        pair = self._assessor.assess(pair, registration)
        if thermal:
            self._paired_s = time.monotonic()
        self._last_facts = {"status": "no thermal"}
        if registration and pair.thermal:
            self._pairer.lag_ms = registration.lag_ms
            self._last_facts = {
                "status": registration.status.value,
                "skew_ms": f"{(pair.thermal.stamp_ns - pair.rgb.stamp_ns) / 1e6:.1f}",
                "lag_ms": registration.lag_ms,
            }
        self._seen = registered = Registered(rgb.header, pair, registration, counts)
        if self._hand_on:
            self._hand_on(registered, self.arrived_s)
        assert pair.visibility
        self._visibility.offer(partial(visibility_message, rgb.header, pair.visibility, counts))
        self._homography.offer(
            partial(homography_message, rgb.header, thermal and thermal.header, pair, registration)
        )

    def problems(self) -> Iterator[Health]:
        last, self._seen = self._seen, None
        if trouble := self._rgb.trouble():
            yield Health(ERROR, trouble)
        trouble = self._thermal.trouble() if self._thermal.is_expected else None
        if trouble := trouble or self._pairer.clocks.trouble():
            yield Health(WARN, trouble)
        if last and last.registration and last.registration.status is Status.UNCALIBRATED:
            yield Health(
                WARN, "Thermal is left out until it is aligned. Show both cameras some structure."
            )
        if (
            self._thermal_hz
            and self._rgb_hz
            and time.monotonic() - self._paired_s > SILENCE_S
            and not trouble
        ):
            yield Health(
                WARN,
                "Both cameras send, but their stamps do not pair. Put both drivers on one clock, "
                "or loosen the sync settings.",
            )

    def facts(self) -> dict[str, object]:
        self._rgb_hz, self._thermal_hz = self._rgb.rate_hz(), self._thermal.rate_hz()
        return {
            "rgb_hz": f"{self._rgb_hz:.1f}",
            "thermal_hz": f"{self._thermal_hz:.1f}",
            "rgb_received": self._rgb.received,
            "thermal_received": self._thermal.received,
            "unpaired": self._rgb.received - self.worker.received,
            "clock_offset_s": f"{self._pairer.clocks.offset_ns / 1e9:.3f}",
            **self._last_facts,
        }

    def _receive(self, name: str, message: Any) -> None:
        with self._arrived:
            rgb = self._pairer.receive(name, message)
            self._arrived.notify()
        if rgb:
            deadline_s = time.monotonic() + WAIT_NS / 1e9
            self.put((self._rgb.received - 1, partial(self._with_nearest, rgb, deadline_s)))

    def _skip(self, cause: str) -> None:
        self._count(cause)
        self.diagnostics.skipped(cause)

    def _count(self, cause: str) -> None:
        known = cause in self._skipped or len(self._skipped) < MOST_CAUSES
        self._skipped[cause if known else "Frames were left out for other causes too."] += 1

    def _publish_intake(self) -> None:
        skipped = dict(self._skipped)
        self._intake.publish(
            Intake(
                received=self._rgb.received,
                unreadable=self._unreadable,
                skipped_causes=list(skipped),
                skipped_counts=list(skipped.values()),
                notes=list(self._pairer.notes.values()),
            )
        )

    def _with_nearest(self, rgb: Incoming, deadline_s: float) -> tuple[Incoming, Incoming | None]:
        with self._arrived:
            self._arrived.wait_for(
                partial(self._pairer.settled, rgb), deadline_s - time.monotonic()
            )
        return rgb, self._pairer.nearest(rgb)

    def _message_filters(self) -> list[Any]:
        try:
            import message_filters
        except ImportError as error:
            raise InspectError(
                f"sync.policy {self.settings.sync_policy} needs the ROS package message_filters. "
                "Install it, or leave the policy at nearest."
            ) from error
        feeds = [message_filters.SimpleFilter(), message_filters.SimpleFilter()]
        if self.settings.sync_policy == "exact":
            synchroniser = message_filters.TimeSynchronizer(feeds, 10)
        else:
            synchroniser = message_filters.ApproximateTimeSynchronizer(
                feeds, 10, self.settings.slop_ms / 1000
            )

        waiting: deque[tuple[int, Any]] = deque(maxlen=32)

        def take_rgb(message: Any) -> None:
            waiting.append((self._rgb.received - 1, message))
            feeds[0].signalMessage(message)

        def paired(rgb: Any, thermal: Any) -> None:
            number = next((number for number, each in waiting if each is rgb), None)
            if number is None:
                return  # a later frame has been paired already
            while waiting and waiting[0][0] <= number:
                waiting.popleft()
            images = self._pairer.image("rgb", rgb), self._pairer.image("thermal", thermal)
            self.put((number, lambda: images))

        synchroniser.registerCallback(paired)
        return [take_rgb, feeds[1].signalMessage]

    def _save_rig(self) -> tuple[bool, str]:
        tracker, rig = self._registrar.tracker, None
        if tracker and tracker.known:
            with self._learning:
                solve = tracker.last_solve()
            lesson = solve()
            with self._learning:
                rig = tracker.concluded(lesson)
        if rig is None:
            return False, "No rig has been learnt. Show both cameras some structure."
        name = f"rig-{datetime.now():%Y%m%d-%H%M%S-%f}.yaml"
        path = Path(self.settings.save_rig).expanduser() / name
        try:
            save_rig(rig, path)
        except OSError as error:
            return False, f"{error}. Set registration.save_to."
        return True, str(path)
