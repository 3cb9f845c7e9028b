"""The node that pairs the cameras' frames and publishes each pair's homography."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from threading import Condition, Lock
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from std_srvs.srv import Trigger

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.messages import Incoming
from crack_inspect_ros.frames.pairing import WAIT_NS, Pairer
from crack_inspect_ros.msg import Homography
from crack_inspect_ros.nodes.conversions import homography_message
from crack_inspect_ros.nodes.inputs import Input
from crack_inspect_ros.nodes.stage import Health, Stage
from crack_inspect_ros.registration.registrar import Registrar
from crack_inspect_ros.registration.result import Registration, Status
from crack_inspect_ros.registration.rig_file import save_rig


@dataclass(frozen=True)
class Registered:
    header: Any
    pair: Pair
    registration: Registration | None


class RegistrationNode(Stage[Callable[[], tuple[Incoming, Incoming | None]]]):
    def __init__(self, hand_on: Callable[[Registered], None] | None) -> None:
        super().__init__("registration", ("sync.", "registration."))
        self._hand_on = hand_on
        self._homography = self.output(Homography, "homography")
        self._pairer = Pairer(self.settings.max_skew_ms, self.skipped)
        self._arrived, self._learning = Condition(), Lock()
        self._registrar: Registrar | None = None
        self._last: Registered | None = None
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
        self.create_service(Trigger, "save_rig", self._save_rig)

    def load(self) -> None:
        self._registrar = Registrar(self.settings, background=True)

    def process(self, item: Callable[[], tuple[Incoming, Incoming | None]]) -> None:
        rgb, thermal = item()
        pair = self._pairer.decode(rgb, thermal)
        if pair is None or self._registrar is None:
            return
        with self._learning:
            registration = self._registrar.register(pair)
        if registration:
            self._pairer.lag_ms = registration.lag_ms
        self._last = Registered(rgb.header, pair, registration)
        if self._hand_on:
            self._hand_on(self._last)
        self._homography.offer(
            partial(homography_message, rgb.header, thermal and thermal.header, pair, registration)
        )

    def health(self) -> tuple[Health, dict[str, object]]:
        facts: dict[str, object] = {
            "rgb_received": self._rgb.received,
            "thermal_received": self._thermal.received,
        }
        registration = self._last and self._last.registration
        if registration:
            facts |= {"status": registration.status.value, "lag_ms": registration.lag_ms}
        if trouble := self._rgb.trouble():
            return Health(DiagnosticStatus.ERROR, trouble), facts
        problem = self._thermal.trouble()
        if (
            not problem
            and not registration
            and min(self._rgb.received, self._thermal.received) > 10
        ):
            problem = "The two cameras' stamps do not pair. Put both drivers on one clock."
        if not problem and registration and registration.status is Status.UNCALIBRATED:
            problem = "Thermal is left out until it is aligned. Show both cameras some structure."
        return (Health(DiagnosticStatus.WARN, problem) if problem else Health()), facts

    def _receive(self, name: str, message: Any) -> None:
        with self._arrived:
            rgb = self._pairer.receive(name, message)
            self._arrived.notify()
        if rgb:
            self.worker.put(partial(self._with_nearest, rgb, time.monotonic() + WAIT_NS / 1e9))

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

        def paired(rgb: Any, thermal: Any) -> None:
            images = self._pairer.image("rgb", rgb), self._pairer.image("thermal", thermal)
            self.worker.put(lambda: images)

        synchroniser.registerCallback(paired)
        return [feed.signalMessage for feed in feeds]

    def _save_rig(self, _: Any, response: Any) -> Any:
        tracker = self._registrar and self._registrar.tracker
        with self._learning:
            rig = tracker.conclude() if tracker and tracker.known else None
        path = (
            Path(self.settings.save_rig).expanduser()
            / f"rig-{datetime.now():%Y%m%d-%H%M%S-%f}.yaml"
        )
        if rig is None:
            response.message = "No rig has been learnt. Show both cameras some structure."
            return response
        try:
            save_rig(rig, path)
        except OSError as error:
            response.message = f"{error}. Set registration.save_to."
        else:
            response.success, response.message = True, str(path)
        return response
