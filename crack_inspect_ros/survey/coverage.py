"""Which stretches of a flight were inspected, and how finely."""

from collections import deque
from dataclasses import dataclass
from statistics import median

from crack_inspect_ros.frames.bearings import Fix, Pose
from crack_inspect_ros.registration.result import Status
from crack_inspect_ros.survey.look import Look

INSPECTED, DROPPED = "inspected", "dropped"
LONGEST_STRETCH = 300
SHORTEST_GAP_NS = 400_000_000


@dataclass
class Stretch:
    """Frames in a row that fared alike. A dropped one lies between its two frames."""

    number: int
    state: str
    first_frame: str
    last_frame: str
    first_stamp_ns: int
    last_stamp_ns: int
    pose: Pose | None
    fix: Fix | None
    """Where it began."""
    frames: int = 0
    thermal_frames: int = 0
    unregistered_frames: int = 0
    narrowest_px: float | None = None
    """The narrowest crack that its worst frame could have shown."""
    narrowest_mm: float | None = None
    """The same, if every frame had a scale."""


def state_of(look: Look) -> str:
    fault = look.quality.fault if look.quality else "too dark"
    if not look.quality and look.pair.rgb.small[::8, ::8].mean() > 100:
        fault = "no signal"  # saturated or blank
    thermal = look.pair.thermal
    if fault == "too dark" and _is_unregistered(look) and thermal and thermal.has_signal:
        return "unregistered"
    return fault or INSPECTED


def _is_unregistered(look: Look) -> bool:
    return bool(look.registration and look.registration.status is Status.UNCALIBRATED)


class Coverage:
    """`changed` has the stretches that are new or have grown."""

    def __init__(self, sequence: bool) -> None:
        self.changed: dict[int, Stretch] = {}
        self._sequence = sequence
        self._last: Stretch | None = None
        self._place: tuple[Pose | None, Fix | None] = None, None
        self._periods_ns: deque[int] = deque(maxlen=15)

    def add(
        self, look: Look, state: str, narrowest_px: float | None, narrowest_mm: float | None
    ) -> None:
        pair, last = look.pair, self._last
        name, stamp_ns = pair.name, pair.rgb.stamp_ns
        if last and self._sequence and (period_ns := stamp_ns - last.last_stamp_ns) > 0:
            if (
                period_ns > SHORTEST_GAP_NS
                and self._periods_ns
                and period_ns > 3.5 * median(self._periods_ns)
            ):
                gap = Stretch(
                    last.number + 1,
                    DROPPED,
                    last.last_frame,
                    name,
                    last.last_stamp_ns,
                    stamp_ns,
                    *self._place,
                )
                last = self.changed[gap.number] = gap
            self._periods_ns.append(period_ns)
        if not (
            last
            and last.state == state
            and last.frames < LONGEST_STRETCH
            and (last.narrowest_mm is None) == (narrowest_mm is None)
            and stamp_ns > last.last_stamp_ns - SHORTEST_GAP_NS
        ):
            last = Stretch(
                last.number + 1 if last else 0,
                state,
                name,
                name,
                stamp_ns,
                stamp_ns,
                pair.pose,
                pair.fix,
            )
        last.last_frame, last.last_stamp_ns = name, stamp_ns
        last.frames += 1
        last.thermal_frames += "thermal" in look.cameras
        last.unregistered_frames += _is_unregistered(look)
        last.narrowest_px = narrowest_px and max(narrowest_px, last.narrowest_px or 0)
        last.narrowest_mm = narrowest_mm and max(narrowest_mm, last.narrowest_mm or 0)
        self._last = self.changed[last.number] = last
        self._place = pair.pose, pair.fix
