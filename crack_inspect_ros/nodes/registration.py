"""The node that pairs the cameras' frames and publishes each pair's homography."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from threading import Condition, Lock
from typing import Any

from std_srvs.srv import Trigger

from crack_inspect_ros.errors import InspectError
from crack_inspect_ros.frames.messages import Incoming
from crack_inspect_ros.frames.pairing import WAIT_NS, Pairer
from crack_inspect_ros.msg import Homography
from crack_inspect_ros.nodes.conversions import homography_message
from crack_inspect_ros.nodes.diagnostics import ERROR, WARN, Health
from crack_inspect_ros.nodes.inputs import SILENCE_S, Input
from crack_inspect_ros.nodes.registered import Registered
from crack_inspect_ros.nodes.stage import Stage
from crack_inspect_ros.registration.registrar import Registrar
from crack_inspect_ros.registration.result import Status
from crack_inspect_ros.registration.rig_file import save_rig


class RegistrationNode(Stage[Callable[[], tuple[Incoming, Incoming | None]]]):
    def __init__(self, hand_on: Callable[[Registered, float], None] | None) -> None:
        super().__init__("registration", ("sync.", "registration."))
        self._hand_on = hand_on
        self._homography = self.output(Homography, "homography")
        self._pairer = Pairer(
            self.settings.max_skew_ms, self.diagnostics.skipped, self.diagnostics.note
        )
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
        self.create_service(Trigger, "save_rig", self._save_rig)

    def load(self) -> None:
        self._registrar = Registrar(self.settings, background=True)

    def process(self, item: Callable[[], tuple[Incoming, Incoming | None]]) -> None:
        rgb, thermal = item()
        pair = self._pairer.decode(rgb, thermal)
        with self._learning:
            registration = self._registrar.register(pair)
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
        self._seen = registered = Registered(rgb.header, pair, registration)
        if self._hand_on:
            self._hand_on(registered, self.arrived_s)
        self._homography.offer(
            partial(homography_message, rgb.header, thermal and thermal.header, pair, registration)
        )

    def problems(self) -> Iterator[Health]:
        last, self._seen = self._seen, None
        if trouble := self._rgb.trouble():
            yield Health(ERROR, trouble)
        if (trouble := self._thermal.trouble()) or (trouble := self._pairer.clocks.trouble()):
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
            self.put(partial(self._with_nearest, rgb, time.monotonic() + WAIT_NS / 1e9))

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
            self.put(lambda: images)

        synchroniser.registerCallback(paired)
        return [feed.signalMessage for feed in feeds]

    def _save_rig(self, _: Any, response: Any) -> Any:
        tracker = self._registrar.tracker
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
