"""Pairs in, homographies out, by the method that the settings name."""

import logging
from collections.abc import Iterable, Iterator

from crack_inspect_ros.frames.frame import Frame, Pair
from crack_inspect_ros.frames.geometry import Array, resizing
from crack_inspect_ros.frames.source import Source
from crack_inspect_ros.registration.paper import paper_homography
from crack_inspect_ros.registration.result import Registration, Status
from crack_inspect_ros.registration.rig import Rig
from crack_inspect_ros.registration.rig_file import load_rig
from crack_inspect_ros.registration.search import same_width, solve
from crack_inspect_ros.registration.shift import measure_shift
from crack_inspect_ros.registration.structure import Pyramid, Sighting
from crack_inspect_ros.registration.tracker import Tracker
from crack_inspect_ros.settings import Settings

log = logging.getLogger(__name__)

STALE_NS = 150_000_000
"""`fixed` does not follow motion, so it cannot vouch for a thermal frame older than this."""


class Registrar:
    """With `background`, slow searches never hold up a frame. Without, results are repeatable."""

    def __init__(self, settings: Settings, sequence: bool = True, background: bool = False) -> None:
        self.tracker: Tracker | None = None
        self._method = settings.registration_method
        self._given = load_rig(settings.rig) if settings.rig else None
        self._sequence, self._background = sequence, background
        self._warned = False

    def run(self, source: Iterable[Pair]) -> Iterator[tuple[Pair, Registration | None]]:
        """Every pair. A `Source` pairs its frames by the lag as that is learnt."""
        for pair in source:
            registration = self.register(pair)
            if registration and isinstance(source, Source):
                source.pairer.lag_ms = registration.lag_ms
            yield pair, registration

    def register(self, pair: Pair) -> Registration | None:
        """None for a pair without a thermal frame."""
        rgb, thermal = pair.rgb, pair.thermal
        if thermal is None:
            return None
        if pair.rgb_from_thermal is not None:
            return Registration(pair.rgb_from_thermal, Status.HELD)
        if self._method == "paper":
            return _by_paper(rgb, thermal)
        if self._method == "fixed":
            return self._fixed(rgb, thermal)
        if not self._sequence:
            return register_still(rgb, thermal, *self._start(rgb, thermal, None))
        tracker = self.tracker
        if tracker and not _same_lenses(tracker.start, rgb, thermal):
            tracker = None  # camera_info has come late
        if not tracker or (tracker.start.rgb_size, tracker.start.thermal_size) != (
            rgb.size,
            thermal.size,
        ):
            learnt = (
                tracker.rig().resized(rgb.size, thermal.size) if tracker and tracker.known else None
            )
            tracker = self.tracker = Tracker(*self._start(rgb, thermal, learnt), self._background)
        return tracker.register(rgb, thermal, pair.range_m)

    def _start(self, rgb: Frame, thermal: Frame, learnt: Rig | None) -> tuple[Rig, bool]:
        """A rig with these frames' sizes and lenses, and whether it is more than a guess."""
        known = learnt or self._given_rig(rgb, thermal)
        rig = known or Rig(same_width(rgb.size, thermal.size), rgb.size, thermal.size)
        return rig.with_lenses(rgb.lens, thermal.lens), known is not None

    def _given_rig(self, rgb: Frame, thermal: Frame) -> Rig | None:
        rig = self._given.resized(rgb.size, thermal.size) if self._given else None
        if self._given and rig is None and not self._warned:
            self._warned = True
            log.warning(
                "The rig file is not used: it is for %d×%d and %d×%d images, and these are %d×%d "
                "and %d×%d. Calibrate again.",
                *self._given.rgb_size,
                *self._given.thermal_size,
                *rgb.size,
                *thermal.size,
            )
        return rig

    def _fixed(self, rgb: Frame, thermal: Frame) -> Registration:
        given = self._given_rig(rgb, thermal)
        rig = given or Rig(resizing(thermal.size, rgb.size), rgb.size, thermal.size)
        fits = given is not None or self._given is None
        held = fits and abs(rgb.stamp_ns - thermal.stamp_ns) <= STALE_NS
        return _of(rig, rig.rgb_from_thermal, Status.HELD if held else Status.UNCALIBRATED)


def _same_lenses(rig: Rig, rgb: Frame, thermal: Frame) -> bool:
    return rgb.lens in (None, rig.rgb_lens) and thermal.lens in (None, rig.thermal_lens)


def _of(
    rig: Rig, homography: Array, status: Status, residual_px: float | None = None
) -> Registration:
    return Registration(homography, status, residual_px, rig.rgb_lens, rig.thermal_lens)


def register_still(rgb: Frame, thermal: Frame, start: Rig, known: bool) -> Registration:
    """One pair on its own. `known` says whether `start` is more than a guess."""
    guess = start.rgb_from_thermal
    if rgb.has_signal and thermal.has_signal:
        sighting = Sighting(Pyramid(rgb, start.rgb_lens), Pyramid(thermal, start.thermal_lens))
        estimate = solve([sighting], guess, may_search=not known)
        if estimate.trusted:
            return _of(start, estimate.rgb_from_thermal, Status.MEASURED, estimate.residual_px)
    return _of(start, guess, Status.HELD if known else Status.UNCALIBRATED)


def _by_paper(rgb: Frame, thermal: Frame) -> Registration:
    """The published method has no check of its own, so it gets the same one as any rig."""
    homography = paper_homography(rgb, thermal)
    if rgb.has_signal and thermal.has_signal:
        shift = measure_shift(Sighting(Pyramid(rgb), Pyramid(thermal)), homography)
        if shift.supported and shift.length_px < rgb.size[0] / 200:
            return Registration(homography, Status.MEASURED, shift.length_px)
    return Registration(homography, Status.UNCALIBRATED)
