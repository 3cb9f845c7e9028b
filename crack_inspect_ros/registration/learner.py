"""The slow part of learning a rig: which pairs to keep, and when to solve over them."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from threading import Thread

import numpy as np

from crack_inspect_ros.frames.geometry import Array, translation
from crack_inspect_ros.registration.quadtree import LEVELS, TRUSTED_SCORE, agreement, refine
from crack_inspect_ros.registration.search import same_width, solve
from crack_inspect_ros.registration.shift import SUPPORTING_SCORE, measure_shift
from crack_inspect_ros.registration.structure import Sighting

KEPT = 32
SPACING_NS = 200_000_000
"""Between kept pairs, once there are a few: neighbouring frames say the same."""
LONGEST_WAIT = 128


@dataclass(frozen=True)
class Lesson:
    rgb_from_thermal: Array | None
    """None if many pairs together show no trace of the rig, nor of another."""
    afresh: bool = False
    """The first rig, or a bumped one, rather than a finer estimate of the last."""


class Learner:
    """Solves after 1, 2, 4, 8... kept pairs, so its average cost falls as it goes.

    While pairs support the rig, it polishes the rig over all that are kept. While they do not, it
    looks for a better rig for the doubtful ones alone.
    """

    def __init__(self, background: bool) -> None:
        self.kept: deque[Sighting] = deque(maxlen=KEPT)
        self._background = background
        self._job: Future[Lesson | None] | None = None
        self._count = self._doubtful = self._sure = 0
        self._next_polish = self._next_search = 0
        self._polish_wait = self._search_wait = 1
        self._next_audit = 1

    def offer(self, sighting: Sighting, rig: Array | None, supported: bool) -> None:
        if (
            len(self.kept) >= 8
            and 0 < sighting.thermal.stamp_ns - self.kept[-1].thermal.stamp_ns < SPACING_NS
        ):
            return
        self.kept.append(sighting)
        self._count += 1
        self._doubtful, self._sure = (0, self._sure + 1) if supported else (self._doubtful + 1, 0)
        if supported:
            self._next_audit = 3
        if self._sure == 8:  # a view this clear makes the next doubt worth a search at once
            self._next_search, self._search_wait = 0, 1
        if self._job:
            return
        if self._doubtful >= self._next_audit:
            self._next_audit = self._doubtful + min(self._doubtful, LONGEST_WAIT // 4)
            may_search = self._count >= self._next_search
            if may_search:
                self._next_search = self._count + self._search_wait
                self._search_wait = min(2 * self._search_wait, LONGEST_WAIT)
            self._start(partial(audit, list(self.kept)[-self._doubtful :], rig, may_search))
        elif rig is not None and supported and self._count >= self._next_polish:
            self._polish_wait = 2 * self._polish_wait if self._polish_wait < KEPT else 8 * KEPT
            self._next_polish = self._count + self._polish_wait
            self._start(partial(polish, list(self.kept), rig))

    def lesson(self) -> Lesson | None:
        """What a finished solve found, once."""
        if not self._job or not self._job.done():
            return None
        job, self._job = self._job, None
        lesson = job.result()
        if lesson and lesson.afresh:
            self.forget(keep=self._doubtful)
        return lesson

    def forget(self, keep: int = 0) -> None:
        """Older pairs no longer describe the rig."""
        while len(self.kept) > keep:
            self.kept.popleft()
        self._doubtful = self._next_search = self._next_polish = 0
        self._polish_wait = self._search_wait = self._next_audit = 1

    def _start(self, work: Callable[[], Lesson | None]) -> None:
        job = self._job = Future()

        def run() -> None:
            try:
                job.set_result(work())
            except Exception as error:
                job.set_exception(error)

        if self._background:
            Thread(target=run, daemon=True).start()  # a pool would hold up the program's exit
        else:
            run()


def polish(sightings: Sequence[Sighting], rig: Array) -> Lesson | None:
    """The rig at the sightings' mean distance."""
    level, rig = _without_parallax(sightings, rig)
    estimate = refine(level, rig, LEVELS[2:4], slack=2)
    return Lesson(estimate.rgb_from_thermal) if estimate.trusted else None


def audit(doubtful: Sequence[Sighting], rig: Array | None, may_search: bool) -> Lesson | None:
    """Whether pairs that do not support the rig one by one do so together, or show another."""
    guess = same_width(doubtful[0].rgb.size, doubtful[0].thermal.size) if rig is None else rig
    score = 0.0 if rig is None else agreement(*_without_parallax(doubtful, rig))
    estimate = solve(doubtful, guess, may_search and score < TRUSTED_SCORE)
    if estimate.trusted and estimate.score > 1.25 * score:
        return Lesson(estimate.rgb_from_thermal, afresh=True)
    if rig is not None and score >= SUPPORTING_SCORE:
        return Lesson(rig)
    return Lesson(None) if len(doubtful) >= 6 and score < SUPPORTING_SCORE / 2 else None


def _without_parallax(sightings: Sequence[Sighting], rig: Array) -> tuple[list[Sighting], Array]:
    """Each pair's own shift goes into its offset, and their mean into the rig."""
    shifts = [measure_shift(each, rig) for each in sightings]
    clear = [shift for shift in shifts if shift.supported]
    if not clear:
        return list(sightings), rig
    told, total = sum(each.tells for each in clear), sum(each.px for each in clear)
    mean = np.linalg.pinv(told, 0.1) @ total
    level = [
        replace(each, offset=each.offset @ translation(shift.px - shift.tells @ mean))
        if shift.supported
        else each
        for each, shift in zip(sightings, shifts, strict=True)
    ]
    return level, translation(mean) @ rig
