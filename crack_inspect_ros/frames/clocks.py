"""Whether two cameras stamp by one clock, judged by when their frames arrive."""

from collections import deque
from statistics import median_low

from crack_inspect_ros.frames.messages import Incoming

APART_NS = 1_000_000_000
"""A smaller difference is a lag, which registration measures better, from the motion."""
TOGETHER_NS = 300_000_000


class Clocks:
    def __init__(self) -> None:
        self.offset_ns = 0
        """What to take off thermal stamps."""
        self._last: dict[str, Incoming] = {}
        self._samples: deque[int] = deque(maxlen=6)

    @property
    def measured_ns(self) -> int | None:
        """How far the thermal stamps are ahead, however little. It includes transport delays."""
        return median_low(self._samples) if self._samples else None

    def add(self, camera: str, frame: Incoming) -> None:
        self._last[camera] = frame
        if len(self._last) < 2:
            return
        rgb, thermal = self._last["rgb"], self._last["thermal"]
        if abs(later_ns := thermal.arrival_ns - rgb.arrival_ns) > TOGETHER_NS:
            return
        samples = self._samples
        samples.append(thermal.time_ns - rgb.time_ns - later_ns)
        if len(samples) == samples.maxlen and max(samples) - min(samples) < TOGETHER_NS:
            found_ns = median_low(samples)
            if abs(found_ns - self.offset_ns) > APART_NS:
                self.offset_ns = found_ns if abs(found_ns) > APART_NS else 0

    def trouble(self) -> str | None:
        if unstamped := [camera for camera, frame in self._last.items() if not frame.stamp_ns]:
            return (
                f"The {' and '.join(sorted(unstamped))} frames have no stamps, so they pair by "
                "arrival. "
                "Have the driver fill in header.stamp."
            )
        if self.offset_ns:
            return (
                f"The thermal camera's clock is {self.offset_ns / 1e9:+.1f} s off the RGB one's, "
                "so "
                "frames pair by that offset. Put both drivers on one clock."
            )
        return None
