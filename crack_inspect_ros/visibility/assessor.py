"""Each RGB frame's visibility, from the frame itself and from those before it."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from crack_inspect_ros.frames.frame import USUAL_GAMMA, Frame, Pair
from crack_inspect_ros.frames.geometry import Array
from crack_inspect_ros.registration.result import Registration, Status
from crack_inspect_ros.settings import Settings
from crack_inspect_ros.visibility.camera_mask import CameraMask
from crack_inspect_ros.visibility.enlargement import reduction_of
from crack_inspect_ros.visibility.fixed import SURE, FixedParts
from crack_inspect_ros.visibility.regions import visibility_of
from crack_inspect_ros.visibility.repeats import Repeats

MOST_HELD, MOST_HELD_PIXELS = 24, 13_000_000
"""A recording's first frames wait, up to these limits, until what is fixed has been learnt."""


@dataclass(frozen=True)
class History:
    """What the other frames tell about one."""

    fixed: Array | None = None
    repeats: int = 0


class Assessor:
    """Give it one camera's frames in order or, with `sequence=False`, unrelated stills."""

    def __init__(self, settings: Settings, sequence: bool = True) -> None:
        self._gamma, self._sequence = settings.gamma or USUAL_GAMMA, sequence
        self._mask = CameraMask(settings.camera_mask) if settings.camera_mask else None
        self._repeats = Repeats()
        self._fixed: FixedParts | None = None

    def assess(self, pair: Pair, registration: Registration | None) -> Pair:
        """The pair with its visibility."""
        return self.finish(pair, registration, self._follow(pair.rgb))

    def run(
        self, source: Iterable[tuple[Pair, Registration | None]]
    ) -> Iterator[tuple[Pair, Registration | None, History]]:
        """The first half of `assess`, for a recording. Any thread may `finish` each frame."""
        held: deque[tuple[Pair, Registration | None, History]] = deque()
        learning = self._sequence

        def release() -> Iterator[tuple[Pair, Registration | None, History]]:
            while held:
                pair, registration, history = held.popleft()
                if self._fixed and self._fixed.size == pair.rgb.size:
                    history = replace(history, fixed=self._fixed.cells)
                yield pair, registration, history

        for pair, registration in source:
            held.append((pair, registration, self._follow(pair.rgb)))
            most = min(MOST_HELD, MOST_HELD_PIXELS // math.prod(pair.rgb.size))
            if not (learning and self._fixed and self._fixed.samples <= SURE and len(held) < most):
                learning = False
                yield from release()
        yield from release()

    def finish(self, pair: Pair, registration: Registration | None, history: History) -> Pair:
        fixed = history.fixed
        if self._mask:
            given = self._mask.cells(pair.rgb.size)
            fixed = given if fixed is None else fixed | given
        placed = registration is not None and registration.status is not Status.UNCALIBRATED
        thermal = placed and pair.thermal is not None and pair.thermal.has_signal
        reduction = 1 if self._sequence or thermal else reduction_of(pair.rgb)
        found = visibility_of(pair.rgb.reduced(reduction), self._gamma, fixed, thermal)
        return replace(
            pair, visibility=replace(found, repeats=history.repeats, reduction=reduction)
        )

    def _follow(self, frame: Frame) -> History:
        if not self._sequence:
            return History()
        if not self._fixed or self._fixed.size != frame.size:
            self._fixed = FixedParts(frame.size)
        if not (repeats := self._repeats.add(frame)):
            self._fixed.add(frame)
        return History(self._fixed.cells, repeats)
