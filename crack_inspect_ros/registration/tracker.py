"""Adaptive registration of one rig's frames: a pair's homography is motion @ parallax @ rig."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from statistics import median

import numpy as np

from crack_inspect_ros.frames.frame import Frame
from crack_inspect_ros.frames.geometry import Array, centre_of, project, translation
from crack_inspect_ros.registration.lag import estimate_lag_ms
from crack_inspect_ros.registration.learner import Learner, Lesson, audit, polish
from crack_inspect_ros.registration.motion import Track
from crack_inspect_ros.registration.parallax import Parallax
from crack_inspect_ros.registration.result import Registration, Status
from crack_inspect_ros.registration.rig import Rig
from crack_inspect_ros.registration.rig_file import describe
from crack_inspect_ros.registration.shift import Shift, measure_shift
from crack_inspect_ros.registration.structure import Pyramid, Sighting

log = logging.getLogger(__name__)

SIMULTANEOUS_NS = 20_000_000
"""Frames this close need no correction for motion."""


class Tracker:
    """`start` has the frames' sizes and lenses, and a homography: `known`, or a guess."""

    def __init__(self, start: Rig, known: bool, background: bool) -> None:
        self.start = start
        self.known = known
        self.lag_ms: float | None = None
        """None until the motion has told."""
        self.learner = Learner(background)
        self._rig = start.rgb_from_thermal
        self._parallax = Parallax(start.rgb_size[0], start.range_m, start.parallax_px_m)
        self._rgb_track, self._thermal_track = Track(), Track(shortest_step_ns=90_000_000)
        self._thermal: tuple[Frame, Pyramid] | None = None
        self._thermal_count = 0
        self._refuted = self._easy = False
        self._scores: deque[float] = deque(maxlen=30)

    def register(self, rgb: Frame, thermal: Frame, range_m: float | None) -> Registration:
        self._adopt(self.learner.lesson())
        self._parallax.advance(range_m, self._rgb_track.following)
        view = Pyramid(rgb, self.start.rgb_lens, quick=self._easy)
        self._rgb_track.add(view)
        is_new = self._thermal is None or thermal is not self._thermal[0]
        if self._thermal is None or is_new:
            self._thermal = thermal, Pyramid(thermal, self.start.thermal_lens)
            # Once the lag is known, the thermal view is followed only to check it, or in the dark.
            checking = thermal.stamp_ns % (30 * 10**9) < 5 * 10**9
            if self.lag_ms is None or checking or not self._rgb_track.following:
                self._thermal_track.add(self._thermal[1])
            self._follow_lag(rgb.stamp_ns, thermal.stamp_ns)
        motion = self._motion(rgb.stamp_ns, thermal.stamp_ns)

        # Even a frame too dark to show anything alone adds to the evidence.
        sighting = Sighting(view, self._thermal[1], np.eye(3) if motion is None else motion)
        shift = self._measure(sighting)
        if is_new and not (view.blank or sighting.thermal.blank):
            convincing = shift is not None and shift.score >= 0.75 * median(self._scores)
            self.learner.offer(sighting, self._here() if self.known else None, convincing)
            if self._adopt(self.learner.lesson()):
                shift = self._measure(sighting)

        self._easy = shift is not None
        if shift is None:
            self._parallax.loosen(0.3)
            # A rig is held through the dark, but not against a clear view that contradicts it.
            refuted = self._refuted and self._rgb_track.following
            status = (
                Status.HELD
                if self.known and motion is not None and not refuted
                else Status.UNCALIBRATED
            )
            return self._registration(sighting.offset, status, None)
        self._refuted = False
        if motion is None:  # the view has moved by an unknown amount: only this pair can say
            return self._registration(translation(shift.px), Status.MEASURED, shift.length_px)
        self._parallax.correct(shift)
        return self._registration(motion, Status.MEASURED, shift.length_px)

    def conclude(self) -> Rig | None:
        """The rig to save, after a last solve over the kept pairs. None unless they support one."""
        return self.concluded(self.last_solve()())

    def last_solve(self) -> Callable[[], Lesson | None]:
        """The slow half of `conclude`. It may run while more frames are registered."""
        kept, rig = list(self.learner.kept), self._here() if self.known else None

        def solve() -> Lesson | None:
            polished = polish(kept, rig) if kept and rig is not None else None
            return polished or (audit(kept, None, may_search=True) if kept else None)

        return solve

    def concluded(self, lesson: Lesson | None) -> Rig | None:
        return self.rig() if self._adopt(lesson) else None

    def rig(self) -> Rig:
        px_m = self._parallax.px_m
        if px_m is None:
            return replace(self.start, rgb_from_thermal=self._rig)
        at_reference = translation(self._parallax.drift_px) @ self._rig
        return replace(
            self.start,
            rgb_from_thermal=at_reference,
            range_m=self._parallax.reference_m,
            parallax_px_m=px_m,
        )

    def _here(self) -> Array:
        """The rig at the present distance."""
        return translation(self._parallax.shift_px) @ self._rig

    def _registration(
        self, motion: Array, status: Status, residual_px: float | None
    ) -> Registration:
        homography, lenses = motion @ self._here(), (self.start.rgb_lens, self.start.thermal_lens)
        return Registration(
            homography / homography[2, 2], status, residual_px, *lenses, self.lag_ms or 0.0
        )

    def _measure(self, sighting: Sighting) -> Shift | None:
        """None unless the pair supports the rig, and not far worse than pairs lately have."""
        shift = measure_shift(sighting, self._here()) if self.known else None
        if shift is None or not shift.supported:
            return None
        self._scores.append(shift.score)
        return shift if shift.score >= 0.5 * median(self._scores) else None

    def _motion(self, rgb_ns: int, thermal_ns: int) -> Array | None:
        """How the RGB view has moved since the thermal frame was really taken."""
        age_ns = rgb_ns - thermal_ns + round((self.lag_ms or 0) * 1e6)
        motion = self._rgb_track.between(rgb_ns - age_ns, rgb_ns)
        if motion is None and self.known:  # too dark to follow: carry the thermal view's motion on
            onward = self._thermal_track.between(thermal_ns, thermal_ns + age_ns)
            motion = None if onward is None else self._rig @ onward @ np.linalg.inv(self._rig)
        return np.eye(3) if motion is None and abs(age_ns) <= SIMULTANEOUS_NS else motion

    def _follow_lag(self, rgb_ns: int, thermal_ns: int) -> None:
        self._thermal_count += 1
        if self._thermal_count % (4 if self.lag_ms is None and self._thermal_count < 100 else 48):
            return
        found = estimate_lag_ms(list(self._rgb_track.steps), list(self._thermal_track.steps))
        if found is None:
            return
        (lag_ms, doubt_ms), before_ms = found, self.lag_ms or 0.0
        if abs(lag_ms - before_ms) <= (doubt_ms / 3 if before_ms else doubt_ms + 10):
            self.lag_ms = before_ms
            return
        old = self._motion(rgb_ns, thermal_ns)
        self.lag_ms = lag_ms
        new = self._motion(rgb_ns, thermal_ns)
        if self._scores and old is not None and new is not None:
            self._make_up(old, new)
        self._parallax.loosen(abs(lag_ms - before_ms) / 5)
        if abs(lag_ms - before_ms) > 40:
            log.info("Thermal frames are stamped %+.0f ms off the RGB ones. Correcting.", lag_ms)
            self.learner.forget()

    def _adopt(self, lesson: Lesson | None) -> bool:
        if lesson is None:
            return False
        self._refuted = lesson.rgb_from_thermal is None
        if lesson.rgb_from_thermal is None:
            return False
        if lesson.afresh:
            rig = replace(self.start, rgb_from_thermal=lesson.rgb_from_thermal)
            log.info(
                "%s %s",
                "Realigned: a camera may have moved." if self.known else "Aligned.",
                describe(rig),
            )
            self._parallax.move(-self._parallax.shift_px)
            self._parallax.loosen(2)
            self._scores.clear()
        else:
            self._make_up(self._rig, lesson.rgb_from_thermal)
        self._rig, self.known = lesson.rgb_from_thermal, True
        return True

    def _make_up(self, old: Array, new: Array) -> None:
        """The parallax has been hiding the old estimate's error, so the picture must not jump."""
        middle = centre_of(self.start.rgb_size)[None]
        self._parallax.move((middle - project(new @ np.linalg.inv(old), middle))[0])
