"""Pairing by stamp, the same for live topics and for bags."""

from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from crack_inspect_ros.errors import BadFrameError, InspectError
from crack_inspect_ros.frames.frame import Pair
from crack_inspect_ros.frames.lens import Lens
from crack_inspect_ros.frames.messages import Incoming, lens_of, stamp_ns

WAIT_NS = 5_000_000
"""How long an RGB frame waits for a thermal frame that is triggered with it but arrives second."""
STALE_RANGE_NS = 500_000_000


class Pairer:
    """Gives each RGB frame the nearest of the last thermal frames to arrive.

    One thread may receive while another pairs. `skipped` is told of each input that is left out.
    """

    def __init__(self, max_skew_ms: float, skipped: Callable[[str], None]) -> None:
        self.lag_ms = 0.0
        """How late the thermal stamps are. Registration learns it."""
        self._max_skew_ns = max_skew_ms * 1e6
        self._skipped = skipped
        self._thermal: deque[Incoming] = deque(maxlen=72)  # over a second at 60 Hz
        self._lenses: dict[str, Lens | None] = {}
        self._range: Any = None
        self._decode_thermal = lru_cache(1)(Incoming.decoded)  # several RGB frames share one

    def receive(self, name: str, message: Any) -> Incoming | None:
        """Take a message from one of the pipeline's inputs. An RGB frame is handed back."""
        camera, _, kind = name.partition("/")
        if name == "range":
            self._range = message
        elif kind == "camera_info":
            try:
                self._lenses[camera] = lens_of(message)
            except InspectError as error:
                self._skipped(f"{name} is ignored. {error}")
        elif camera == "thermal":
            self._thermal.append(self.image(camera, message))
        else:
            return self.image(camera, message)
        return None

    def image(self, camera: str, message: Any) -> Incoming:
        return Incoming(message, self._lenses.get(camera))

    def settled(self, rgb: Incoming) -> bool:
        """Whether waiting can bring no nearer thermal frame."""
        return bool(self._thermal) and self._skew_ns(self._thermal[-1], rgb) >= 0

    def nearest(self, rgb: Incoming) -> Incoming | None:
        def skew_ns(thermal: Incoming) -> int:
            return abs(self._skew_ns(thermal, rgb))

        # Newest first, so that equal stamps (a looping bag, or none set) pair by arrival.
        best = min(reversed(self._thermal.copy()), key=skew_ns, default=None)
        return best if best and skew_ns(best) <= self._max_skew_ns else None

    def decode(self, rgb: Incoming, thermal: Incoming | None) -> Pair | None:
        """None if the RGB image is bad. A bad thermal image is left out."""
        try:
            rgb_frame = rgb.decoded()
        except BadFrameError as error:
            self._skipped(f"An RGB frame was skipped: {error}.")
            return None
        try:
            thermal_frame = self._decode_thermal(thermal) if thermal else None
        except BadFrameError as error:
            self._skipped(f"A thermal frame was left out: {error}.")
            thermal_frame = None
        return Pair(rgb_frame, thermal_frame, str(rgb.stamp_ns), self._range_m(rgb))

    def _skew_ns(self, thermal: Incoming, rgb: Incoming) -> int:
        return thermal.stamp_ns - rgb.stamp_ns - round(self.lag_ms * 1e6)

    def _range_m(self, rgb: Incoming) -> float | None:
        reading = self._range
        if reading is None or abs(stamp_ns(reading.header) - rgb.stamp_ns) > STALE_RANGE_NS:
            return None
        return (
            float(reading.range)
            if max(reading.min_range, 0) < reading.range < reading.max_range
            else None
        )
