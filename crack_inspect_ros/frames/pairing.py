"""Pairing by stamp, the same for live topics and for bags."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from crack_inspect_ros.errors import BadFrameError, InspectError, Notes
from crack_inspect_ros.frames.clocks import APART_NS, Clocks
from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.freeze import FreezeCheck
from crack_inspect_ros.frames.lens import Lens, distorting
from crack_inspect_ros.frames.messages import Incoming, checked_camera_of
from crack_inspect_ros.frames.readings import Readings

log = logging.getLogger(__name__)

WAIT_NS = 5_000_000
"""How long an RGB frame waits for a thermal frame that is triggered with it but arrives second."""


class Pairer:
    """Gives each RGB frame the nearest of the last thermal frames to arrive.

    One thread may receive while another pairs. `left_out` is told of each thermal frame that is.
    """

    def __init__(
        self,
        max_skew_ms: float,
        left_out: Callable[[str], None],
        noted: Callable[[str], None] = log.warning,
    ) -> None:
        self.lag_ms = 0.0
        """How late the thermal stamps are. Registration learns it."""
        self.clocks = Clocks()
        self.notes = Notes(noted)
        self._max_skew_ns = max_skew_ms * 1e6
        self._left_out = left_out
        self._thermal: deque[Incoming] = deque(maxlen=72)  # over a second at 60 Hz
        self._lenses: dict[str, Lens | None] = {}
        self._readings = Readings(self.notes.add)
        self._thawed = FreezeCheck(left_out)
        self._decode_thermal = lru_cache(1)(Incoming.thermal)  # several RGB frames share one

    def receive(self, name: str, message: Any, arrival_ns: int | None = None) -> Incoming | None:
        """Take a message from one of the pipeline's inputs. An RGB frame is handed back."""
        camera, _, kind = name.partition("/")
        if camera != "thermal" and name != "rgb/image":
            self._readings.receive(name, message)
        if kind == "camera_info":
            self._take_lens(camera, message)
        elif name in ("rgb/image", "thermal/image"):
            frame = self.image(camera, message, arrival_ns)
            self.clocks.add(camera, frame)
            self.notes.add("clocks", self.clocks.trouble())
            if camera == "rgb":
                return frame
            if self._thermal and frame.time_ns < self._thermal[-1].time_ns - APART_NS:
                self._thermal.clear()  # a bag has looped, or the clock was set back
            self._thermal.append(frame)
        return None

    def image(self, camera: str, message: Any, arrival_ns: int | None = None) -> Incoming:
        return Incoming(
            message, self._lenses.get(camera), time.time_ns() if arrival_ns is None else arrival_ns
        )

    def settled(self, rgb: Incoming) -> bool:
        """Whether waiting can bring no nearer thermal frame."""
        return any(self._skew_ns(each, rgb) >= 0 for each in list(self._thermal)[-1:])

    def nearest(self, rgb: Incoming) -> Incoming | None:
        def skew_ns(thermal: Incoming) -> int:
            return abs(self._skew_ns(thermal, rgb))

        # Newest first, so that equal stamps pair by arrival.
        best = min(reversed(self._thermal.copy()), key=skew_ns, default=None)
        return best if best and skew_ns(best) <= self._max_skew_ns else None

    def decode(self, rgb: Incoming, thermal: Incoming | None) -> Pair:
        """Raises if the RGB image is bad. A bad or frozen thermal image is left out."""
        try:
            pair = self._readings.onto(Pair(rgb.decoded(), None, str(rgb.stamp_ns)), rgb.header)
        except BadFrameError as error:
            raise BadFrameError(f"An RGB frame was skipped: {error}.") from error
        self._check_lens("rgb", rgb, pair.rgb)
        if thermal is None:
            return pair
        try:
            frame = self._decode_thermal(thermal, self.clocks.offset_ns)
        except BadFrameError as error:
            self._left_out(f"A thermal frame was left out: {error}.")
            return pair
        self._check_lens("thermal", thermal, frame)
        return self._thawed(replace(pair, thermal=frame))

    def decode_alone(self, thermal: Incoming) -> Pair:
        frame = thermal.thermal()
        black = Frame(np.zeros(frame.size[::-1], np.uint8), frame.stamp_ns)
        return Pair(black, frame, str(thermal.stamp_ns), rgb_from_thermal=np.eye(3))

    def _take_lens(self, camera: str, info: Any) -> None:
        try:
            self._lenses[camera] = distorting(checked_camera_of(info))
        except InspectError as error:
            self._lenses[camera] = None
            self.notes.add(camera, f"{camera}/camera_info is ignored. {error}")
        if not np.any(info.k if hasattr(info, "k") else info.K):
            self.notes.add(camera, f"{camera}/camera_info is all zeros, so it is ignored.")

    def _check_lens(self, camera: str, incoming: Incoming, frame: Frame) -> None:
        if incoming.lens and not frame.lens:
            misfit = incoming.lens.misfit(frame.size)
            self.notes.add(camera, f"{camera}/camera_info is ignored: {misfit}.")

    def _skew_ns(self, thermal: Incoming, rgb: Incoming) -> int:
        return thermal.time_ns - self.clocks.offset_ns - rgb.time_ns - round(self.lag_ms * 1e6)
