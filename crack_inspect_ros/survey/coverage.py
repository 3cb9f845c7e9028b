"""Which stretches of a flight were inspected, and how finely."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median

from crack_inspect_ros.frames.bearings import Fix, Pose
from crack_inspect_ros.frames.frame import DROPPED, Missed, Pair
from crack_inspect_ros.frames.visibility import Cause
from crack_inspect_ros.registration.result import Status
from crack_inspect_ros.survey.account import INSPECTED, PARTLY, Account
from crack_inspect_ros.survey.look import Look

LONGEST_STRETCH = 300
SHORTEST_GAP_NS = 400_000_000
MOST_UNSEEN = 0.05
"""A frame that has lost a larger share of its view is only partly inspected."""


@dataclass
class Stretch:
    """Frames in a row that fared alike. Those that never came lie between its two frames."""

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
    unseen: dict[str, float] = field(default_factory=dict)
    """As in `Account`."""


def account_of(stretches: Iterable[Stretch]) -> Account:
    account = Account()
    for each in stretches:
        account.add(each.state, each.frames, each.unseen)
    return account


def state_of(look: Look) -> str:
    shares = dict(look.visibility.shares)
    seen, fixed = shares.pop(Cause.SEEN, 0), shares.pop(Cause.FIXED_TO_THE_CAMERA, 0)
    if seen:  # what is fixed to the camera is no part of its view
        return INSPECTED if seen >= (1 - MOST_UNSEEN) * (1 - fixed) else PARTLY
    cause, thermal = max(shares, key=shares.__getitem__, default=Cause.NO_SIGNAL), look.pair.thermal
    if cause is Cause.TOO_DARK and _is_unregistered(look) and thermal and thermal.has_signal:
        return "unregistered"
    return cause.text


def _is_unregistered(look: Look) -> bool:
    return bool(look.registration and look.registration.status is Status.UNCALIBRATED)


class Coverage:
    """`changed` has the stretches that are new or have grown."""

    def __init__(self, sequence: bool) -> None:
        self.changed: dict[int, Stretch] = {}
        self.account = Account()
        self._sequence = sequence
        self._last: Stretch | None = None
        self._name, self._stamp_ns = "", 0
        self._place: tuple[Pose | None, Fix | None] = None, None
        """Those three are of the last frame that came."""
        self._missed = 0
        """Since then."""
        self._periods_ns: deque[float] = deque(maxlen=15)

    def miss(self, missed: Missed) -> None:
        stretch = self._stretch(missed.state, missed.name or self._name, self._stamp_ns, None)
        stretch.frames += missed.frames
        self._missed += missed.frames
        self.account.add(missed.state, missed.frames, {})

    def add(
        self, look: Look, state: str, narrowest_px: float | None, narrowest_mm: float | None
    ) -> None:
        pair = look.pair
        self._close_gap(pair)
        self._name, self._stamp_ns, self._place = (
            pair.name,
            pair.rgb.stamp_ns,
            (pair.pose, pair.fix),
        )
        stretch = self._stretch(state, pair.name, pair.rgb.stamp_ns, narrowest_mm)
        stretch.frames += 1
        stretch.thermal_frames += "thermal" in look.cameras
        stretch.unregistered_frames += _is_unregistered(look)
        stretch.narrowest_px = narrowest_px and max(narrowest_px, stretch.narrowest_px or 0)
        stretch.narrowest_mm = narrowest_mm and max(narrowest_mm, stretch.narrowest_mm or 0)
        shares = look.visibility.shares if state in (INSPECTED, PARTLY) else {}
        unseen = {cause.text: share for cause, share in shares.items() if cause is not Cause.SEEN}
        for cause, share in unseen.items():
            stretch.unseen[cause] = stretch.unseen.get(cause, 0) + share
        self.account.add(state, 1, unseen)

    def _close_gap(self, pair: Pair) -> None:
        """A gap in the stamps that is longer than the frames known to be missed has lost more."""
        step_ns = pair.rgb.stamp_ns - self._stamp_ns
        if self._sequence and self._stamp_ns and step_ns > 0:
            usual_ns = median(self._periods_ns or [step_ns])
            unexplained_ns = step_ns - self._missed * usual_ns
            self._periods_ns.append(step_ns / (self._missed + 1))
            if unexplained_ns > max(SHORTEST_GAP_NS, 3.5 * usual_ns):
                self.miss(Missed(DROPPED, round(unexplained_ns / usual_ns) - 1))
        if self._missed and self._last:
            self.changed[self._last.number] = self._last
            self._last.first_stamp_ns = self._last.first_stamp_ns or pair.rgb.stamp_ns
            self._last.last_stamp_ns = pair.rgb.stamp_ns
            if self._last.state == DROPPED:
                self._last.last_frame = pair.name
        self._missed = 0

    def _stretch(self, state: str, name: str, stamp_ns: int, narrowest_mm: float | None) -> Stretch:
        """The last one if such a frame carries it on, and otherwise a new one."""
        last = self._last
        if not (
            last
            and last.state == state
            and last.frames < LONGEST_STRETCH
            and (last.narrowest_mm is None) == (narrowest_mm is None)
            and stamp_ns > last.last_stamp_ns - SHORTEST_GAP_NS
        ):
            number = last.number + 1 if last else 0
            last = Stretch(number, state, name, name, stamp_ns, stamp_ns, *self._place)
        last.last_frame, last.last_stamp_ns = name, stamp_ns
        self._last = self.changed[last.number] = last
        return last
